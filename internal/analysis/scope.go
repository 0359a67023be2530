package analysis

import (
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A scope follows which variables of one clause are bound as the analysis moves through it.
type scope struct {
	newest *Binding
	byVar  map[*model.Var]*Binding
	// hidden holds, for each binding, the earlier one of the same variable.
	hidden map[*Binding]*Binding
}

func newScope() scope {
	return scope{byVar: map[*model.Var]*Binding{}, hidden: map[*Binding]*Binding{}}
}

func (s *scope) set(b Binding) {
	b.Earlier = s.newest
	s.newest = &b
	if old := s.byVar[b.Var]; old != nil {
		s.hidden[s.newest] = old
	}
	s.byVar[b.Var] = s.newest
}

func (s *scope) pathsOf(v *model.Var) paths {
	if b := s.byVar[v]; b != nil {
		return b.paths
	}
	return someSkip
}

// rewind undoes the bindings made since mark and returns the last of each variable, oldest first.
func (s *scope) rewind(mark *Binding) []*Binding {
	var undone []*Binding
	seen := map[*model.Var]bool{}
	for ; s.newest != mark; s.newest = s.newest.Earlier {
		b := s.newest
		s.byVar[b.Var] = s.hidden[b]
		if !seen[b.Var] {
			seen[b.Var] = true
			undone = append(undone, b)
		}
	}
	slices.Reverse(undone)
	return undone
}

// An alternative is one of several paths and what it bound.
type alternative struct {
	start *Step
	bound []*Binding
}

// merge binds what any of the alternatives bound, and returns those bindings.
func (s *scope) merge(alternatives []alternative) []*Binding {
	var merged []*Binding
	byVar := map[*model.Var]*Binding{}
	// unbroken counts the alternatives, from the first on, that all bind the variable.
	unbroken := map[*model.Var]int{}
	for i, alt := range alternatives {
		for _, b := range alt.bound {
			m := byVar[b.Var]
			if m == nil {
				m = &Binding{Name: b.Name, Var: b.Var}
				byVar[b.Var] = m
				merged = append(merged, m)
			}
			m.paths |= b.paths
			if m.skipped == nil {
				m.skipped = b.skipped
			}
			if unbroken[b.Var] == i {
				unbroken[b.Var]++
			}
		}
	}
	for _, m := range merged {
		if i := unbroken[m.Var]; i < len(alternatives) {
			m.paths |= s.pathsOf(m.Var)
			m.skipped = alternatives[i].start
		}
		s.set(*m)
	}
	return merged
}

// names returns the names that are bound, for a hint.
func (s *scope) names() []string {
	names := map[string]bool{}
	for b, n := s.newest, 0; b != nil && n < 200; b, n = b.Earlier, n+1 {
		names[b.Name] = true
	}
	return slices.Sorted(maps.Keys(names))
}
