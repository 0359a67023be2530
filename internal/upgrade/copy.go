package upgrade

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A copier adds one version of a machine to a mixed one, with the mixture's roles and messages in place of its own.
type copier struct {
	*mixer
	mixed   *model.Machine
	version int
	// offset is added to the numbers of its slots, so that they differ from those of the other versions.
	offset int
	vars   map[*model.Var]*model.Var
	states map[*model.State]*model.State
	stacks map[*model.Stack]*model.Stack
	// calls gives each call the name that it has in the newest version, so that an upgrade need not rename it.
	calls    map[model.Call]string
	literals map[*model.Expr]string
}

func newCopier(x *mixer, mixed *model.Machine, version int) *copier {
	c := &copier{
		mixer: x, mixed: mixed, version: version,
		vars: map[*model.Var]*model.Var{}, states: map[*model.State]*model.State{}, stacks: map[*model.Stack]*model.Stack{},
		calls: map[model.Call]string{}, literals: map[*model.Expr]string{},
	}
	for _, slot := range mixed.Slots {
		c.offset = max(c.offset, slot.Number+1)
	}
	return c
}

// addMachine puts the states of m before those of the later versions. The takeover and the copier of the next version are nil for the newest.
func (c *copier) addMachine(m *model.Machine, t *model.Takeover, next *copier) {
	for _, slot := range m.Slots {
		copied := *slot
		copied.Number += c.offset
		c.vars[slot] = &copied
		c.mixed.Slots = append(c.mixed.Slots, &copied)
	}
	for _, stack := range m.Stacks {
		if t != nil && t.Stacks[stack] != nil {
			c.stacks[stack] = next.stacks[t.Stacks[stack]] // so that a frame of one version can be taken off by the next
		} else {
			c.addStack(stack)
		}
	}
	if t != nil {
		c.renameCalls(t, next)
	}
	for _, s := range m.States {
		c.states[s] = new(model.State)
	}
	for _, s := range m.States {
		c.fill(c.states[s], s)
		if t == nil {
			continue
		}
		counterpart := t.Counterparts[s]
		c.states[s].Upgrade = &model.Counterpart{State: next.states[counterpart.State], Values: mapped(counterpart.Values, func(v model.Store) model.Store {
			value := c.expr(v.Value)
			if value.IsLiteral() {
				value.Text = next.callName(v.Slot, v.Value.Text)
			}
			return model.Store{Slot: next.vars[v.Slot], Value: value}
		})}
	}
	mixed := c.mixed
	mixed.States = append(mapped(m.States, c.state), mixed.States...)
	mixed.Inputs = mapped(m.Inputs, c.variable)
	mixed.Lanes = max(mixed.Lanes, m.Lanes)
	mixed.Receives = append(mixed.Receives, mapped(m.Receives, c.message)...)
	mixed.Outcomes = append(mixed.Outcomes, m.Outcomes...)
}

func (c *copier) renameCalls(t *model.Takeover, next *copier) {
	successors := map[*model.Var]*model.Var{}
	for _, counterpart := range t.Counterparts {
		for _, v := range counterpart.Values {
			successors[v.Value.Var] = v.Slot
		}
	}
	for call, literal := range t.Old.Calls() {
		c.calls[call] = next.callName(successors[call.Slot], cmp.Or(t.Calls[call], call.Name))
		c.literals[literal] = c.calls[call]
	}
}

// callName returns a text as it is, unless it names a call that a later version has renamed.
func (c *copier) callName(slot *model.Var, text string) string {
	return cmp.Or(c.calls[model.Call{Slot: slot, Name: text}], text)
}

func (c *copier) addStack(stack *model.Stack) {
	copied := &model.Stack{Name: stack.Name}
	for _, frame := range stack.Frames {
		copied.Frames = append(copied.Frames, &model.Frame{Stack: copied, Name: frame.Name, Saved: mapped(frame.Saved, c.variable)})
	}
	c.stacks[stack] = copied
	c.mixed.Stacks = append(c.mixed.Stacks, copied)
}

func (c *copier) fill(copied, s *model.State) {
	*copied = model.State{
		Name: s.Name, Pos: s.Pos, Text: s.Text, Lane: s.Lane, After: s.After, Waits: s.Waits, Opening: s.Opening, Idle: s.Idle,
		Tries: mapped(s.Tries, c.branch), Moves: mapped(s.Moves, c.branch), Version: c.version,
	}
	copied.Live.Lsh(&s.Live, uint(c.offset))
}

func (c *copier) state(s *model.State) *model.State { return c.states[s] }

// variable returns the copy of a slot. A local needs none.
func (c *copier) variable(v *model.Var) *model.Var {
	if copied := c.vars[v]; copied != nil {
		return copied
	}
	return v
}

func (c *copier) branch(b *model.Branch) *model.Branch {
	copied := *b
	copied.Guard = mapped(b.Guard, c.op)
	copied.Body = mapped(b.Body, c.op)
	if r := b.Receive; r != nil {
		copied.Receive = &model.Receive{Route: *c.route(&r.Route), From: c.expr(r.From), Args: mapped(r.Args, c.expr), Constraint: mapped(r.Constraint, c.op), Filters: r.Filters}
	}
	copied.Exit = model.Exit{
		Stores: mapped(b.Exit.Stores, func(s model.Store) model.Store { return model.Store{Slot: c.variable(s.Slot), Value: c.expr(s.Value)} }),
		Forks:  mapped(b.Exit.Forks, func(f model.Fork) model.Fork { return model.Fork{Parent: f.Parent, Starts: mapped(f.Starts, c.state)} }),
		Next:   c.state(b.Exit.Next), Joins: c.state(b.Exit.Joins),
	}
	if f := b.Exit.Finish; f != nil {
		copied.Exit.Finish = &model.Finish{Outcome: c.expr(f.Outcome), Values: mapped(f.Values, c.expr), Bound: mapped(f.Bound, c.expr)}
	}
	return &copied
}

func (c *copier) route(r *model.Route) *model.Route {
	if r == nil {
		return nil
	}
	return &model.Route{Message: c.message(r.Message), Peer: c.role(r.Peer), Clause: c.role(r.Clause)}
}

func (c *copier) op(op *model.Op) *model.Op {
	copied := *op
	copied.To = c.expr(op.To)
	copied.Args = mapped(op.Args, c.expr)
	copied.Results = mapped(op.Results, c.expr)
	copied.Alts = mapped(op.Alts, func(alt []*model.Op) []*model.Op { return mapped(alt, c.op) })
	copied.Role = c.role(op.Role)
	copied.Route = c.route(op.Route)
	copied.Stack = c.stacks[op.Stack]
	if frame := op.Frame; frame != nil {
		copied.Frame = c.stacks[frame.Stack].Frames[slices.Index(frame.Stack.Frames, frame)]
	}
	return &copied
}

func (c *copier) expr(e *model.Expr) *model.Expr {
	if e == nil {
		return nil
	}
	copied := *e
	copied.Var = c.variable(e.Var)
	copied.Text = cmp.Or(c.literals[e], e.Text)
	copied.Args = mapped(e.Args, c.expr)
	copied.Tail = c.expr(e.Tail)
	return &copied
}
