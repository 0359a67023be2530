package parser_test

import (
	"io/fs"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
	"github.com/lccgen/lccgen/parser"
	"github.com/lccgen/lccgen/templates"
)

type name struct {
	kind  parser.WordKind
	arity int
}

// names gives the part that each name plays in a tree, by its offset.
type names map[int]name

func (n names) term(t *parser.Term, kind parser.WordKind) {
	if t == nil {
		return
	}
	if t.Kind == parser.Atom || t.Kind == parser.Compound {
		n[t.Pos.Offset] = name{kind, len(t.Args)}
	}
	for _, arg := range t.Args {
		n.term(arg, parser.DataWord)
	}
	n.term(t.Tail, parser.DataWord)
}

func (n names) agent(a *parser.Agent, kind parser.WordKind) {
	n.term(a.Role, kind)
	n.term(a.ID, parser.DataWord)
}

func (n names) conds(conds ...parser.Cond) {
	for _, cond := range conds {
		switch cond := cond.(type) {
		case *parser.All:
			n.conds(cond.Parts...)
		case *parser.Any:
			n.conds(cond.Parts...)
		case *parser.Not:
			n.conds(cond.Cond)
		case *parser.Goal:
			n.term(cond.Term, parser.GoalWord)
		}
	}
}

func (n names) def(def parser.Def) {
	switch def := def.(type) {
	case *parser.Chain:
		for _, part := range def.Parts {
			n.def(part)
		}
	case *parser.Group:
		n.def(def.Body)
	case *parser.Send:
		n.term(def.Message, parser.SentWord)
		n.agent(def.To, parser.AddressWord)
		n.conds(def.Guard)
	case *parser.Receive:
		n.term(def.Message, parser.ReceivedWord)
		n.agent(def.From, parser.AddressWord)
		n.conds(def.Before, def.After)
	case *parser.Call:
		n.agent(def.Role, parser.CallWord)
		n.conds(def.Guard)
	case *parser.Null:
		n.conds(def.Goal, def.Guard)
	}
}

func TestWordsAgreeWithTheTree(t *testing.T) {
	specs := []string{`r(x(N), initial) knows(x, a(b, c)).
a(x(N), 'the id') ::= { go() ⇒ a(y, _) ← not(busy(r(1))) ∧ low < N + f(a) } par null <- ¬ score(par, [a | T]) || (ok and N = high)
r(y, necessary, 2) a(y, Y) :: log(go) <- go <= a(x(a), X) <- fresh`}
	files, _ := fs.Glob(templates.Library, "*/*.lcc")
	for _, file := range files {
		data, _ := fs.ReadFile(templates.Library, file)
		specs = append(specs, string(data))
	}
	for seed := range uint64(50) {
		specs = append(specs, protogen.VariedSpec(seed))
	}
	for _, text := range specs {
		var faults diag.List
		source, want := &diag.File{Text: text}, names{}
		for _, item := range parser.Parse(source, &faults).Items {
			switch item := item.(type) {
			case *parser.Clause:
				want.agent(item.Head, parser.HeadWord)
				want.def(item.Body)
			case *parser.RoleDecl:
				want.term(item.Role, parser.DeclaredWord)
				want.term(item.Kind, parser.DataWord)
			case *parser.Fact:
				want.term(item.Term, parser.DataWord)
			}
		}
		words, _ := parser.Words(source)
		for _, w := range words {
			if got := (name{w.Kind, w.Arity}); w.IsName() && got != want[w.Pos.Offset] {
				t.Errorf("%s at %s is %v, want %v", w.Text, w.Pos, got, want[w.Pos.Offset])
			} else if w.IsName() {
				delete(want, w.Pos.Offset)
			}
		}
		if len(want) > 0 || faults.HasErrors() {
			t.Fatalf("%v are not taken for names, or there are errors: %v\n%s", want, faults.Sorted(), text)
		}
	}
}
