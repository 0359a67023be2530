package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

const extension = ".lcc"

// A place is where a spec is kept.
type place struct {
	path      string
	inLibrary bool
	info      fs.FileInfo // nil unless it is on disk
}

func (f finder) same(p, other place) bool {
	if p.info == nil || other.info == nil {
		return p.inLibrary == other.inLibrary && f.nameOf(p) == f.nameOf(other)
	}
	return os.SameFile(p.info, other.info)
}

// A finder turns the names of specs into places, and reads them.
type finder struct {
	library fs.FS
	disk    bool // whether files may be read
	// These are set only for an editor. See LoadEdited.
	dir    string
	edited map[string]string
}

// nameOf returns the name of a file in positions. For an editor a file has one name, by whichever links it is reached.
func (f finder) nameOf(p place) string {
	if f.dir == "" || p.inLibrary {
		return p.path
	}
	return RealPath(p.path)
}

// RealPath returns an absolute path without its symbolic links. The file need not exist.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(RealPath(dir), filepath.Base(path))
	}
	return path
}

// locate returns the path by which a file is opened.
func (f finder) locate(name string) string {
	switch {
	case f.dir == "":
		return name
	case filepath.IsAbs(name):
		return filepath.Clean(name)
	}
	return filepath.Join(f.dir, name)
}

// findSpec resolves a command-line argument. A file wins over a library name.
func (f finder) findSpec(spec string) ([]place, error) {
	file, err := f.onDisk(spec)
	if err == nil {
		return []place{file}, nil
	}
	if p, ok := f.inLibrary(spec); ok {
		return []place{p}, nil
	}
	if !strings.ContainsAny(spec, "*?[") {
		return nil, f.suggest(spec, err)
	}
	matches, err := filepath.Glob(f.locate(spec))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", spec, err)
	}
	var places []place
	for _, match := range matches {
		file, err := f.onDisk(match)
		if err == nil {
			places = append(places, file)
		} else if !errors.Is(err, errDirectory) {
			return nil, err
		}
	}
	if len(places) == 0 {
		return nil, fmt.Errorf("no file matches %s", spec)
	}
	return places, nil
}

// findUse resolves the subject of a use directive. A library name wins over a
// file, which can always be written with "./".
func (f finder) findUse(from place, name string) (place, error) {
	if p, ok := f.inLibrary(name); ok {
		return p, nil
	}
	if from.inLibrary {
		if p, ok := f.inLibrary(path.Join(path.Dir(from.path), name)); ok {
			return p, nil
		}
		return place{}, f.suggest(name, cannotRead(name, fs.ErrNotExist))
	}
	file := filepath.FromSlash(name)
	if !filepath.IsAbs(file) {
		file = filepath.Join(filepath.Dir(from.path), file)
	}
	p, err := f.onDisk(file)
	if err != nil {
		return place{}, f.suggest(name, err)
	}
	if p.info != nil && !p.info.Mode().IsRegular() { // reading a pipe or a device could wait for ever
		return place{}, cannotRead(file, errors.New("it is not a regular file"))
	}
	return p, nil
}

var errDirectory = errors.New("it is a directory")

func (f finder) onDisk(name string) (place, error) {
	if !f.disk {
		return place{}, cannotRead(name, fs.ErrNotExist)
	}
	name = f.locate(name)
	if _, ok := f.edited[f.nameOf(place{path: name})]; ok {
		return place{path: name}, nil
	}
	info, err := os.Stat(name)
	if err != nil {
		return place{}, cannotRead(name, err)
	}
	if info.IsDir() {
		return place{}, cannotRead(name, errDirectory)
	}
	return place{path: name, info: info}, nil
}

func (f finder) inLibrary(name string) (place, bool) {
	file := strings.TrimSuffix(name, extension) + extension
	_, err := fs.Stat(f.library, file)
	return place{path: file, inLibrary: true}, err == nil
}

// suggest adds the nearest library name to an error about a missing spec.
func (f finder) suggest(name string, err error) error {
	if near, ok := diag.Nearest(name, f.libraryNames()); ok {
		return fmt.Errorf("%w; did you mean the library's %s?", err, near)
	}
	return err
}

func (f finder) libraryNames() []string {
	files, _ := fs.Glob(f.library, "*/*"+extension) // the pattern is well formed
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, extension)
	}
	return files
}

// LibraryNames returns the names by which a use directive takes in the protocols of the library.
func (s *Spec) LibraryNames() []string { return s.finder.libraryNames() }

// read stops one byte past the size limit, which is enough for the parser to refuse the file.
func (f finder) read(p place) (string, error) {
	if text, ok := f.edited[f.nameOf(p)]; ok {
		return text, nil
	}
	var file fs.File
	var err error
	if p.inLibrary {
		file, err = f.library.Open(p.path)
	} else {
		file, err = os.Open(p.path)
	}
	if err != nil {
		return "", cannotRead(p.path, err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, parser.MaxFileSize+1))
	if err != nil {
		return "", cannotRead(p.path, err)
	}
	return string(text), nil
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
