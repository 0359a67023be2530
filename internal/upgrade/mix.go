package upgrade

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A mixer makes one protocol of several versions, in which a role or a message of one name is one and the same.
type mixer struct {
	*model.Protocol
	chain    chain
	versions []*model.Protocol // oldest first
	messages map[string]*model.Message
}

// mix returns the mixture of a chain and its successor, and the roles for which the version matters. The versions must fit each other.
func mix(c chain, newest *model.Protocol) (mixture *model.Protocol, changed []*model.Role) {
	x := &mixer{Protocol: &model.Protocol{Name: newest.Name, Nevers: newest.Nevers}, chain: c, messages: map[string]*model.Message{}}
	for _, old := range c {
		x.versions = append(x.versions, old.Protocol)
	}
	x.versions = append(x.versions, newest)
	x.mixRoles()
	x.mixMessages()
	for i := range x.versions {
		x.Versions = append(x.Versions, x.describe(i))
	}
	for _, m := range newest.Machines {
		role, first := x.role(m.Role), 0
		if x.isSteady(role) {
			first = len(c)
		} else {
			changed = append(changed, role)
		}
		role.Machine = x.mixMachines(role, first)
		x.Machines = append(x.Machines, role.Machine)
	}
	return x.Protocol, changed
}

// role returns the mixture's role of the same name, or nil for nil.
func (x *mixer) role(r *model.Role) *model.Role {
	if r == nil {
		return nil
	}
	return roleNamed(x.Protocol, r.Name)
}

func (x *mixer) message(m *model.Message) *model.Message {
	if m == nil {
		return nil
	}
	return x.messages[m.String()]
}

// mixRoles takes each role from the oldest version that has it, since no later one admits fewer casts.
func (x *mixer) mixRoles() {
	for _, version := range x.versions {
		for _, r := range version.Roles {
			if x.role(r) == nil {
				copied := *r
				copied.Machine = nil
				copied.MayIdle = false // each state says so for its own version
				x.Roles = append(x.Roles, &copied)
			}
		}
	}
	for _, role := range x.Roles {
		role.Always = mapped(role.Always, x.role)
		role.Within = mapped(role.Within, x.role)
	}
}

func (x *mixer) mixMessages() {
	for _, version := range slices.Backward(x.versions) {
		for _, m := range version.Messages {
			if x.message(m) == nil {
				x.messages[m.String()] = &model.Message{Name: m.Name, Pos: m.Pos, Fields: m.Fields}
			}
			x.message(m).Late = x.message(m).Late || m.Late || m.Stale
		}
	}
	x.Messages = slices.SortedFunc(maps.Values(x.messages), func(a, b *model.Message) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), len(a.Fields)-len(b.Fields))
	})
}

func (x *mixer) describe(i int) *model.Version {
	p := x.versions[i]
	v := &model.Version{Reads: map[*model.Role]map[*model.Message]bool{}, Tags: map[*model.Role]bool{nil: true}, Stale: map[*model.Message]bool{}}
	switch {
	case i == len(x.chain):
		v.Name = "the new version"
	case len(x.chain) == 1:
		v.Name = "the old version"
	default:
		v.Name = x.chain[i].File
	}
	if i > 0 {
		v.Deploy = mapped(x.chain[i-1].Deploy, func(name string) *model.Role { return roleNamed(x.Protocol, name) })
	}
	for _, m := range p.Messages {
		v.Stale[x.message(m)] = m.Stale
	}
	for _, role := range p.Roles {
		v.Tags[x.role(role)] = true
		v.Reads[x.role(role)] = map[*model.Message]bool{}
		for _, m := range p.Mail(role) {
			v.Reads[x.role(role)][x.message(m)] = true
		}
	}
	return v
}

// isSteady reports whether the agents of a role do the same, and can read the same, in every version. The search need not tell those apart.
func (x *mixer) isSteady(role *model.Role) bool {
	for i, old := range x.chain {
		v, next := x.Versions[i], x.Versions[i+1]
		if !takeoverOf(old, role).Alike || !maps.Equal(v.Reads[role], next.Reads[role]) || !maps.Equal(v.Tags, next.Tags) {
			return false
		}
	}
	return true
}

func takeoverOf(old *model.Predecessor, role *model.Role) *model.Takeover {
	return old.Takeovers[slices.IndexFunc(old.Takeovers, func(t *model.Takeover) bool { return t.Old.Role.Name == role.Name })]
}

// mixMachines returns a machine with the states that a role has in each version from first on.
func (x *mixer) mixMachines(role *model.Role, first int) *model.Machine {
	mixed := &model.Machine{Role: role}
	var next *copier
	for i := len(x.chain); i >= first; i-- {
		c := newCopier(x, mixed, i)
		m := roleNamed(x.versions[i], role.Name).Machine
		if next == nil {
			c.addMachine(m, nil, nil)
		} else {
			c.addMachine(m, takeoverOf(x.chain[i], role), next)
		}
		next = c
	}
	return mixed
}

func mapped[A, B any](list []A, f func(A) B) []B {
	var results []B
	for _, item := range list {
		results = append(results, f(item))
	}
	return results
}
