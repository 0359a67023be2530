package output

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write makes files the generated files of dir, which it creates if need be. It
// leaves alone those that are up to date and removes generated files that are
// not among them.
//
// Everything is checked and written to temporary files before the first file is
// replaced, so a refusal or a full disk leaves dir as it was.
func Write(dir string, files []File) (err error) {
	changes, err := plan(dir, files)
	if err != nil || len(changes) == 0 {
		return err
	}
	newDirs := missingDirs(dir)
	staged := make([]string, len(changes))
	defer func() {
		if err != nil {
			for _, path := range append(staged, newDirs...) {
				os.Remove(path)
			}
		}
	}()
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, c := range changes {
		if c.action != remove {
			// The go command ignores a name that starts with a dot.
			staged[i] = filepath.Join(dir, ".lccgen-"+rand.Text())
			if err := os.WriteFile(staged[i], c.new, 0o666); err != nil {
				return err
			}
		}
	}
	return apply(changes, staged)
}

// apply removes before it renames, because where case is ignored a stale file
// and a new one may be the same file.
func apply(changes []change, staged []string) error {
	for _, c := range changes {
		if c.action == remove {
			if err := os.Remove(c.path); err != nil {
				return err
			}
		}
	}
	for i, c := range changes {
		if c.action != remove {
			if err := os.Rename(staged[i], c.path); err != nil {
				return err
			}
		}
	}
	return nil
}

// missingDirs returns dir and its parents as far as they do not exist, innermost first.
func missingDirs(dir string) []string {
	var missing []string
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = append(missing, dir)
	}
	return missing
}
