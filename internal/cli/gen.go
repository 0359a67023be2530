package cli

import (
	"flag"
	"fmt"
	"go/build"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/output"
)

// A generator is one run of the command gen.
type generator struct {
	*reader
	options     *check.Options
	dir, name   string
	diff, force bool
}

func newGenerator(flags *flag.FlagSet, out streams) *generator {
	g := &generator{reader: newReader(flags, out), options: searchFlags(flags, check.DefaultStates)}
	g.offerJSON(flags)
	flags.StringVar(&g.dir, "o", ".", "write the package into this `directory`")
	flags.StringVar(&g.name, "pkg", "", "the package's `name` (default: that of the Go files in the directory, else the directory's)")
	flags.BoolVar(&g.diff, "diff", false, "write nothing; print what would change, and exit 1 if anything would")
	flags.BoolVar(&g.force, "force", false, "generate despite the checker's errors, and print them as warnings")
	return g
}

func setupGen(flags *flag.FlagSet, out streams) func([]string) error {
	return newGenerator(flags, out).run
}

func (g *generator) run(specs []string) error {
	if err := validate(g.options); err != nil {
		return err
	}
	if g.diff && g.json {
		return usageError("-diff and -json both print to standard output; give one of them")
	}
	pkgName, err := packageName(g.name, g.dir)
	if err != nil {
		return err
	}
	spec, err := g.load(specs)
	if err != nil {
		return err
	}
	pkg, err := compile.Spec(spec, g.dir, pkgName, &g.faults)
	if err != nil {
		return err
	}
	if pkg != nil {
		var found diag.List
		if err := g.check(pkg.Protocol, *g.options, &found); err != nil {
			return err
		}
		if g.force {
			found.Soften()
		}
		g.faults.Merge(&found)
	}
	if err := g.report(); err != nil {
		return err
	}
	files, err := pkg.Files()
	if err != nil {
		return err
	}
	if g.diff {
		return printDrift(g.stdout, g.dir, files)
	}
	return output.Write(g.dir, files)
}

func printDrift(w io.Writer, dir string, files []output.File) error {
	drift, err := output.Diff(dir, files)
	if err != nil || drift == "" {
		return err
	}
	if _, err := io.WriteString(w, drift); err != nil {
		return err
	}
	return errFault
}

// packageName returns the name of the package in dir, given the -pkg flag.
func packageName(flagged, dir string) (string, error) {
	existing := handWrittenPackage(dir)
	switch {
	case flagged != "" && (!token.IsIdentifier(flagged) || flagged == "_"):
		return "", usageError(fmt.Sprintf("-pkg %q is not a name that a Go package can have", flagged))
	case flagged != "" && existing != "" && flagged != existing:
		return "", usageError(fmt.Sprintf("-pkg is %s, but the Go files in %s are of package %s", flagged, dir, existing))
	case flagged != "":
		return flagged, nil
	case existing != "":
		return existing, nil
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	// go generate sets this, and runs in the directory of the file that asked.
	if here, _ := os.Getwd(); here == absolute && os.Getenv("GOPACKAGE") != "" {
		return strings.TrimSuffix(os.Getenv("GOPACKAGE"), "_test"), nil
	}
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, filepath.Base(absolute))
	if !token.IsIdentifier(name) {
		return "", usageError(fmt.Sprintf("the directory %s does not give a package name; name one with -pkg", dir))
	}
	return name, nil
}

// handWrittenPackage returns the package of the files in dir that lccgen did not write, or "".
func handWrittenPackage(dir string) string {
	context := build.Default
	context.ReadDir = func(dir string) ([]os.FileInfo, error) {
		entries, err := os.ReadDir(dir)
		var infos []os.FileInfo
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && !strings.HasSuffix(entry.Name(), output.Suffix) {
				infos = append(infos, info)
			}
		}
		return infos, err
	}
	pkg, _ := context.ImportDir(dir, 0) // an error leaves the name empty or, if files disagree, the first
	return pkg.Name
}
