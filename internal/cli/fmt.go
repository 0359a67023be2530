package cli

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/format"
	"github.com/lccgen/lccgen/parser"
)

type formatter struct {
	*reader
	list, write, diff bool
}

func setupFmt(flags *flag.FlagSet, out streams) func([]string) error {
	f := &formatter{reader: newReader(flags, out)}
	flags.BoolVar(&f.list, "l", false, "list the files whose layout differs")
	flags.BoolVar(&f.write, "w", false, "rewrite the files whose layout differs")
	flags.BoolVar(&f.diff, "d", false, "print what would change as a diff")
	return func(paths []string) error {
		var failures []error
		if len(paths) == 0 {
			if f.write {
				return usageError("-w needs a file or a folder")
			}
			failures = append(failures, f.format("<standard input>", os.Stdin))
		}
		for _, path := range paths {
			failures = append(failures, f.path(path))
		}
		fault := f.report()
		if err := errors.Join(failures...); err != nil {
			return err
		}
		return fault
	}
}

// path formats a file of any name, or the .lcc files in and below a folder.
func (f *formatter) path(root string) error {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return f.file(root)
	}
	var failures []error
	// The separator makes WalkDir enter a root that is a symbolic link.
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) == ".lcc" && !strings.HasPrefix(entry.Name(), ".") {
			err = f.file(path)
		}
		failures = append(failures, err)
		return nil
	})
	return errors.Join(append(failures, err)...)
}

func (f *formatter) file(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return f.format(path, file)
}

// format closes in before it writes, since some systems cannot replace an open file.
func (f *formatter) format(path string, in io.ReadCloser) error {
	old, err := io.ReadAll(io.LimitReader(in, parser.MaxFileSize+1)) // enough for the parser to refuse it
	if err := errors.Join(err, in.Close()); err != nil {
		return err
	}
	text, ok := format.Source(&diag.File{Name: path, Text: string(old)}, f.sets, &f.faults)
	switch {
	case !ok:
		return nil
	case !f.list && !f.write && !f.diff:
		_, err := io.WriteString(f.stdout, text)
		return err
	case text == string(old):
		return nil
	}
	if f.list {
		if _, err := fmt.Fprintln(f.stdout, path); err != nil {
			return err
		}
	}
	if f.diff {
		name := filepath.ToSlash(path)
		if _, err := f.stdout.Write(diff.Diff(name+".orig", old, name, []byte(text))); err != nil {
			return err
		}
	}
	if f.write {
		return rewrite(path, text)
	}
	return nil
}

// rewrite replaces a file's text all at once, and keeps its permissions and any symbolic link to it.
func rewrite(path, text string) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".lccgen-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.WriteString(text)
	if err := errors.Join(err, temp.Chmod(info.Mode().Perm()), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
