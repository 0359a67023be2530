package model

import (
	"iter"
	"math/big"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
)

// A Machine plays one entry role and every helper that it can reach.
type Machine struct {
	Role     *Role
	Inputs   []*Var // slots that hold the role's arguments at the start; all others start at zero
	Outputs  []*Output
	Slots    []*Var
	Stacks   []*Stack
	States   []*State // States[0] is the start
	Lanes    int      // 1, unless the role uses par
	Methods  []*Method
	Receives []*Message // all that a receive can match
	Outcomes []string   // the ways to end, as words joined by _
	// Outcome is the slot that holds one of Outcomes as an atom, or nil if none is needed.
	// Its zero value stands for OutcomeDone.
	Outcome *Var
	Layout  Layout
}

// An Alternative is one branch of a choice, as the spec has it.
type Alternative struct {
	Pos  diag.Pos
	Text string
	// BareCall is set if it is only a role call, with no guard.
	BareCall bool
}

// StateEnded is the name that no state has, since it stands for the end.
const StateEnded = "ended"

// Outcomes that no branch names.
const (
	OutcomeDone = "done"
	OutcomeIdle = "idle"
)

// An Output is a value that an entry role hands back.
type Output struct {
	Name     string
	Type     *Type
	Optional bool // only some endings bind it
}

// A Method is a constraint as one machine uses it.
type Method struct {
	Constraint *Constraint
	Uses       []*Op // one for each place in the spec
	// MayRefuse is set when false leads somewhere. Otherwise the handler cannot answer false.
	MayRefuse bool
}

// A Stack holds the calls of a group of roles that call each other other than last.
type Stack struct {
	Name   string
	Frames []*Frame
}

// A Frame is what one recursive call keeps until it returns.
type Frame struct {
	Stack *Stack
	Name  string
	Saved []*Var // slots, for their names and types
}

// A State is a place at which a machine can rest. Running it means:
//
//  1. Take the first of Tries whose Guard is true. The branches with a Receive are tried
//     together, at the place of the first: all their guards are run; then the oldest queued
//     message that a receive with a true guard matches is taken, and goes to the first such
//     receive whose Constraint is true. If there is none, the role fails.
//  2. Else, if there are Moves, the handler picks one, or waits if Waits is set.
//  3. Else wait, if Waits is set, and run the state again when something has happened.
//  4. Else the role fails.
type State struct {
	Name string // words joined by _, unique in the machine
	Pos  diag.Pos
	Text string   // the LCC that it runs
	Doc  []string // the author's comment, at the start of a clause
	Lane int
	// After is set if the state follows Text rather than runs it. A lane rests in such a state during a par.
	After bool
	// Sides holds, if Text is a par, the first step of each of its sides.
	Sides []string
	// Returning is set if the state finds out to which call a helper returns.
	Returning bool

	Tries []*Branch
	Moves []*Branch
	Known []Known // what a decision shows to the handler
	Waits bool    // the state has a receive or a timer
	// Opening is set if the state waits at receives, and each of them opens the entry role.
	Opening bool
	Idle    Idleness

	Live big.Int // a set of slot numbers
	// Kept is the part of Live that generated code keeps in this state, and that a snapshot therefore holds.
	Kept big.Int
	Code Code

	// In a mixture, Version is an index into its versions, and Upgrade leads to the next of them, if there is one.
	Version int
	Upgrade *Counterpart
}

// An Idleness says when a conversation may end while an agent waits in a state. In a par, it may not once a side has ended.
type Idleness int

// The kinds of idleness.
const (
	NeverIdle   Idleness = iota
	IdleAtFirst          // until the agent has sent or received
	AlwaysIdle
)

// IsLive reports whether the value that a slot has in s may still be read.
func (s *State) IsLive(slot *Var) bool { return s.Live.Bit(slot.Number) == 1 }

// Known is a variable that is bound at a decision.
type Known struct {
	Name  string
	Value *Expr
}

// A Branch is one way out of a state.
type Branch struct {
	Name  string // words joined by _; unique in its state
	Pos   diag.Pos
	Text  string // the step that commits it, of which a choice or a par is abridged
	Quote string // Text, or for a choice or a par a description that is not abridged

	Guard   []*Op    // when one is false, the branch is not taken
	Receive *Receive // may be nil
	Params  []*Var   // of a move: the locals that the handler supplies
	Body    []*Op    // when one is false, the role fails
	Exit    Exit
	// Kept is the set of slots that generated code keeps once it has been taken. At the
	// call of a helper it leaves out those that only the helper's other callers need.
	Kept *big.Int

	// Alternatives holds the branches of the spec that taking this one takes, outermost first.
	Alternatives []*Alternative
}

