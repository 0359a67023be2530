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

	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/output"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/templates"
)

func setupInit(flags *flag.FlagSet, out streams) func([]string) error {
	from := flags.String("from", "", "start from a copy of this library `protocol` (default: a buyer and a shop)")
	return func(args []string) error {
		if len(args) != 1 {
			return usageError("init takes the name of one folder")
		}
		dir := args[0]
		name, err := packageName("", dir)
		if err != nil {
			return usageError(fmt.Sprintf("%s does not give a name that a Go package can have", dir))
		}
		text, err := startingSpec(*from)
		if err != nil {
			return err
		}
		r, specFile := &reader{streams: out}, name+".lcc"
		pkg, err := compile.Spec(source.LoadText(specFile, string(text), nil, &r.faults), dir, name, &r.faults)
		if err != nil {
			return err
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
		if err := createAll(dir, slices.Concat([]output.File{{Name: specFile, Content: text}}, scaffold, generated)); err != nil {
			return err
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
	if near, ok := diag.Nearest(from, templates.Names()); ok {
		return nil, fmt.Errorf("the library has no protocol %s; did you mean %s?", from, near)
	}
	return nil, fmt.Errorf("the library has no protocol %s; lccgen list names them", from)
}

// createAll writes files into a folder that holds none of them and no other protocol.
func createAll(dir string, files []output.File) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasSuffix(name, output.Suffix) || slices.ContainsFunc(files, func(f output.File) bool { return strings.EqualFold(f.Name, name) }) {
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
