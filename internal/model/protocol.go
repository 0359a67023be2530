// Package model describes a protocol as state machines.
//
// The rules of the language (which branch is open, when a choice is committed,
// how a role call returns) are applied before a model is made. What is left is
// small enough that each reader of the model only has to carry out its parts in
// the order that [State] and [Branch] document.
package model

import (
	"iter"
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/internal/diag"
)

// A Protocol is one spec, ready to be checked, drawn or turned into Go.
type Protocol struct {
	Name  string
	Token string // its name among FIPA agents
	Doc   []string
	// Fingerprint is a hash of the clauses, declarations and types. Stored machines depend on it,
	// so it must never depend on anything that lccgen itself chooses.
	Fingerprint string
	Roles       []*Role    // the roles of the cast, then the aliases, then the outside roles
	Messages    []*Message // sorted by name and arity
	Machines    []*Machine // one per entry role, in source order
	Shared      []*Type    // types whose values a receiver need not copy
	Nevers      []*Never
	Follows     []*Predecessor
	// Variables holds the variables of every clause, each at its first place there, for an editor to show their types.
	Variables []*Var
	// Versions is set, oldest first, only in a mixture.
	Versions []*Version
}

// A Role is a name that the cast fills or that an address uses.
// Where a *Role may be nil, nil stands for a(_, ...): any role.
type Role struct {
	Name  string
	Arity int
	Pos   diag.Pos
	Doc   []string
	// Source holds the lines of an entry role's clauses, and then of its helpers'.
	Source []string

	Kind     string // as its declaration has it, if it has one
	Min, Max int    // how many agents play it; Max 0 is no upper bound
	Family   bool   // it may have more than one agent
	// MayIdle is set if an idle directive says that a conversation may end while the role waits at its opening.
	MayIdle bool
	// Outside is set if the role is played by calls and not by a machine. It only sends, and is not in the cast.
	Outside bool
	Named   []string // ids that the spec writes out
	Machine *Machine // nil for an alias, for an outside role, and for a role that is addressed but never defined

	// An alias has no agents of its own. Agents of Always answer to it anywhere,
	// and agents of Within only inside a clause of that name.
	Always, Within []*Role
}

// IsAlias reports whether the role is played by agents that are cast as other roles.
func (r *Role) IsAlias() bool { return len(r.Always)+len(r.Within) > 0 }

// PlayedBy reports whether an agent cast as cast can ever answer to r.
func (r *Role) PlayedBy(cast *Role) bool {
	return r == nil || r == cast || slices.Contains(r.Always, cast) || slices.Contains(r.Within, cast)
}

// Names reports whether r names an agent cast as cast that is in the given clause,
// which is nil unless some address names that clause.
func (r *Role) Names(cast, clause *Role) bool {
	return r.PlayedBy(cast) && (r == nil || r == clause || !slices.Contains(r.Within, cast))
}

// String returns the role's name as an address spells it.
func (r *Role) String() string {
	if r == nil {
		return "_"
	}
	return r.Name
}

// Cast returns the roles that agents are cast in.
func (p *Protocol) Cast() []*Role {
	return slices.DeleteFunc(slices.Clone(p.Roles), func(r *Role) bool { return r.IsAlias() || r.Outside })
}

// Sends yields every send with the machine that makes it.
func (p *Protocol) Sends() iter.Seq2[*Machine, *Op] {
	return func(yield func(*Machine, *Op) bool) {
		for _, m := range p.Machines {
			for _, b := range m.Branches() {
				for _, op := range b.Body {
					if op.Kind == Send && !yield(m, op) {
						return
					}
				}
			}
		}
	}
}

// Mail returns the messages that an agent cast as role receives or may be sent. Its code can read at least these.
func (p *Protocol) Mail(role *Role) []*Message {
	reaches := map[*Message]bool{}
	for _, op := range p.Sends() {
		reaches[op.Route.Message] = reaches[op.Route.Message] || op.Route.Peer.PlayedBy(role)
	}
	return slices.DeleteFunc(slices.Clone(p.Messages), func(m *Message) bool {
		return !reaches[m] && !reaches[nil] && (role.Machine == nil || !slices.Contains(role.Machine.Receives, m))
	})
}

// A Message is a name and an arity that is sent, received or declared.
type Message struct {
	Name   string // empty for the one message that carries any term that is no other message
	Pos    diag.Pos
	Fields []*Field
	// Declared is set if a directive names the fields.
	Declared bool
	Act      string   // the performative, with hyphens
	Is       []string // its superclasses, nearest first
	Late     bool     // it may be left unread
	// Stale is set if it is late, and is discarded at a receive of its name and sender that does not match it.
	Stale bool
}

// IsUnlisted reports whether m is the message that carries a term of any other shape.
func (m *Message) IsUnlisted() bool { return m.Name == "" }

// String returns name/arity.
func (m *Message) String() string {
	if m.IsUnlisted() {
		return "_"
	}
	return m.Name + "/" + strconv.Itoa(len(m.Fields))
}

// A Field is one argument of a message or of a constraint.
type Field struct {
	Name string // empty when the spec never names it
	Type *Type
}

// A Constraint is a goal that the handler answers, in one pattern of directions.
type Constraint struct {
	Name    string
	Pos     diag.Pos
	Mode    string // per argument, i for an input and o for an output
	In, Out []*Field
}
