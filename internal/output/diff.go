package output

import (
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Diff returns what [Write] would change as a unified diff, which is empty if
// dir is up to date. It fails where Write would refuse.
func Diff(dir string, files []File) (string, error) {
	changes, err := plan(dir, files)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, c := range changes {
		from, to := filepath.ToSlash(c.path), filepath.ToSlash(c.path)
		switch c.action {
		case create:
			from = "/dev/null"
		case remove:
			to = "/dev/null"
		}
		out.Write(diff.Diff(from, unixLines(c.old), to, unixLines(c.new)))
	}
	return out.String(), nil
}
