package lcc_test

import (
	gobuild "go/build"
	"slices"
	"strings"
	"testing"
)

// mayImport lists the packages of the runtime, each with those that it may import. Every generated
// package imports all but sqlstore and sqlnode, and would inherit any dependency beyond the standard library.
var mayImport = map[string]string{
	"internal/jsontext": "",
	"value":             "internal/jsontext github.com/lccgen/lccgen/internal/portable",
	"backend":           "value",
	"internal/rules":    "value",
	"version":           "",
	"machine":           "value version internal/rules",
	"internal/driver":   "value internal/rules machine",
	"internal/wire":     "value version internal/rules machine internal/jsontext backend",
	"internal/manual":   "value internal/rules machine internal/driver",
	"internal/local":    "value internal/rules machine internal/driver internal/wire",
	"internal/gateway":  "value internal/rules machine internal/driver internal/local",
	"internal/stored":   "value internal/rules machine internal/driver internal/wire backend",
	"internal/sqlstore": "value backend",
	"internal/sqlnode":  "github.com/lccgen/lccgen/lcc internal/sqlstore",
	".":                 "value version internal/rules machine internal/driver internal/manual internal/local internal/remote backend",

	"../internal/portable": "",

	"internal/remote/loop":      "",
	"internal/remote/group":     "",
	"internal/remote/closed":    "internal/wire",
	"internal/remote/timer":     "internal/wire",
	"internal/remote/live":      "internal/rules",
	"internal/remote/link":      "internal/wire",
	"internal/remote/calls":     "value machine internal/wire",
	"internal/remote/journal":   "machine internal/wire backend",
	"internal/remote/callers":   "internal/rules machine internal/driver internal/wire",
	"internal/remote/inbound":   "value internal/driver internal/wire backend",
	"internal/remote/ending":    "value internal/rules machine internal/wire internal/remote/link",
	"internal/remote/outbox":    "internal/rules machine internal/wire backend internal/remote/group internal/remote/link",
	"internal/remote/ownership": "internal/driver internal/wire backend internal/remote/group internal/remote/inbound internal/remote/journal",
	"internal/remote": `value version internal/rules machine internal/driver internal/wire internal/jsontext backend internal/stored
		internal/remote/loop internal/remote/group internal/remote/closed internal/remote/timer internal/remote/live internal/remote/link internal/remote/calls
		internal/remote/journal internal/remote/callers internal/remote/inbound internal/remote/ending internal/remote/outbox internal/remote/ownership`,
}

func TestImports(t *testing.T) {
	const runtime = "github.com/lccgen/lccgen/lcc/"
	for dir, allowed := range mayImport {
		pkg, err := gobuild.ImportDir(dir, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			root, _, _ := strings.Cut(path, "/")
			standard := !strings.Contains(root, ".") && path != "unsafe" && path != "C"
			if !standard && !slices.Contains(strings.Fields(allowed), strings.TrimPrefix(path, runtime)) {
				t.Errorf("%s imports %s", dir, path)
			}
		}
	}
}

// natsLayers lists the parts of lccnats in the order of docs/architecture.md.
var natsLayers = []string{"names", "frames", "link", "group", "volatile", "streams", "mail", "store", "durable"}

func TestImportsOfNATSPartsFollowTheirOrder(t *testing.T) {
	for i, layer := range natsLayers {
		pkg, err := gobuild.ImportDir("lccnats/internal/"+layer, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			if _, part, isPart := strings.Cut(path, "/lccnats/internal/"); isPart && !slices.Contains(natsLayers[:i], part) {
				t.Errorf("%s imports %s", layer, part)
			}
		}
	}
}
