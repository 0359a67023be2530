package machine

import (
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Peer is an agent as generated code knows it: by number, so that no id need be looked up or
// compared. The agents of the cast count from 1, and 0 is nobody. An id that is
// not in the cast gets a negative number, which holds only until its state has run.
type Peer int32

// PeerOf returns the Peer of an agent's number in the [Cast].
func PeerOf(agent int) Peer { return Peer(agent + 1) }

// Agent undoes [PeerOf].
func (p Peer) Agent() int { return int(p) - 1 }

// agentOf returns nil for a peer that is not in the cast.
func (c *Core) agentOf(p Peer) *agentState {
	if agent := uint(p.Agent()); agent < uint(len(c.agents)) {
		return &c.agents[agent]
	}
	return nil
}

// ID returns the id of an agent of the cast.
func (c *Core) ID(p Peer) value.ID {
	if agent := uint(p.Agent()); agent < uint(len(c.agents)) {
		return c.agents[agent].id
	}
	return ""
}

// anyID is ID for a peer that may not be in the cast.
func (c *Core) anyID(p Peer) value.ID {
	if p < 0 {
		return c.outsiders[-p-1]
	}
	return c.ID(p)
}

// Peer returns the agent that has an id.
func (c *Core) Peer(id value.ID) Peer {
	// A list of ids is mostly in the order of the cast.
	if next := c.agentOf(c.lastFound + 1); next != nil && next.id == id {
		c.lastFound++
		return c.lastFound
	}
	if agent := c.shared.cast.Number(id); agent >= 0 {
		c.lastFound = PeerOf(agent)
		return c.lastFound
	}
	if c.waitFlags&metOutsider == 0 {
		c.waitFlags |= metOutsider
		c.outsiders = c.outsiders[:0]
	}
	c.outsiders = append(c.outsiders, id)
	return Peer(-len(c.outsiders))
}

// ByID returns a visitor that shows visit each Peer as its id, which is how it is stored.
func (c *Core) ByID(visit Visitor) Visitor {
	return func(name string, pointer any) {
		p, ok := pointer.(*Peer)
		if !ok {
			visit(name, pointer)
			return
		}
		id := c.ID(*p)
		visit(name, &id)
		if id != c.ID(*p) && c.shared != nil {
			*p = PeerOf(c.shared.cast.Number(id))
		}
	}
}

// Self returns the id of this agent.
func (c *Core) Self() value.ID { return c.ID(c.self) }

// Players returns the ids of all who play a role, in the order of the cast. The slice must not be changed.
func (c *Core) Players(role Role) []value.ID { return c.shared.cast.Players(role) }

// OtherPlayers is like Players, but leaves out this agent.
func (c *Core) OtherPlayers(role Role) []value.ID { return c.othersIn(role).ids }

// Others is like OtherPlayers, but returns peers.
func (c *Core) Others(role Role) []Peer { return c.othersIn(role).peers }

// Other returns the one other agent who plays a role.
func (c *Core) Other(role Role) (_ Peer, err error) {
	if role != c.soleRole {
		err = c.findOther(role)
	}
	return c.sole, err
}

func (c *Core) findOther(role Role) error {
	others := c.Others(role)
	if len(others) != 1 {
		c.sole = 0
		c.soleRole = UnknownRole
		return fmt.Errorf("%w: exactly one other agent must play %s, and %d do",
			rules.ErrCast, c.shared.cast.Protocol.roleName(role), len(others))
	}
	c.sole = others[0]
	c.soleRole = role
	return nil
}

func (c *Core) othersIn(role Role) *players {
	cast := c.shared.cast
	all := cast.playersOf(role)
	if !cast.Protocol.Plays(c.role, role) {
		return all
	}
	if c.othersCast != cast {
		c.others = make([]*players, len(cast.players))
		c.othersCast = cast
	}
	others := &c.others[role-AnyRole]
	if *others == nil {
		i := slices.Index(all.peers, c.self)
		*others = &players{Without(all.ids, i), Without(all.peers, i)}
	}
	return *others
}
