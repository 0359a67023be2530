package takeover

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A path is branches that are taken one after another. Where an edit has put a
// choice into the middle of an old branch, the new machine needs several to do the same.
type path []*model.Branch

func (p path) last() *model.Branch { return p[len(p)-1] }

// A value is an expression as the branch number at of a path reads it. If at is the path's length, it is read after the path.
type value struct {
	*model.Expr
	at int
}

// resolve follows a slot back through the stores of a path, to what it holds or to the slot that held that before the path.
func (p path) resolve(v value) value {
	for v.Expr != nil && isSlot(v.Expr) && v.at > 0 {
		v.at--
		stores := p[v.at].Exit.Stores
		if i := slices.IndexFunc(stores, func(s model.Store) bool { return s.Slot == v.Var }); i >= 0 {
			v.Expr = stores[i].Value
		}
	}
	return v
}

func isSlot(e *model.Expr) bool { return e.Kind == model.Use && e.Var.Slot }

// An action is an op or, if it has none, the receive of its branch.
type action struct {
	op *model.Op
	at int
}

func (p path) actions() (actions []action) {
	for at, b := range p {
		for i, op := range b.Ops() {
			if i == len(b.Guard) && b.Receive != nil {
				actions = append(actions, action{nil, at})
			}
			actions = append(actions, action{op, at})
		}
		if b.Receive != nil && len(b.Receive.Constraint)+len(b.Body) == 0 {
			actions = append(actions, action{nil, at})
		}
	}
	return actions
}

// A need says that a slot of the new machine must hold a certain value: that of a slot of the old one, or a constant.
type need struct {
	slot  *model.Var
	value *model.Expr
}

func sameSource(a, b *model.Expr) bool { return a.Var == b.Var && (a.Var != nil || a.Same(b)) }

// A comparison finds out whether an old branch and a new path do the same.
type comparison struct {
	*matcher
	old, next path
	// locals gives the old local that each new one equals.
	locals map[*model.Var]*model.Var
	// needs says what must hold before the two, for them to be the same.
	needs []need
	// These count the lengths of time, and the bounds of tests, that differ. Neither changes what a branch means.
	otherTimes, otherBounds int
}

// compare returns nil unless the first n actions of both are the same.
func (m *matcher) compare(old *model.Branch, next path, n int) *comparison {
	c := &comparison{matcher: m, old: path{old}, next: next, locals: map[*model.Var]*model.Var{}}
	a, b := c.old.actions(), next.actions()
	if min(len(a), len(b)) < n || !slices.EqualFunc(a[:n], b[:n], c.sameAction) {
		return nil
	}
	return c
}

// compareWhole returns nil unless all actions of both are the same.
func (m *matcher) compareWhole(old *model.Branch, next path) *comparison {
	return m.compare(old, next, max(len(path{old}.actions()), len(next.actions())))
}

func (c *comparison) sameAction(a, b action) bool {
	if a.op != nil && b.op != nil {
		return c.sameOp(a.op, b.op, b.at)
	}
	old, next := c.old[0].Receive, c.next[b.at].Receive
	return a.op == b.op && sameRoute(&old.Route, &next.Route) && c.same(old.From, next.From, b.at) && c.sameAll(old.Args, next.Args, b.at)
}

func sameRoute(a, b *model.Route) bool {
	if a == nil || b == nil {
		return a == b
	}
	sameMessage := a.Message == b.Message || a.Message != nil && b.Message != nil && a.Message.String() == b.Message.String()
	return sameMessage && a.Peer.String() == b.Peer.String() && a.Clause.String() == b.Clause.String()
}

func (c *comparison) sameOp(a, b *model.Op, at int) bool {
	sameAlternative := func(x, y []*model.Op) bool {
		return slices.EqualFunc(x, y, func(a, b *model.Op) bool { return c.sameOp(a, b, at) })
	}
	switch {
	case a.Kind != b.Kind || a.Name != b.Name || a.Role.String() != b.Role.String() || !sameRoute(a.Route, b.Route):
		return false
	case a.Kind == model.Ask && (a.Constraint.Name != b.Constraint.Name || a.Constraint.Mode != b.Constraint.Mode):
		return false
	case a.Frame != nil && (c.Stacks[a.Frame.Stack] != b.Frame.Stack || a.Frame.Name != b.Frame.Name):
		return false
	case a.Kind == model.Unwind && c.Stacks[a.Stack] != b.Stack:
		return false
	case a.Kind == model.Compare && a.Name != "!=":
		return c.sameBound(a.Args[0], b.Args[0], at) && c.sameBound(a.Args[1], b.Args[1], at)
	case a.Kind == model.Timeout && a.Args[0].IsLiteral() && b.Args[0].IsLiteral():
		return c.sameTime(a.Args[0], b.Args[0])
	}
	return c.same(a.To, b.To, at) && c.sameAll(a.Args, b.Args, at) && slices.EqualFunc(a.Alts, b.Alts, sameAlternative) && c.sameAll(a.Results, b.Results, at)
}

