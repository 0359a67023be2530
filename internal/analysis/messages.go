package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// message returns the message that t spells. A field is named by a variable that stands in it:
// of several, the first in the alphabet, so that moving a clause renames nothing.
func (b *binder) message(t *parser.Term) *model.Message {
	if t.Text == "" {
		b.faults.Errorf(t.Pos, "a message needs a name")
	}
	m := b.messageOf(functorOf(t), t.Pos)
	for i, arg := range t.Args {
		if name, field := fieldName(arg), m.Fields[i]; name != "" && (field.Name == "" || name < field.Name) {
			field.Name = name
		}
	}
	return m
}

func (b *binder) messageOf(key functor, pos diag.Pos) *model.Message {
	m := b.messages[key]
	if m == nil {
		m = &model.Message{Name: key.name, Pos: pos}
		if slices.Contains(acts, key.name) {
			m.Act = hyphenated(key.name)
		}
		for range key.arity {
			m.Fields = append(m.Fields, &model.Field{})
		}
		b.messages[key] = m
	}
	return m
}

var unlisted = functor{"", 1}

// unlistedMessage adds the message that carries what a variable sends when that is no other message.
func (b *binder) unlistedMessage(pos diag.Pos) {
	b.messageOf(unlisted, pos).Fields[0].Name = "Value"
}

func fieldName(arg *parser.Term) string {
	if arg.Kind == parser.Variable {
		return arg.Text
	}
	return ""
}

func (b *binder) sortedMessages() []*model.Message {
	return slices.SortedFunc(maps.Values(b.messages), func(x, y *model.Message) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(len(x.Fields), len(y.Fields)))
	})
}

// applyDirectives gives messages what their directives say, and reports
// each directive whose subject the spec does not have.
func (b *binder) applyDirectives(faults *diag.List) {
	if len(b.roles.broken) > 0 || faults.HasErrors() {
		faults = &diag.List{} // the subject may be in a part that was not read
	}
	compounds, variables := b.mentions()
	classes, superclass := map[string]bool{}, map[string]string{}
	for _, signature := range b.directives.Messages {
		classes[signature.Is.Text] = true
	}
	for i := range b.directives.Messages {
		signature := &b.directives.Messages[i]
		key := signatureFunctor(signature)
		if signature.Is.Text != "" {
			superclass[key.name] = signature.Is.Text
		}
		if b.messages[key] == nil && !compounds[key] {
			if classes[key.name] && key.arity == 0 {
				continue // it gives a superclass a superclass
			}
			reportMissing(faults, "message", signature.Name, key.arity, slices.Collect(maps.Keys(b.messages)))
		}
		m := b.messageOf(key, signature.Name.Pos)
		if signature.Act.Text != "" {
			m.Act = hyphenated(signature.Act.Text)
		}
		if signature.Is.Text != "" {
			m.Is = []string{signature.Is.Text}
		}
		m.Declared = true
		for j, param := range signature.In {
			m.Fields[j].Name = param.Name.Text
		}
	}
	for _, m := range b.messages {
		if classes[m.Name] && !m.IsUnlisted() && !slices.Contains(m.Is, m.Name) {
			m.Is = slices.Insert(m.Is, 0, m.Name)
		}
		for i := 0; i < len(m.Is); i++ {
			if next := superclass[m.Is[i]]; next != "" && !slices.Contains(m.Is, next) {
				m.Is = append(m.Is, next)
			}
		}
	}
	mark := func(refs []source.MessageRef, stale bool) {
		for _, ref := range refs {
			found := false
			for key, m := range b.messages {
				if key.name == ref.Name.Text && (ref.Arity < 0 || ref.Arity == key.arity) {
					m.Late = true
					m.Stale = stale
					found = true
				}
			}
			if !found {
				reportMissing(faults, "message", ref.Name, max(ref.Arity, 0), slices.Collect(maps.Keys(b.messages)))
			}
		}
	}
	mark(b.directives.Late, false)
	mark(b.directives.Stale, true)
	for _, ref := range b.directives.Idle {
		entries := b.roles.cast.entriesNamed[ref.Name.Text]
		for _, role := range entries {
			role.MayIdle = true
		}
		switch {
		case b.roles.outside.named(ref.Name.Text) != nil:
			faults.Errorf(ref.Name.Pos, "the outside role %s cannot be idle, since no machine plays it", ref.Name.Text).
				WithHint("to let a conversation end without its messages, name the role that waits for them")
		case entries == nil && !ref.Inherited:
			fault := faults.Errorf(ref.Name.Pos, "the spec has no entry role %s", ref.Name.Text)
			fault.Suggest(ref.Name.Text, slices.Sorted(maps.Keys(b.roles.cast.entriesNamed)))
			if reachers := b.roles.cast.reachers[ref.Name.Text]; reachers != nil {
				fault.WithHint("it is a helper; name the role that calls it, %s", reachers[0].Name)
			}
		}
	}
	b.checkOutsideDirectives(faults)
	for key, signature := range b.declared {
		if !b.goals[key] {
			reportMissing(faults, "goal", signature.Name, key.arity, slices.Collect(maps.Keys(b.goals)))
		}
	}
	for _, directive := range b.directives.Types {
		if name := directive.Variable; !variables[name.Text] {
			faults.Errorf(name.Pos, "the spec has no variable %s", name.Text).Suggest(name.Text, slices.Sorted(maps.Keys(variables)))
		}
	}
}

// mentions returns the compounds and the names of the variables that the spec has.
func (b *binder) mentions() (compounds map[functor]bool, variables map[string]bool) {
	compounds, variables = map[functor]bool{}, map[string]bool{}
	for _, r := range b.roles.roles {
		for _, c := range r.clauses {
			c.walkVariables(func(v *parser.Term) { variables[v.Text] = true })
		}
	}
	for _, proc := range b.procs {
		proc.Body.Walk(func(step *Step) {
			step.walkExprs(func(e *model.Expr) {
				if e.Kind == model.Compound {
					compounds[functor{e.Text, len(e.Args)}] = true
				}
			})
		})
	}
	return compounds, variables
}

// ops returns all ops of s itself, in the order in which they run.
func (s *Step) ops() []*model.Op {
	if s.Receive != nil {
		return slices.Concat(s.Guard, s.Receive.Constraint)
	}
	return slices.Concat(s.Guard, s.Action)
}

func (s *Step) walkExprs(visit func(*model.Expr)) {
	model.WalkOps(s.ops(), func(op *model.Op) { op.WalkExprs(visit) })
	roots := slices.Concat(s.Args, s.Results)
	if s.Receive != nil {
		roots = append(exprs(s.Receive.From), s.Receive.Args...)
	}
	for _, e := range roots {
		e.Walk(visit)
	}
}

func reportMissing(faults *diag.List, what string, name source.Word, arity int, known []functor) {
	fault := faults.Errorf(name.Pos, "the spec has no %s %s", what, functor{name.Text, arity})
	slices.SortFunc(known, func(x, y functor) int { return cmp.Compare(x.String(), y.String()) })
	var names []string
	for _, key := range known {
		if key.name == name.Text {
			fault.WithHint("did you mean %s?", key)
			return
		}
		names = append(names, key.name)
	}
	fault.Suggest(name.Text, names)
}
