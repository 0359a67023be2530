// Package templates holds the files that are built into lccgen.
package templates

import (
	"embed"
	"io/fs"
	"strings"
)

// Library holds the protocols that can be named without a path: fipa/query is
// the file fipa/query.lcc.
//
//go:embed fipa/*.lcc swsa/*.lcc
var Library embed.FS

// Names returns the name of each protocol of the library, in order.
func Names() []string {
	names, _ := fs.Glob(Library, "*/*.lcc") // the pattern is well formed
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".lcc")
	}
	return names
}

// Scaffold holds what lccgen init starts from: a spec, and text templates for handlers and their test.
//
//go:embed scaffold
var Scaffold embed.FS
