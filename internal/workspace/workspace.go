// Package workspace compiles a spec that is being edited in the way that go generate would.
//
// A spec does not say with which flags it is generated, or which other spec uses it. The go:generate lines of its module do.
package workspace

import (
	"path/filepath"
	"sync"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/internal/upgrade"
)

// A Workspace reads each module's go:generate lines and Go types once. Make another when those may have changed. It is safe for concurrent use.
type Workspace struct {
	parse Parser
	types gotypes.Cache

	mu      sync.Mutex
	modules map[string]func() targets // by root
}

// New returns a workspace that has read nothing yet.
func New(parse Parser) *Workspace {
	return &Workspace{parse: parse, modules: map[string]func() targets{}}
}

// Texts holds the files that are open in an editor, by [source.RealPath]. It is never changed once it is in use.
type Texts map[string]string

// A View is the protocol to which an open file belongs, at one moment. It is safe for concurrent use.
type View struct {
	Target *Target
	Spec   *source.Spec
	Index  *symbols.Index
	// File is the open file's part of the index.
	File *symbols.File
	// SyntaxFaults are those that reading the files has found.
	SyntaxFaults *diag.List

	workspace *Workspace
	texts     Texts
	compile   func() compiled
}

type compiled struct {
	pkg    *codegen.Package
	faults *diag.List
}

// View returns the first protocol that is generated from an open file, or else that of the file alone.
func (w *Workspace) View(file string, texts Texts) *View {
	for _, t := range w.targetsOf(file) {
		if v := w.load(t, file, texts); v != nil {
			return v
		}
	}
	return w.load(&Target{Dir: filepath.Dir(file), Specs: []string{file}}, file, texts)
}

func (w *Workspace) targetsOf(file string) []*Target {
	root := findRoot(file)
	if root == "" {
		return nil
	}
	w.mu.Lock()
	if w.modules[root] == nil {
		w.modules[root] = sync.OnceValue(func() targets { return findTargets(root, w.parse) })
	}
	find := w.modules[root]
	w.mu.Unlock()
	return find()[file]
}

// load returns nil if the target cannot be read, or does not read the file any more.
func (w *Workspace) load(t *Target, file string, texts Texts) *View {
	v := &View{Target: t, SyntaxFaults: new(diag.List), workspace: w, texts: texts}
	var err error
	if v.Spec, err = source.LoadEdited(t.Dir, texts, t.Specs, t.Sets, v.SyntaxFaults); err != nil {
		return nil
	}
	v.Index = symbols.New(v.Spec)
	if v.File = v.Index.File(file); v.File == nil {
		return nil
	}
	v.compile = sync.OnceValue(func() compiled {
		faults := new(diag.List)
		faults.Merge(v.SyntaxFaults)
		if t.fault != nil {
			faults.Errorf(v.File.Source.Start(), "%v", t.fault)
			return compiled{nil, faults}
		}
		pkg, err := compile.WithTypes(&w.types, v.Spec, t.output(), "checked", faults)
		if err != nil {
			faults.Errorf(v.File.Source.Start(), "%v", err)
		}
		return compiled{pkg, faults}
	})
	return v
}

// Compile returns the package, which is nil after an error, and all faults but the checker's. It may have to run the go command.
func (v *View) Compile() (*codegen.Package, *diag.List) {
	c := v.compile()
	return c.pkg, c.faults
}

// Check returns all faults. Once cancelled is true it soon returns, with a list that means nothing.
func (v *View) Check(cancelled func() bool) *diag.List {
	pkg, compiled := v.Compile()
	var faults diag.List
	if pkg != nil {
		options := v.Target.Check
		options.Cancelled = cancelled
		if err := options.Agents.Validate(pkg.Protocol); err != nil {
			faults.Errorf(v.File.Source.Start(), "the flag -agents of its go:generate line: %v", err)
		} else {
			check.Protocol(pkg.Protocol, options, &faults)
			upgrade.Check(pkg.Protocol, options, &faults)
		}
	}
	if v.Target.Force {
		faults.Soften()
	}
	faults.Merge(compiled)
	return &faults
}

// InLibrary reports whether a file is one of the library, which is not on disk and cannot be edited.
func InLibrary(file *diag.File) bool { return !filepath.IsAbs(file.Name) }
