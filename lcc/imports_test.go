package lcc_test

import (
	gobuild "go/build"
	"strings"
	"testing"
)

// Every generated package imports lcc, and so would inherit its dependencies.
func TestOnlyTheStandardLibraryIsImported(t *testing.T) {
	pkg, err := gobuild.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if root, _, _ := strings.Cut(path, "/"); strings.Contains(root, ".") || path == "unsafe" || path == "C" {
			t.Errorf("package lcc imports %s", path)
		}
	}
}
