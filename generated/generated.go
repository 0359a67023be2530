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

//go:generate go run ../cmd/lccgen doc -o fipa/brokering/README.md fipa/brokering
//go:generate go run ../cmd/lccgen doc -o fipa/contractnet/README.md fipa/contractnet
//go:generate go run ../cmd/lccgen doc -o fipa/dutchauction/README.md fipa/dutchauction
//go:generate go run ../cmd/lccgen doc -o fipa/englishauction/README.md fipa/englishauction
//go:generate go run ../cmd/lccgen doc -o fipa/inform/README.md fipa/inform
//go:generate go run ../cmd/lccgen doc -o fipa/iteratedcontractnet/README.md fipa/iteratedcontractnet
//go:generate go run ../cmd/lccgen doc -o fipa/propose/README.md fipa/propose
//go:generate go run ../cmd/lccgen doc -o fipa/query/README.md fipa/query
//go:generate go run ../cmd/lccgen doc -o fipa/recruiting/README.md fipa/recruiting
//go:generate go run ../cmd/lccgen doc -o fipa/request/README.md fipa/request
//go:generate go run ../cmd/lccgen doc -o fipa/requestwhen/README.md fipa/requestwhen
//go:generate go run ../cmd/lccgen doc -o fipa/subscribe/README.md fipa/subscribe
//go:generate go run ../cmd/lccgen doc -o swsa/activity/README.md swsa/activity
//go:generate go run ../cmd/lccgen doc -o swsa/discover/README.md swsa/discover
//go:generate go run ../cmd/lccgen doc -o swsa/engage/README.md swsa/engage
//go:generate go run ../cmd/lccgen doc -o swsa/negotiate/README.md swsa/negotiate
//go:generate go run ../cmd/lccgen doc -o swsa/publish/README.md swsa/publish
