package source

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
	"github.com/lccgen/lccgen/templates"
)

// Load reads one protocol. Each of specs is a file, a glob or a library name, and
// each of sets is a directive without its //lcc: prefix.
//
// The error is for a spec that cannot be found or read. Faults in what was read,
// a use directive that names nothing among them, are added to faults.
func Load(specs, sets []string, faults *diag.List) (*Spec, error) {
	return load(finder{library: templates.Library, disk: true}, specs, sets, faults)
}

// LoadEdited is like Load as run in the directory dir, but takes the text of a file from edited if that has its
// [RealPath]. Such a file need not be on disk. Every file that is not of the library is named by that path.
func LoadEdited(dir string, edited map[string]string, specs, sets []string, faults *diag.List) (*Spec, error) {
	return load(finder{library: templates.Library, disk: true, dir: dir, edited: edited}, specs, sets, faults)
}

func load(f finder, specs, sets []string, faults *diag.List) (*Spec, error) {
	if len(specs) == 0 {
		return nil, errors.New("no spec was given")
	}
	l := newLoader(f, faults)
	for _, spec := range specs {
		places, err := l.findSpec(spec)
		if err != nil {
			return nil, err
		}
		for _, place := range places {
			if _, err := l.open(place); err != nil {
				return nil, err
			}
		}
	}
	return l.finish(sets), nil
}

// LoadText is like Load for one spec held in memory. It reads no file, so the
// spec can use only the library.
func LoadText(name, text string, sets []string, faults *diag.List) *Spec {
	l := newLoader(finder{library: templates.Library}, faults)
	l.add(place{path: name}, text)
	return l.finish(sets)
}

// A unit is one file and its directives.
type unit struct {
	place
	file       *parser.File
	directives []directive
	uses       []*unit
	level      int  // see rank
	named      bool // on the command line, or it stands for the flags
}

type loader struct {
	finder
	faults  *diag.List
	units   []*unit
	damaged bool // a clause may have been lost to an error
}

func newLoader(f finder, faults *diag.List) *loader { return &loader{finder: f, faults: faults} }

// open returns the unit at a place, reading it only the first time.
func (l *loader) open(p place) (*unit, error) {
	for _, u := range l.units {
		if l.same(u.place, p) {
			return u, nil
		}
	}
	text, err := l.read(p)
	if err != nil {
		return nil, err
	}
	return l.add(p, text), nil
}

func (l *loader) add(p place, text string) *unit {
	before := l.faults.Len()
	u := &unit{place: p, file: parser.Parse(&diag.File{Name: l.nameOf(p), Text: text}, l.faults)}
	l.damaged = l.damaged || l.faults.Len() > before
	before = l.faults.Len()
	for _, comment := range u.file.Comments {
		span, ok := comment.Directive()
		if !ok {
			continue
		}
		if l.faults.Len()-before == parser.MaxErrors {
			l.faults.Errorf(comment.Pos, "too many errors; the rest of the file's directives were not read")
			break
		}
		u.directives = append(u.directives, parseDirective(span, l.faults)...)
	}
	l.units = append(l.units, u)
	return u
}

// finish takes in the files that are used, and merges all directives.
func (l *loader) finish(sets []string) *Spec {
	flags := &unit{level: flagLevel, named: true}
	for _, set := range sets {
		flags.directives = append(flags.directives, parseFlag(set, l.faults)...)
	}
	flags.uses = append(flags.uses, l.units...)
	for _, u := range l.units {
		u.named = true
	}
	l.follow(flags)
	for i := 0; i < len(l.units); i++ { // following a unit may add more
		l.follow(l.units[i])
	}
	rank(flags)

	base := filepath.Base(l.units[0].path)
	spec := &Spec{Name: strings.TrimSuffix(base, filepath.Ext(base)), Directives: merge(l.units, flags, l.faults), finder: l.finder, sets: sets}
	spec.places = map[*diag.File]place{}
	for _, u := range l.units {
		spec.places[u.file.Source] = u.place
		spec.Files = append(spec.Files, u.file)
	}
	if !l.damaged && !hasClause(spec) {
		l.faults.Errorf(spec.Files[0].Source.Start(), "the spec has no clause").
			WithHint("a clause says what a role does, as in a(greeter, G) :: hello => a(listener, L).")
	}
	return spec
}

func (l *loader) follow(u *unit) {
	for _, d := range u.directives {
		target, ok := d.(use)
		if !ok {
			continue
		}
		p, err := l.findUse(u.place, target.Text)
		var used *unit
		if err == nil {
			used, err = l.open(p)
		}
		if err != nil {
			l.faults.Errorf(target.Pos, "%v", err)
			l.damaged = true
			continue
		}
		u.uses = append(u.uses, used)
	}
}

func hasClause(spec *Spec) bool {
	for _, file := range spec.Files {
		for _, item := range file.Items {
			if _, ok := item.(*parser.Clause); ok {
				return true
			}
		}
	}
	return false
}
