package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
	runtime "github.com/lccgen/lccgen/lcc/machine"
)

// A leaning says what to make of a goal whose answer is unknown.
type leaning uint8

const (
	eitherWay leaning = iota
	assumeTrue
	assumeFalse
)

func leaningOf(falseLeadsOn bool) leaning {
	if falseLeadsOn {
		return eitherWay
	}
	return assumeTrue
}

func (l leaning) not() leaning { return [...]leaning{eitherWay, assumeFalse, assumeTrue}[l] }

// guess answers for the handler or for the clock.
func (r *run) guess(lean leaning) bool {
	r.step.Guessed = true
	return lean == assumeTrue || lean == eitherWay && r.choose(2) == 0
}

// settle turns a verdict on data into an answer.
func (r *run) settle(v verdict, lean leaning) bool {
	if v != unsure {
		return v == yes
	}
	r.step.Assumed = true
	return r.guess(lean)
}

// all runs ops in order, and returns the first that is false, or nil.
func (r *run) all(ops []*model.Op, lean leaning) *model.Op {
	for _, op := range ops {
		if !r.op(op, lean) || r.halted {
			return op
		}
	}
	return nil
}

func (r *run) op(op *model.Op, lean leaning) bool {
	yields := func(values ...*value) bool { return r.test(op, r.matchAll(values, op.Results), lean) }
	switch op.Kind {
	case model.Match:
		return yields(r.eval(op.Args[0]))
	case model.Compare:
		return r.test(op, order(r.eval(op.Args[0]), op.Name, r.eval(op.Args[1])), lean)
	case model.Compute:
		return yields(r.compute(op))
	case model.Not:
		mark := len(r.locals)
		holds := r.all(op.Alts[0], lean.not()) != nil
		r.locals = r.locals[:mark]
		return holds
	case model.Any:
		return r.any(op, lean)
	case model.Ask:
		r.step.Quiet = false
		holds := r.guess(lean)
		r.tell(Event{Kind: Asks, Pos: op.Pos, Text: op.Text, Op: op, Holds: holds, Open: lean == eitherWay})
		return holds && yields()
	case model.Append:
		return yields(r.concat(r.eval(op.Args[0]), r.eval(op.Args[1])))
	case model.Length:
		if list := r.eval(op.Args[0]); list != nil && list.kind != openListValue {
			return list.isList() && yields(integer(int64(len(list.items))))
		}
		return yields()
	case model.Member, model.Select:
		rest, found := r.find(op, lean)
		return found && yields(rest)
	case model.Now:
		return yields()
	case model.Timeout, model.Deadline, model.Gone:
		return r.timer(op, lean)
	case model.Peers, model.Others:
		peers := list(listValue, r.players(op.Role, op.Kind == model.Peers))
		if !r.keepsOrder(op) && peers.inFamily {
			peers.kind = bagValue
		}
		return yields(peers)
	case model.Other:
		others := r.players(op.Role, false)
		if len(others) != 1 {
			r.fail(op.Pos, "no other agent plays "+op.Role.String())
			return false
		}
		return yields(others[0])
	case model.Send:
		r.send(op)
		return true
	case model.Push, model.Pop, model.Unwind:
		return r.stackOp(op)
	}
	return false
}

func (r *run) test(op *model.Op, v verdict, lean leaning) bool {
	holds := r.settle(v, lean)
	if v == unsure && lean == eitherWay {
		r.tell(Event{Kind: Tests, Pos: op.Pos, Text: op.Text, Op: op, Holds: holds, Open: true})
	}
	return holds
}

func (r *run) any(op *model.Op, lean leaning) bool {
	for i, alt := range op.Alts {
		altLean := lean
		if lean == assumeTrue && i < len(op.Alts)-1 {
			altLean = eitherWay
		}
		mark := len(r.locals)
		if r.all(alt, altLean) == nil {
			return true
		}
		r.locals = r.locals[:mark]
	}
	return false
}

func (r *run) timer(op *model.Op, lean leaning) bool {
	var fires bool
	if op.Kind == model.Gone {
		fires = r.gone(op, lean)
	} else {
		fires = r.guess(lean)
	}
	if fires {
		r.step.Quiet = r.step.Quiet && op.Kind != model.Timeout
		r.tell(Event{Kind: Fires, Pos: op.Pos, Text: op.Text, Op: op, Holds: true})
	}
	return fires
}

var arithmetic = map[string]func(a, b int64) (int64, error){
	"+": runtime.Add[int64], "-": runtime.Sub[int64], "*": runtime.Mul[int64], "/": runtime.Div[int64], "mod": runtime.Mod[int64],
}

func (r *run) compute(op *model.Op) *value {
	a, b := r.eval(op.Args[0]), r.eval(op.Args[1])
	if a == nil || b == nil || op.Type.Kind != model.IntType {
		return nil
	}
	if a.kind != intValue || b.kind != intValue {
		r.fail(op.Pos, op.Text+" is not given numbers")
		return nil
	}
	n, err := arithmetic[op.Name](a.number, b.number)
	if err != nil {
		r.fail(op.Pos, err.Error())
	}
	if bound := int64(r.Counter); n < -bound || n > bound {
		return nil
	}
	return integer(n)
}

// find looks for an item in a list, and returns the list without it.
func (r *run) find(op *model.Op, lean leaning) (rest *value, found bool) {
	item, in := r.eval(op.Args[0]), r.eval(op.Args[1])
	if in == nil {
		return nil, r.test(op, unsure, lean)
	}
	var places []int
	sure := false
	for i, candidate := range in.items {
		switch v := equal(item, candidate); {
		case v == yes && in.kind == bagValue:
			places, sure = []int{i}, true
		case v != no:
			places, sure = append(places, i), v == yes
		}
		if sure {
			break
		}
	}
	switch {
	case !sure && in.kind == openListValue:
		return nil, r.test(op, unsure, lean)
	case len(places) == 0, !sure && !r.test(op, unsure, lean):
		return nil, false
	}
	i := places[r.chooseAmong(len(places), func(way int) int { return in.items[places[way]].member() })]
	r.refine(op.Args[0], in.items[i])
	return list(in.kind, slices.Delete(slices.Clone(in.items), i, i+1)), true
}

func (r *run) stackOp(op *model.Op) bool {
	switch op.Kind {
	case model.Unwind:
		r.stack = slices.DeleteFunc(slices.Clone(r.stack), func(f frame) bool { return f.Stack == op.Stack })
	case model.Push:
		if len(r.stack) >= r.Depth {
			r.halted, r.moves.TooDeep = true, true
		}
		saved := r.evalAll(op.Args)
		for i, slot := range op.Frame.Saved {
			if !r.relevant.all && !r.relevant.vars[slot] {
				saved[i] = nil
			}
		}
		r.stack = append(slices.Clip(r.stack), frame{op.Frame, saved})
	case model.Pop:
		for i, top := range slices.Backward(r.stack) { // all of a machine's stacks lie in one list
			if top.Stack != op.Frame.Stack {
				continue
			}
			if top.Frame == op.Frame {
				r.matchAll(top.saved, op.Results)
				r.stack = slices.Delete(slices.Clone(r.stack), i, i+1)
			}
			return top.Frame == op.Frame
		}
		return false
	}
	return true
}
