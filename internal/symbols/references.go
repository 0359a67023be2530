package symbols

import (
	"slices"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// Meaning returns an occurrence in a clause of what a directive names in a way that leaves its kind open, or else o.
func (x *Index) Meaning(o *Occurrence) *Occurrence {
	if !o.IsAmbiguous() && o.Subject != source.ParameterSubject {
		return o
	}
	// An outcome is most often named after a role.
	for _, subject := range []source.Subject{source.RoleSubject, source.MessageSubject, source.GoalSubject, source.VariableSubject} {
		for _, other := range x.All(subject) {
			if mayName(o, other) {
				return other
			}
		}
	}
	return o
}

// IsAmbiguous reports whether o may name a role, a message or a goal, if the spec has several of that name.
func (o *Occurrence) IsAmbiguous() bool {
	return o.Subject == source.OutcomeSubject || o.Subject == source.AnySubject
}

// mayName reports whether o may name what another occurrence does, whose subject is settled. It does not look at the clause of a variable.
func mayName(o, named *Occurrence) bool {
	switch {
	case o.Subject == source.ParameterSubject:
		return named.Subject == source.VariableSubject && analysis.SameName(o.Name, named.Name)
	case o.Name != named.Name || o.Subject != named.Subject && !o.IsAmbiguous():
		return false
	}
	// An address gives a role no arguments, whatever its clauses have.
	return named.Subject == source.RoleSubject || o.Arity == named.Arity || o.Arity == source.AnyArity || named.Arity == source.AnyArity
}

// References returns every occurrence of what o names. A variable belongs to its clause, unless a
// directive names it: that is about the variables of that name in all clauses, which so belong together.
func (x *Index) References(o *Occurrence) []*Occurrence {
	o = x.Meaning(o)
	found := x.Select(func(other *Occurrence) bool { return other == o || mayName(other, o) })
	if o.Subject != source.VariableSubject || slices.ContainsFunc(found, (*Occurrence).InDirective) {
		return found
	}
	return slices.DeleteFunc(found, func(other *Occurrence) bool { return other.Clause != o.Clause })
}

// Definitions returns where o leads: from a send to the receives of its message and back, from a role to its
// clauses, from a variable to its first place in the clause, and from a goal to its directive or else its first use.
func (x *Index) Definitions(o *Occurrence) []*Occurrence {
	all := x.References(o)
	// firstOf returns the occurrences that pass the first test which any does.
	firstOf := func(tests ...func(*Occurrence) bool) []*Occurrence {
		for _, test := range tests {
			if found := slices.DeleteFunc(slices.Clone(all), func(other *Occurrence) bool { return !test(other) }); len(found) > 0 {
				return found
			}
		}
		return nil
	}
	ofKind := func(kinds ...parser.WordKind) func(*Occurrence) bool {
		return func(other *Occurrence) bool { return slices.Contains(kinds, other.Kind) }
	}
	declares := func(other *Occurrence) bool { return other.Declares && other != o }
	var found []*Occurrence
	switch subject := x.Meaning(o).Subject; {
	case o.Kind == parser.SentWord:
		return firstOf(ofKind(parser.ReceivedWord))
	case o.Kind == parser.ReceivedWord:
		return firstOf(ofKind(parser.SentWord), declares)
	case subject == source.MessageSubject:
		return firstOf(declares, ofKind(parser.SentWord, parser.ReceivedWord), ofKind(parser.DataWord))
	case subject == source.RoleSubject:
		sameArity := func(other *Occurrence) bool { return other.Kind == parser.HeadWord && other.Arity == o.Arity }
		return firstOf(sameArity, ofKind(parser.HeadWord), ofKind(parser.DeclaredWord), (*Occurrence).InDirective)
	case subject == source.VariableSubject:
		found = firstOf(func(other *Occurrence) bool { return other.Clause == o.Clause && !other.InDirective() }, ofKind(parser.VariableWord))
	case subject == source.GoalSubject:
		found = firstOf(declares, ofKind(parser.GoalWord))
	}
	return found[:min(1, len(found))]
}

// Builtin returns the built-in goal that o names, unless a directive has taken its name for the handler.
func (x *Index) Builtin(o *Occurrence) (analysis.Builtin, bool) {
	builtin, ok := analysis.FindBuiltin(o.Name, o.Arity)
	return builtin, ok && o.Subject == source.GoalSubject && !slices.ContainsFunc(x.References(o), func(other *Occurrence) bool { return other.Declares })
}
