package cli

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/templates"
)

func setupInit(flags *flag.FlagSet, out streams) func([]string) error {
	from := flags.String("from", "", "start from this `spec`: a file or a library protocol (default: a buyer and a shop)")
	return func(args []string) error {
		if len(args) != 1 {
			return usageError("init takes the name of one folder")
		}
		dir := args[0]
		name, err := packageName("", dir)
		if err != nil {
			return usageError(fmt.Sprintf("%s does not give a name that a Go package can have", dir))
		}
		r, specFile := &reader{streams: out}, name+".lcc"
		var spec *source.Spec
		var files []output.File
		if filepath.Dir(*from) == filepath.Clean(dir) && *from != "" { // it is in its place already
			specFile = filepath.Base(*from)
			if spec, err = r.load([]string{*from}); err != nil {
				return err
			}
		} else {
			text, err := startingSpec(*from)
			if err != nil {
				return err
			}
			spec, files = source.LoadText(specFile, string(text), nil, &r.faults), []output.File{{Name: specFile, Content: text}}
		}
		pkg, err := compile.Spec(spec, dir, name, &r.faults)
		if err != nil {
			return err
		}
		if pkg != nil { // a first draft is allowed its faults, which go generate will then refuse
			var found diag.List
			if err := r.check(pkg.Protocol, check.Options{}, &found); err != nil {
				return err
			}
			refusals := found.Errors()
			refusals.Soften()
			r.faults.Merge(refusals)
		}
		if err := r.report(); err != nil {
			return err
		}
		generated, err := pkg.Files()
		if err != nil {
			return err
		}
		scaffold, err := pkg.Scaffold(specFile)
		if err != nil {
			return err
		}
		if files != nil { // a new spec must not replace the code of another
			files, generated = append(files, generated...), nil
		}
		if err := createAll(dir, append(files, scaffold...)); err != nil {
			return err
		}
		if generated != nil {
			if err := output.Write(dir, generated); err != nil {
				return err
			}
		}
		fmt.Fprintf(out.stdout, "Edit %s and %s. After a change to the spec, run go generate ./...\n",
			filepath.Join(dir, specFile), filepath.Join(dir, scaffold[0].Name))
		return nil
	}
}

func startingSpec(from string) ([]byte, error) {
	if from == "" {
		return templates.Scaffold.ReadFile("scaffold/spec.lcc")
	}
	if slices.Contains(templates.Names(), from) {
		return templates.Library.ReadFile(from + ".lcc")
	}
	if text, err := os.ReadFile(from); !errors.Is(err, fs.ErrNotExist) {
		return text, err
	}
	if near, ok := diag.Nearest(from, templates.Names()); ok {
		return nil, fmt.Errorf("%s is not a file or a library protocol; did you mean %s?", from, near)
	}
	return nil, fmt.Errorf("%s is not a file or a library protocol; lccgen list names them", from)
}

// createAll writes files into a folder that holds none of them.
func createAll(dir string, files []output.File) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if slices.ContainsFunc(files, func(f output.File) bool { return strings.EqualFold(f.Name, name) }) {
			return fmt.Errorf("%s exists already, and init overwrites nothing", filepath.Join(dir, name))
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, f := range files {
		if err := os.WriteFile(filepath.Join(dir, f.Name), f.Content, 0o666); err != nil {
			return err
		}
	}
	return nil
}
