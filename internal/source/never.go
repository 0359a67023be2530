package source

import (
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

type never struct{ model.Never }

func (d never) pos() diag.Pos   { return d.Pos }
func (d never) subject() string { return d.Text }
func (d never) value() string   { return "" }

func (r *reader) never() []directive {
	pos, text := r.pos, strings.Join(strings.Fields(r.rest), " ")
	return []directive{never{model.Never{Pos: pos, Text: text, Formula: r.formula(0)}}}
}

// formula reads outcomes that are joined by "or" and, more tightly, by "and".
func (r *reader) formula(depth int) *model.Formula {
	return r.joined("or", model.AnyOf, func() *model.Formula {
		return r.joined("and", model.AllOf, func() *model.Formula { return r.operand(depth) })
	})
}

func (r *reader) joined(word string, connective model.Connective, part func() *model.Formula) *model.Formula {
	parts := []*model.Formula{part()}
	for r.acceptWord(word) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return &model.Formula{Connective: connective, Parts: parts}
}

func (r *reader) operand(depth int) *model.Formula {
	if depth > parser.MaxNesting {
		r.errorf(r.pos, "the condition is nested deeper than the limit of %d", parser.MaxNesting)
	}
	switch {
	case r.acceptWord("not"):
		return &model.Formula{Connective: model.NoneOf, Parts: []*model.Formula{r.operand(depth + 1)}}
	case r.accept("("):
		inner := r.formula(depth + 1)
		r.expect(")")
		return inner
	}
	role := r.refer(RoleSubject, r.name("a role and one of its outcomes"), AnyArity)
	r.expect(".")
	outcome := r.refer(OutcomeSubject, r.name("an outcome of "+role.Text), AnyArity)
	return &model.Formula{Pos: role.Pos, Role: role.Text, Outcome: outcome.Text}
}

func (r *reader) acceptWord(word string) bool {
	return parser.LeadingWord(r.rest) == word && r.accept(word)
}
