// Package interop_test tries lccgen on what other people's programs wrote: published specs, recorded
// conversations and JADE's messages. Those files are not ours to distribute, so they lie beside the
// checkout in ../shared, and the tests are skipped without that folder.
package interop_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

// shared returns the path of a file in ../shared, or skips the test if there is no such folder.
func shared(t *testing.T, name string) string {
	t.Helper()
	folder := filepath.Join(gentest.Root(), "..", "shared")
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		t.Skipf("needs ../shared/%s, which is other people's work and no part of the checkout", name)
	}
	return filepath.Join(folder, filepath.FromSlash(name))
}
