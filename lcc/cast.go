package lcc

import (
	"fmt"
	"slices"
)

// A Part says who plays one role: One, if it is not empty, and then Many.
type Part struct {
	One  ID
	Many []ID
}

// is reports whether the part holds exactly these ids.
func (p Part) is(ids []ID) bool {
	if p.One != "" {
		if len(ids) == 0 || ids[0] != p.One {
			return false
		}
		ids = ids[1:]
	}
	return slices.Equal(p.Many, ids)
}

func partOf(cast []Part, role Role) Part {
	if int(role) < len(cast) {
		return cast[role]
	}
	return Part{}
}

// A roster is a cast with its agents numbered, role by role. It never changes
// once in use, so successive conversations with the same cast share one.
type roster struct {
	protocol string
	roles    roleTable
	ids      []ID   // by agent
	roleOf   []Role // by agent
	players  [][]ID // by role, aliases too
	numbers  map[ID]int
	starter  int
	implied  bool // the cast as given left the starter out
}

// searchable is the size of cast up to which a search beats a map.
const searchable = 12

// newRoster numbers a cast and checks it. The roster is usable even if the
// check fails.
func newRoster(protocol string, roles roleTable, role Role, id ID, cast []Part) (*roster, error) {
	size := 1
	for _, part := range cast {
		size += 1 + len(part.Many)
	}
	r := &roster{
		protocol: protocol,
		roles:    roles,
		ids:      make([]ID, 0, size),
		roleOf:   make([]Role, 0, size),
		players:  make([][]ID, len(roles)),
	}
	for each := range Role(len(roles)) {
		if roles[each].isAlias() {
			r.players[each] = r.answeringTo(each)
			continue
		}
		first, part := len(r.ids), partOf(cast, each)
		if part.One != "" {
			r.ids = append(r.ids, part.One)
		}
		r.ids = append(r.ids, part.Many...)
		if each == role {
			if r.implied = !slices.Contains(r.ids[first:], id); r.implied {
				r.ids = append(r.ids, id)
			}
			r.starter = first + slices.Index(r.ids[first:], id)
		}
		r.players[each] = slices.Clip(r.ids[first:])
		for range r.players[each] {
			r.roleOf = append(r.roleOf, each)
		}
	}
	r.ids = slices.Clip(r.ids)
	if len(r.ids) > searchable {
		r.numbers = make(map[ID]int, len(r.ids))
		for agent, id := range r.ids {
			r.numbers[id] = agent
		}
	}
	return r, r.check()
}

func (r *roster) answeringTo(alias Role) []ID {
	var ids []ID
	for agent, role := range r.roleOf {
		if r.roles.plays(role, alias) {
			ids = append(ids, r.ids[agent])
		}
	}
	return slices.Clip(ids)
}

func (r *roster) check() error {
	for agent, id := range r.ids {
		if id == "" {
			return fmt.Errorf("%w: an agent in the role %s has an empty id: give it a name", ErrCast, r.roleName(agent))
		}
		if twin := r.search(id); twin != agent {
			return fmt.Errorf("%w: %q is in the cast twice, as %s and as %s: give each agent its own id",
				ErrCast, string(id), r.roleName(min(agent, twin)), r.roleName(max(agent, twin)))
		}
	}
	for role := range r.roles {
		if spec := &r.roles[role]; !spec.isAlias() {
			if err := spec.admits(r.players[role]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *RoleSpec) admits(ids []ID) error {
	switch {
	case len(ids) < s.Min:
		return fmt.Errorf("%w: the role %s needs at least %d and has %d: add an agent to the cast",
			ErrCast, s.Name, s.Min, len(ids))
	case s.Max > 0 && len(ids) > s.Max:
		return fmt.Errorf("%w: the role %s takes at most %d and has %s: remove an agent from the cast",
			ErrCast, s.Name, s.Max, quoteIDs(ids))
	}
	for _, id := range s.Named {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("%w: the protocol names the %s %q: add that id to the cast", ErrCast, s.Name, string(id))
		}
	}
	return nil
}

// describes reports whether newRoster would make r again from these arguments.
func (r *roster) describes(role Role, id ID, cast []Part) bool {
	if r.roleOf[r.starter] != role || r.ids[r.starter] != id {
		return false
	}
	for each := range Role(len(r.roles)) {
		if r.roles[each].isAlias() {
			break
		}
		ids := r.players[each]
		if each == role && r.implied {
			ids = ids[:len(ids)-1]
		}
		if !partOf(cast, each).is(ids) {
			return false
		}
	}
	return true
}

// search returns the number of an agent, or -1 if it is not in the cast.
func (r *roster) search(id ID) int {
	if r.numbers == nil {
		return slices.Index(r.ids, id)
	}
	if agent, ok := r.numbers[id]; ok {
		return agent
	}
	return -1
}

func (r *roster) playersOf(role Role) []ID {
	if role == AnyRole {
		return r.ids
	}
	return r.players[role]
}

func (r *roster) roleName(agent int) string { return r.roles[r.roleOf[agent]].Name }
