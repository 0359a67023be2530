package machine

import (
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Part says who plays one role: One, if it is not empty, and then Many.
type Part struct {
	One  value.ID
	Many []value.ID
}

// is reports whether the part holds exactly these ids.
func (p *Part) is(ids []value.ID) bool {
	if p.One != "" {
		if len(ids) == 0 || ids[0] != p.One {
			return false
		}
		ids = ids[1:]
	}
	return slices.Equal(p.Many, ids)
}

// A Cast numbers the agents of a conversation, role by role. Drivers know an agent by
// its number. A Cast never changes, so conversations can share one.
type Cast struct {
	Protocol *Protocol
	IDs      []value.ID // by agent
	RoleOf   []Role     // by agent
	Starter  int

	players []players // by role plus one, so that AnyRole and the aliases have a place too
	numbers map[value.ID]int
	implied bool // the parts left the starter out
}

// players lists those who answer to one role, in two forms.
type players struct {
	ids   []value.ID
	peers []Peer
}

// smallCast is the size up to which a search beats a map.
const smallCast = 12

// Cast numbers and checks the cast of a conversation that the agent id starts in a role.
// The parts are indexed by role, and need not hold id. The cast is usable even if the check fails.
func (p *Protocol) Cast(role Role, id value.ID, parts []Part) (*Cast, error) {
	if last := p.lastCast.Load(); last != nil && last.matches(role, id, parts) {
		return last, nil
	}
	c := newCast(p, role, id, parts)
	if err := c.check(); err != nil {
		return c, err
	}
	p.lastCast.Store(c)
	return c, nil
}

func newCast(p *Protocol, starter Role, id value.ID, parts []Part) *Cast {
	size := 1
	for _, part := range parts {
		size += 1 + len(part.Many)
	}
	c := &Cast{Protocol: p, IDs: make([]value.ID, 0, size), RoleOf: make([]Role, 0, size), players: make([]players, len(p.Roles)+1)}
	peers := make([]Peer, 0, size)
	for role := range Role(len(p.Roles)) {
		if p.Roles[role].IsAlias() {
			*c.playersOf(role) = c.answeringTo(role)
			continue
		}
		first, part := len(c.IDs), partOf(parts, role)
		if part.One != "" {
			c.IDs = append(c.IDs, part.One)
		}
		c.IDs = append(c.IDs, part.Many...)
		if role == starter {
			c.implied = !slices.Contains(c.IDs[first:], id)
			if c.implied {
				c.IDs = append(c.IDs, id)
			}
			c.Starter = first + slices.Index(c.IDs[first:], id)
		}
		for agent := first; agent < len(c.IDs); agent++ {
			c.RoleOf = append(c.RoleOf, role)
			peers = append(peers, PeerOf(agent))
		}
		*c.playersOf(role) = players{slices.Clip(c.IDs[first:]), peers[first:]}
	}
	c.IDs = slices.Clip(c.IDs)
	*c.playersOf(AnyRole) = players{c.IDs, peers}
	if len(c.IDs) > smallCast {
		c.numbers = make(map[value.ID]int, len(c.IDs))
		for agent, id := range c.IDs {
			c.numbers[id] = agent
		}
	}
	return c
}

var nobody Part

func partOf(parts []Part, role Role) *Part {
	if int(role) < len(parts) {
		return &parts[role]
	}
	return &nobody
}

func (c *Cast) answeringTo(alias Role) (all players) {
	for agent, role := range c.RoleOf {
		if c.Protocol.Plays(role, alias) {
			all.ids = append(all.ids, c.IDs[agent])
			all.peers = append(all.peers, PeerOf(agent))
		}
	}
	all.ids = slices.Clip(all.ids)
	return all
}

func (c *Cast) check() error {
	for agent, id := range c.IDs {
		if id == "" {
			return fmt.Errorf("%w: an agent in the role %s has an empty id: give it a name", rules.ErrCast, c.Spec(agent).Name)
		}
		if twin := c.Number(id); twin != agent {
			return fmt.Errorf("%w: %q is in the cast twice, as %s and as %s: give each agent its own id",
				rules.ErrCast, string(id), c.Spec(min(agent, twin)).Name, c.Spec(max(agent, twin)).Name)
		}
	}
	for role := range c.Protocol.Roles {
		if spec := &c.Protocol.Roles[role]; !spec.IsAlias() {
			if err := spec.admits(c.Players(Role(role))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *RoleSpec) admits(ids []value.ID) error {
	switch {
	case len(ids) < s.Min:
		return fmt.Errorf("%w: the role %s needs at least %d and has %d: add an agent to the cast",
			rules.ErrCast, s.Name, s.Min, len(ids))
	case s.Max > 0 && len(ids) > s.Max:
		return fmt.Errorf("%w: the role %s takes at most %d and has %s: remove an agent from the cast",
			rules.ErrCast, s.Name, s.Max, rules.QuoteIDs(ids))
	}
	for _, id := range s.Named {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("%w: the protocol names the %s %q: add that id to the cast", rules.ErrCast, s.Name, string(id))
		}
	}
	return nil
}

// matches reports whether newCast would make c again from these arguments.
func (c *Cast) matches(starter Role, id value.ID, parts []Part) bool {
	if c.RoleOf[c.Starter] != starter || c.IDs[c.Starter] != id {
		return false
	}
	for role := range c.Protocol.Roles {
		ids := c.Players(Role(role))
		if c.Protocol.Roles[role].IsAlias() {
			break
		}
		if Role(role) == starter && c.implied {
			ids = ids[:len(ids)-1]
		}
		if !partOf(parts, Role(role)).is(ids) {
			return false
		}
	}
	return true
}

// Number returns the number of an agent, or -1 if it is not in the cast.
func (c *Cast) Number(id value.ID) int {
	if c.numbers == nil {
		return slices.Index(c.IDs, id)
	}
	if agent, ok := c.numbers[id]; ok {
		return agent
	}
	return -1
}

// Players returns all who answer to a role, in the order of the cast. The slice must not be changed.
func (c *Cast) Players(role Role) []value.ID { return c.playersOf(role).ids }

func (c *Cast) playersOf(role Role) *players { return &c.players[role-AnyRole] }

// Spec returns the role in which an agent is cast.
func (c *Cast) Spec(agent int) *RoleSpec { return &c.Protocol.Roles[c.RoleOf[agent]] }
