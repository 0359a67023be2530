package lower

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// inlineLocals returns a copy of b without the locals that only give another name
// to a variable, or only carry a list or a compound to the exit.
func inlineLocals(b *model.Branch) *model.Branch {
	aliases := renaming{}
	for _, op := range b.Ops() {
		if local := boundBy(op); local != nil && op.Args[0].Kind == model.Use {
			aliases[local] = cmp.Or(aliases[op.Args[0].Var], op.Args[0].Var)
		}
	}
	b = aliases.branch(b)
	reads := countReads(b)
	atExit := map[*model.Var][]*model.Expr{}
	for _, store := range b.Exit.Stores {
		atExit[store.Value.Var] = append(atExit[store.Value.Var], store.Value)
	}
	if finish := b.Exit.Finish; finish != nil {
		for _, value := range finish.Values {
			atExit[value.Var] = append(atExit[value.Var], value)
		}
	}
	deleteOps(b, func(op *model.Op) bool {
		local := boundBy(op)
		if local == nil || aliases[local] != nil {
			return local != nil
		}
		value, uses := op.Args[0], atExit[local]
		if len(uses) != reads[local] || len(uses) > 1 && !value.IsEmptyList() || !fits(value, value.Type) {
			return false
		}
		for _, use := range uses {
			*use = *value
		}
		return true
	})
	return b
}

// boundBy returns the local to which op gives its one argument unchanged, or nil.
func boundBy(op *model.Op) *model.Var {
	if op.Kind == model.Match && op.Results[0].Kind == model.Bind && op.Results[0].Type.Equal(op.Args[0].Type) {
		return op.Results[0].Var
	}
	return nil
}

// fits reports whether the value e can always be built, and then stand in a place of type t.
func fits(e *model.Expr, t *model.Type) bool {
	for i, arg := range e.Args {
		place := model.Term
		if e.Kind == model.List {
			place = e.Type.AsList().Elem
		} else if e.Type.Record != nil {
			place = e.Type.Record.Fields[i].Type
		}
		if !fits(arg, place) {
			return false
		}
	}
	return e.Type.ConvertsTo(t) && (e.Tail == nil || fits(e.Tail, e.Type.AsList()))
}

// cannotFail reports whether op is sure to be true.
func cannotFail(op *model.Op) bool {
	var yields *model.Type
	switch op.Kind {
	case model.Match:
		if op.NotEmpty {
			c, _ := conditionOf(op)
			return c.only
		}
		return fits(op.Args[0], op.Args[0].Type) && op.Results[0].Accepts(op.Args[0].Type)
	case model.Append:
		yields = op.Args[0].Type.AsList()
	case model.Length:
		return fits(op.Args[0], op.Args[0].Type.AsList()) && op.Results[0].Accepts(model.Int)
	case model.Compute: // an overflow fails the role, and so is not false
		left, right := op.OperandTypes()
		return fits(op.Args[0], left) && fits(op.Args[1], right) && op.Results[0].Accepts(op.Type)
	case model.Now:
		yields = model.Time
	case model.Peers, model.Others:
		yields = model.ListOf(model.ID)
	case model.Other:
		yields = model.ID
	default:
		return false
	}
	return op.Results[0].Accepts(yields) && !slices.ContainsFunc(op.Args, func(arg *model.Expr) bool { return !fits(arg, yields) })
}