// A Receive takes a message from the mailbox.
type Receive struct {
	Route
	From       *Expr   // a pattern for the sender's id
	Args       []*Expr // patterns
	Constraint []*Op
	// Filters is set if a later receive may take the message when the constraint is false.
	Filters bool
}

// An Exit ends a branch. All its values are read before any is stored.
type Exit struct {
	Stores []Store
	// Ordered is, in [Code], the number of Stores at the start that are made one after another.
	// The others read each other's fields, and are made at once.
	Ordered int
	// Next is the running lane's next state. With Forks, the lane rests there until they have joined.
	Next  *State
	Forks []Fork // outermost first
	// Joins is set when the running lane ends. It is the state at which the parent lane rests.
	Joins  *State
	Finish *Finish // set when the role ends
}

// A Store gives a slot a value.
type Store struct {
	Slot   *Var
	Value  *Expr
	Change Change
}

// A Fork suspends the lane Parent and starts the lane of each of Starts.
type Fork struct {
	Parent int
	Starts []*State
}

// A Finish is the end of the role.
type Finish struct {
	Outcome *Expr   // an atom, or the machine's Outcome slot
	Values  []*Expr // one for each output
	Bound   []*Expr // for each optional output a bool, for the others nil
}

// Branches returns the tries and then the moves of s.
func (s *State) Branches() []*Branch { return slices.Concat(s.Tries, s.Moves) }

// Retries reports whether waking s may help when no message has come and no timer has fired.
func (s *State) Retries() bool {
	return len(s.Moves) > 0 || s.GuardsHave(OfKind(Ask)) || s.GuardsHave(OfKind(Now))
}

// OnlyReceives reports whether every way out of s takes a message.
func (s *State) OnlyReceives() bool {
	return len(s.Moves) == 0 && !slices.ContainsFunc(s.Tries, func(b *Branch) bool { return b.Receive == nil })
}

// HasTimer reports whether s waits for a time or for the end of a peer.
func (s *State) HasTimer() bool { return s.GuardsHave((*Op).IsTimer) }

// HasTimeout reports whether s must know when it was entered.
func (s *State) HasTimeout() bool {
	return slices.ContainsFunc(s.Branches(), func(b *Branch) bool { return HasOp(b.Ops(), OfKind(Timeout)) })
}

// GuardsHave reports whether an op in a guard of s passes test.
func (s *State) GuardsHave(test func(*Op) bool) bool {
	return slices.ContainsFunc(s.Tries, func(b *Branch) bool { return HasOp(b.Guard, test) })
}

// GuardLeadsOn reports whether the role goes on when the guard of branch number i is false.
func (s *State) GuardLeadsOn(i int) bool { return s.Waits || i+1 < len(s.Tries)+len(s.Moves) }

// WalkExprs calls visit for every part of every value and pattern of b.
func (b *Branch) WalkExprs(visit func(*Expr)) {
	WalkOps(b.Ops(), func(op *Op) { op.WalkExprs(visit) })
	var roots []*Expr
	if r := b.Receive; r != nil {
		roots = append([]*Expr{r.From}, r.Args...)
	}
	for _, store := range b.Exit.Stores {
		roots = append(roots, store.Value)
	}
	if f := b.Exit.Finish; f != nil {
		roots = slices.Concat(roots, []*Expr{f.Outcome}, f.Values, f.Bound)
	}
	for _, e := range roots {
		e.Walk(visit)
	}
}

// Ops returns the guard, the receive's constraint and the body of b.
func (b *Branch) Ops() []*Op {
	if b.Receive == nil {
		return slices.Concat(b.Guard, b.Body)
	}
	return slices.Concat(b.Guard, b.Receive.Constraint, b.Body)
}

// Discards reports whether r is for a stale message and may fail to match one that has its name and sender.
func (r *Receive) Discards() bool {
	return r.Message != nil && r.Message.Stale && r.Tests()
}

// Tests reports whether the patterns of r, which names its message, may fail to match one of that name.
func (r *Receive) Tests() bool {
	for i, arg := range r.Args {
		if !arg.Accepts(r.Message.Fields[i].Type) {
			return true
		}
	}
	return false
}

