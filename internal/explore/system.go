// Package explore runs the machine model of a protocol with no handlers: it lists
// every step that an agent could take, whatever its handler answers and however
// long a message takes.
//
// Ids, atoms, strings, small integers and the shape of lists and compounds are
// known. Everything else, and anything that outgrows the bounds, is unknown. A test
// on unknown data may go either way where false leads somewhere, and is assumed
// true where it does not.
package explore

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/internal/model"
)

// Options say how large a system is.
type Options struct {
	// Family is the number of agents in each family, within what its declaration allows.
	// With 0 it is the family's Min, and at least 2.
	Family int
	// Mailbox is how many unread messages from one sender make that sender wait.
	Mailbox int
	// AllValues keeps also the values that no test and no address depends on.
	AllValues bool
}

// MaxFamily is the most agents that a family is given.
const MaxFamily = 64

// An Agent is one member of the cast.
type Agent struct {
	Name string
	Role *model.Role
	// Anonymous is set for a member of a family that the spec does not name. Such members differ only by their state.
	Anonymous bool

	id      *value
	role    int      // the number of Role
	machine *machine // nil if nobody plays the role
}

// A System is a protocol with a cast.
type System struct {
	Protocol *model.Protocol
	Agents   []Agent
	Options  Options
	// Counter is the largest integer that arithmetic keeps, and the longest list. Depth is the deepest recursion.
	Counter, Depth int

	named    map[string]*value
	messages map[*model.Message]int
	roles    map[*model.Role]int
	relevant relevance
	watched  []watch
	// unordered is set if the protocol picks ids out of lists by select, so that
	// their order is of little account, and lists of a family are kept without one.
	unordered bool
}

// NewSystem casts a protocol.
func NewSystem(p *model.Protocol, options Options) *System {
	s := &System{
		Protocol: p, Options: options,
		named: map[string]*value{}, messages: map[*model.Message]int{}, roles: map[*model.Role]int{},
	}
	// Number 0 stands for a message whose shape is unknown, and for any role.
	for i, m := range p.Messages {
		s.messages[m] = i + 1
	}
	for i, role := range p.Roles {
		s.roles[role] = i + 1
	}
	s.relevant = findRelevant(p, options.AllValues)
	s.watched = findWatched(p)
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			s.unordered = s.unordered || model.HasOp(b.Ops(), model.OfKind(model.Select))
		}
	}
	largest := 1
	for _, role := range p.Cast() {
		largest = max(largest, s.cast(role))
	}
	literal := largestSmallLiteral(p)
	s.Counter, s.Depth = max(3, largest+1, literal), max(6, largest+1, min(literal+1, 32))
	return s
}

// cast adds the agents of a role, and returns how many there are.
func (s *System) cast(role *model.Role) int {
	n := 1
	if role.Family {
		n = max(role.Min, cmp.Or(s.Options.Family, 2))
		n = max(min(n, cmp.Or(role.Max, n), MaxFamily), len(role.Named))
	}
	var m *machine
	if role.Machine != nil {
		m = newMachine(s, role.Machine)
	}
	for i := range n {
		a := Agent{Name: role.Name, Role: role, role: s.roles[role], machine: m}
		a.id = &value{kind: agentValue, number: int64(len(s.Agents)), inFamily: role.Family}
		switch {
		case i < len(role.Named):
			a.Name, s.named[role.Named[i]] = role.Named[i], a.id
		case role.Family:
			a.Name, a.Anonymous = role.Name+strconv.Itoa(i+1), true
		}
		for slices.ContainsFunc(s.Agents, func(other Agent) bool { return other.Name == a.Name }) {
			a.Name += "'"
		}
		s.Agents = append(s.Agents, a)
	}
	return n
}

// largestSmallLiteral returns the largest integer or length of list that the spec writes and that is worth counting to.
func largestSmallLiteral(p *model.Protocol) int {
	const small = 100
	largest := 0
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			b.WalkExprs(func(e *model.Expr) {
				if e.Kind == model.IntLit && -small <= e.Int && e.Int <= small {
					largest = max(largest, int(e.Int), int(-e.Int))
				} else if e.Kind == model.List {
					largest = max(largest, len(e.Args))
				}
			})
		}
	}
	return largest
}

// Names returns the name of each agent.
func (s *System) Names() []string {
	names := make([]string, len(s.Agents))
	for i, a := range s.Agents {
		names[i] = a.Name
	}
	return names
}