// sameBound compares one side of a test of size, where any two numbers will do.
func (c *comparison) sameBound(a, b *model.Expr, at int) bool {
	if a.Kind != b.Kind || a.Kind != model.IntLit && a.Kind != model.FloatLit {
		return c.same(a, b, at)
	}
	if !a.Same(b) {
		c.otherBounds++
	}
	return true
}

func (c *comparison) sameTime(a, b *model.Expr) bool {
	if a.Int != b.Int || a.Float != b.Float {
		c.otherTimes++
	}
	return true
}

func (c *comparison) sameAll(a, b []*model.Expr, at int) bool {
	return slices.EqualFunc(a, b, func(a, b *model.Expr) bool { return c.same(a, b, at) })
}

// same compares two values or two patterns, and pairs the locals that they bind.
func (c *comparison) same(a, b *model.Expr, at int) bool {
	next := c.next.resolve(value{b, at})
	b = next.Expr
	if name, isCall := c.callNames[a]; isCall {
		a = &model.Expr{Kind: a.Kind, Type: a.Type, Text: name}
	}
	switch {
	case a == nil || b == nil:
		return a == b
	case a.Kind == model.Ignore || b.Kind == model.Ignore:
		return takesAnything(a) && takesAnything(b)
	case isSlot(b) && (isSlot(a) && a.Var.Type.Equal(b.Var.Type) || isConstant(a)):
		c.needs = append(c.needs, need{b.Var, a})
		return true
	case a.Kind != b.Kind || a.Type.Kind != b.Type.Kind:
		return false
	case a.Kind == model.Bind:
		return c.pairLocals(a.Var, b.Var)
	case a.Kind == model.Use && slices.Contains(c.old[0].Params, a.Var) && c.isParam(b.Var): // nothing binds these
		return c.pairLocals(a.Var, b.Var)
	case a.Kind == model.Use:
		return c.locals[b.Var] == a.Var
	case a.IsLiteral() && a.Type.Kind == model.DurationType:
		return c.sameTime(a, b)
	case a.IsLiteral():
		return a.Text == b.Text && a.Int == b.Int && a.Float == b.Float
	}
	return a.Text == b.Text && c.sameAll(a.Args, b.Args, next.at) && c.same(a.Tail, b.Tail, next.at)
}

func takesAnything(pattern *model.Expr) bool {
	return pattern.Kind == model.Ignore || pattern.Kind == model.Bind
}

func (c *comparison) isParam(v *model.Var) bool {
	return slices.ContainsFunc(c.next, func(b *model.Branch) bool { return slices.Contains(b.Params, v) })
}

// pairLocals reports whether two locals can be each other's. Either is nil if nothing reads it.
func (c *comparison) pairLocals(old, next *model.Var) bool {
	if old == nil || next == nil {
		return true
	}
	if c.locals[next] == nil {
		c.locals[next] = old
	}
	return c.locals[next] == old
}

// needsBefore returns what must hold before the two branches for n to hold after them, and whether anything can make it so.
func (c *comparison) needsBefore(n need) ([]need, bool) {
	trial := *c
	trial.needs = nil
	if n.value.Var != nil && !isKept(c.old[0], n.value.Var) {
		return nil, false
	}
	ok := trial.same(c.old.resolve(value{n.value, 1}).Expr, model.Read(n.slot), len(c.next))
	return trial.needs, ok
}

func isKept(after *model.Branch, slot *model.Var) bool { return after.Kept.Bit(slot.Number) == 1 }

func isKeptIn(s *model.State, slot *model.Var) bool { return s.Kept.Bit(slot.Number) == 1 }

// sameExits reports whether both start and end the same lanes, so that their targets can be paired in order.
func (c *comparison) sameExits() bool {
	a, b := c.old[0].Exit.Targets(), c.next.last().Exit.Targets()
	sameLane := func(s, t *model.State) bool { return s.Lane == t.Lane }
	return slices.EqualFunc(a, b, sameLane) && (c.old[0].Exit.Joins == nil) == (c.next.last().Exit.Joins == nil)
}