// Overlaps reports whether one message might match both receives.
func (r *Receive) Overlaps(other *Receive) bool {
	if r.FromOutside() != other.FromOutside() {
		return false
	}
	if r.Message == nil || other.Message == nil {
		return true
	}
	if r.Message != other.Message {
		return false
	}
	if r.Peer != nil && other.Peer != nil && r.Peer != other.Peer && !r.Peer.IsAlias() && !other.Peer.IsAlias() {
		return false
	}
	return !differ(r.From, other.From) && !Exclusive(r.Args, other.Args)
}

// differ reports whether no value can match both patterns.
func differ(a, b *Expr) bool {
	switch {
	case a.Kind == Compound && b.Kind == Compound:
		return a.Text != b.Text || len(a.Args) != len(b.Args) || Exclusive(a.Args, b.Args)
	case a.IsLiteral() && a.Kind == b.Kind:
		return a.Int != b.Int || a.Float != b.Float || a.Text != b.Text && a.Type.Kind != DurationType
	}
	return a.Kind == Compound && b.IsLiteral() || a.IsLiteral() && b.Kind == Compound
}

// Exclusive reports whether no list of values can match both lists of patterns.
func Exclusive(a, b []*Expr) bool {
	for i := range a {
		if differ(a[i], b[i]) {
			return true
		}
	}
	return false
}

// Targets returns the states to which a branch of s can lead.
func (s *State) Targets() []*State {
	var targets []*State
	for _, b := range s.Branches() {
		targets = append(targets, b.Exit.Targets()...)
	}
	return targets
}

// Successors is Targets and, in a mixture, the state to which s can be upgraded.
func (s *State) Successors() []*State {
	if s.Upgrade == nil {
		return s.Targets()
	}
	return append(s.Targets(), s.Upgrade.State)
}

// Targets returns the states to which e can lead.
func (e *Exit) Targets() []*State {
	var states []*State
	for _, fork := range e.Forks {
		states = append(states, fork.Starts...)
	}
	for _, s := range []*State{e.Next, e.Joins} {
		if s != nil {
			states = append(states, s)
		}
	}
	return states
}

// Branches yields every branch of m with its state.
func (m *Machine) Branches() iter.Seq2[*State, *Branch] {
	return func(yield func(*State, *Branch) bool) {
		for _, s := range m.States {
			for _, b := range s.Branches() {
				if !yield(s, b) {
					return
				}
			}
		}
	}
}

// HasEnding reports whether some branch ends the role.
func (m *Machine) HasEnding() bool {
	for _, b := range m.Branches() {
		if b.Exit.Finish != nil {
			return true
		}
	}
	return false
}

// Communicates reports whether b sends or receives.
func (b *Branch) Communicates() bool { return b.Receive != nil || HasOp(b.Body, OfKind(Send)) }

// Eager reports whether the role's machine must exist from the start: it initiates, or a call from outside may come for it.
func (m *Machine) Eager() bool {
	return m.Initiates() || slices.ContainsFunc(m.States, (*State).HearsOutside)
}

// Initiates reports whether the role can act, or must be told of its end, before any agent's message reaches it.
func (m *Machine) Initiates() bool {
	s := m.States[0]
	for range m.States {
		if len(s.Tries) != 1 || s.Waits || len(s.Tries[0].Ops()) > 0 || s.Tries[0].Exit.Next == nil || len(s.Tries[0].Exit.Forks) > 0 {
			break
		}
		s = s.Tries[0].Exit.Next // a state that only calls a helper
	}
	return !s.Opening || !s.OnlyReceives() || s.Retries() || s.HasTimer() || s.HearsOutside()
}

// HasDeadline reports whether the machine may wait for a time that it is given, which may have passed by then.
func (m *Machine) HasDeadline() bool {
	for _, b := range m.Branches() {
		if HasOp(b.Ops(), OfKind(Deadline)) {
			return true
		}
	}
	return false
}

// Hears reports whether the machine may wait for the end of an agent cast as role.
func (m *Machine) Hears(role *Role) bool {
	for _, b := range m.Branches() {
		if b.Receive != nil && b.Receive.Peer.PlayedBy(role) {
			return true
		}
	}
	return m.Watches(role)
}

// Watches reports whether the machine has a gone for an agent cast as role.
func (m *Machine) Watches(role *Role) bool {
	for _, b := range m.Branches() {
		if HasOp(b.Ops(), func(op *Op) bool { return op.Kind == Gone && op.Role.PlayedBy(role) }) {
			return true
		}
	}
	return false
}
