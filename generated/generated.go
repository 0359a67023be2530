// Package generated holds the protocol library, one package in fipa or swsa for each
// spec in the folder templates. Whatever a spec leaves open is an lcc.Term there; to
// use your own types, generate the protocol into your module with -set.
package generated

//go:generate go run ../cmd/lccgen -o fipa/brokering fipa/brokering
//go:generate go run ../cmd/lccgen -o fipa/contractnet fipa/contractnet
//go:generate go run ../cmd/lccgen -o fipa/dutchauction fipa/dutchauction
//go:generate go run ../cmd/lccgen -o fipa/englishauction fipa/englishauction
//go:generate go run ../cmd/lccgen -o fipa/inform fipa/inform
//go:generate go run ../cmd/lccgen -o fipa/iteratedcontractnet fipa/iteratedcontractnet
//go:generate go run ../cmd/lccgen -o fipa/propose fipa/propose
//go:generate go run ../cmd/lccgen -o fipa/query fipa/query
//go:generate go run ../cmd/lccgen -o fipa/recruiting fipa/recruiting
//go:generate go run ../cmd/lccgen -o fipa/request fipa/request
//go:generate go run ../cmd/lccgen -o fipa/requestwhen fipa/requestwhen
//go:generate go run ../cmd/lccgen -o fipa/subscribe fipa/subscribe
//go:generate go run ../cmd/lccgen -o swsa/activity swsa/activity
//go:generate go run ../cmd/lccgen -o swsa/discover swsa/discover
//go:generate go run ../cmd/lccgen -o swsa/engage swsa/engage
//go:generate go run ../cmd/lccgen -o swsa/negotiate swsa/negotiate
//go:generate go run ../cmd/lccgen -o swsa/publish swsa/publish
