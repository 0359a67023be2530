package analysis

import (
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// checkIDs reports the numbers that reach an agent's id, each once.
func (in *inferrer) checkIDs() {
	var ids []*model.Expr
	for _, a := range in.addresses {
		ids = append(ids, a.id)
	}
	for _, op := range in.gones {
		ids = append(ids, op.Args[0])
	}
	// An id that has met a number is a term, unless a directive forbids that, which is reported already.
	// Most specs have no such id, and so need no tracing.
	ids = slices.DeleteFunc(ids, func(id *model.Expr) bool {
		return id.Type.Kind != model.TermType || in.expr(id).find().uses&(asInteger|asFloat|asNumber|asCount) == 0
	})
	if len(ids) == 0 {
		return
	}
	values := traceIDs(in.entries, in.procs)
	reported := map[diag.Pos]bool{}
	for _, id := range ids {
		number := numberIn(values[id])
		if number == nil || reported[number.pos()] {
			continue
		}
		reported[number.pos()] = true
		if fault := refuseNumber(in.faults, number); id.Kind == model.Use {
			fault.WithNote(id.Pos, "it reaches %s, which is an agent's id here", id.Var.Name)
		}
	}
}

// numberIn returns a number that gets to an id, or nil. A doubtful one counts only if the id gets
// nothing that could name an agent. Otherwise the spec may well be keeping its ids and numbers apart.
func numberIn(id *holder) *origin {
	switch {
	case id == nil:
		return nil
	case id.number(false) != nil:
		return id.number(false)
	case slices.ContainsFunc(id.arrivals, func(a arrival) bool { return a.origin == anyOther }):
		return nil
	}
	return id.number(true)
}

func (o *origin) pos() diag.Pos {
	if o.op != nil {
		return o.op.Pos
	}
	return o.expr.Pos
}

// refuseNumber reports a number that is used as an agent's id.
func refuseNumber(faults *diag.List, number *origin) *diag.Diagnostic {
	const rule = "an agent's id cannot be a number"
	if op := number.op; op != nil {
		return faults.Errorf(op.Pos, rule+", but %s computes one that is used as an id", op.Text).
			WithHint("take the id from a list, such as that of getPeers(role, Ids), or ask the handler for it with a goal")
	}
	text := strconv.FormatInt(number.expr.Int, 10)
	if number.expr.Kind == model.FloatLit {
		text = strconv.FormatFloat(number.expr.Float, 'g', -1, 64)
	}
	return faults.Errorf(number.pos(), rule+", but %s is used as one", text).
		WithHint("write it as the string %q, and likewise every other number that stands for an agent", text).WithReplacement(text, strconv.Quote(text))
}
