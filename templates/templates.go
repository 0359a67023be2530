// Package templates holds the files that are built into lccgen.
package templates

import "embed"

// Library holds the protocols that can be named without a path: fipa/query is
// the file fipa/query.lcc.
//
//go:embed fipa swsa
var Library embed.FS
