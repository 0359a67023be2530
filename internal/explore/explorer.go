// Package explore runs the machine model of a protocol with no handlers: it lists
// every step that an agent could take, whatever its handler answers and however
// long a message takes.
//
// What the spec writes out or computes is known. A role's inputs and a handler's
// outputs are unknown, but each keeps its identity as it is passed on. The first
// test of an unknown value goes each way that it can, and the world then holds the
// answer as a fact, with which every later test agrees.
package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// An Amendment holds directives that the spec does not have, so that their effect can be tried.
type Amendment struct {
	Late, Stale []*model.Message
	Idle        []*model.Role
}

// An Explorer is a protocol with what can be known of it before it is cast.
type Explorer struct {
	Protocol *model.Protocol

	amendment Amendment
	messages  map[*model.Message]int
	roles     map[*model.Role]int
	relevant  relevance
	tested    relevance // where an unknown value may yet be tested itself
	classes   *classes
	escapes   map[*model.Branch]bool
	watched   []watch
	machines  map[*model.Machine]*machine
	// unordered is set if the protocol picks ids out of lists by select, so that
	// their order is of little account, and lists of a family are kept without one.
	unordered bool
}

// New returns an explorer that forgets the values on which nothing depends.
func New(p *model.Protocol, amendment Amendment) *Explorer { return newExplorer(p, amendment, false) }

// NewKeepingAll returns an explorer that keeps all known values and all outcomes, for showing them.
func NewKeepingAll(p *model.Protocol) *Explorer { return newExplorer(p, Amendment{}, true) }

func newExplorer(p *model.Protocol, amendment Amendment, keepAll bool) *Explorer {
	x := &Explorer{
		Protocol: p, amendment: amendment,
		messages: map[*model.Message]int{}, roles: map[*model.Role]int{}, machines: map[*model.Machine]*machine{},
	}
	// Number 0 stands for a message whose shape is unknown, and for any role.
	for i, m := range p.Messages {
		x.messages[m] = i + 1
	}
	for i, role := range p.Roles {
		x.roles[role] = i + 1
	}
	x.relevant = findRelevant(p, keepAll, false)
	x.tested = findRelevant(p, false, true)
	x.classes = findClasses(p, x.relevant)
	x.escapes = findEscapes(p)
	x.watched = x.findWatched()
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			x.unordered = x.unordered || model.HasOp(b.Ops(), model.OfKind(model.Select))
		}
	}
	for _, m := range p.Machines {
		x.machines[m] = newMachine(x, m)
	}
	return x
}

// IsLate reports whether a message may be left unread. It is false for nil.
func (x *Explorer) IsLate(m *model.Message) bool {
	return m != nil && m.Late || slices.Contains(x.amendment.Late, m) || x.isStale(m)
}

func (x *Explorer) isStale(m *model.Message) bool {
	return m != nil && m.Stale || slices.Contains(x.amendment.Stale, m)
}

// isStaleIn is isStale for the version to which a state belongs.
func (x *Explorer) isStaleIn(s *model.State, m *model.Message) bool {
	return x.isStale(m) || x.Protocol.Versions != nil && x.Protocol.Versions[s.Version].Stale[m]
}

// OrdersIDs reports whether the protocol asks which of two ids is the greater.
func (x *Explorer) OrdersIDs() bool {
	return slices.ContainsFunc(x.classes.all, func(c *class) bool { return c.ordered && c.holdsIDs })
}

// Ranks reports whether the protocol can tell the members of a family apart by their place in the cast, or by their ids.
func (x *Explorer) Ranks(role *model.Role) bool {
	return slices.ContainsFunc(x.Protocol.Machines, func(m *model.Machine) bool {
		return x.machines[m].states[m.States[0]].ranks.Bit(x.roles[role]) == 1
	})
}
