package explore

import (
	"math"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// In a mixture an agent may be upgraded wherever it rests. To be upgraded later in a state is the same as to be upgraded on
// coming to it and to be slow, so the choice is made once, on arrival. An agent that stays is then never upgraded
// in that state, as it need not be, and a wait that only an upgrade could end is found to be a deadlock.
//
// Deployments take place in stages. No agent runs a version after the stage in which its role gets the next, so it never
// hears from one that has a version of a later stage. The search does not keep to that order, which would tie every step
// to every other. Instead such a message cannot be taken, and a world that could only be left by taking it is out of order.

// stageOf returns the stage in which a role gets a version. Stage 0 comes before all that could matter.
func (x *Explorer) stageOf(role *model.Role, version int) int {
	versions := x.Protocol.Versions
	if version == 0 {
		return 0
	}
	if version >= len(versions) {
		return math.MaxInt
	}
	stage := 0
	for _, v := range versions[1:version] {
		stage += len(v.Deploy) + 1
	}
	order := versions[version].Deploy
	if at := slices.Index(order, role); at >= 0 {
		return stage + at
	}
	return stage + len(order)
}

// mayGet reports whether a role ever gets a version.
func (x *Explorer) mayGet(role *model.Role, version int) bool {
	versions := x.Protocol.Versions
	return version < len(versions) && (!versions[version].Partial || slices.Contains(versions[version].Deploy, role))
}

// version returns that of an agent which has not ended.
func (a *agent) version() int { return a.lanes[0].Version }

// lastStage returns the last in which an agent that has not ended can run its version.
func (s *System) lastStage(w *World, agent int) int {
	return s.stageOf(s.Agents[agent].Role, w.agents[agent].version()+1)
}

// IsInOrder reports whether all agents of w could be as they are at one time.
func (s *System) IsInOrder(w *World) bool {
	latest := 0
	for _, a := range w.agents {
		latest = max(latest, a.stage)
	}
	for agent := range w.agents {
		if latest > 0 && !w.Ended(agent) && s.lastStage(w, agent) < latest {
			return false
		}
	}
	return true
}

// isTooNew reports whether the agent cannot hear of something of that stage, as it would have been upgraded by then.
func (r *run) isTooNew(stage int) bool { return stage > 0 && stage > r.lastStage(r.world, r.self) }

// canUpgrade reports whether an agent of a role has a later version to go to.
func (x *Explorer) canUpgrade(role *model.Role, a *agent) bool {
	return a.lanes != nil && a.lanes[0].Upgrade != nil && x.mayGet(role, a.version()+1)
}

// chooseVersion gives an agent that has come to a state its two steps: to stay as it is, and to be upgraded.
func (r *run) chooseVersion() Moves {
	for _, upgrades := range []bool{false, true} {
		r.begin(r.world.States(r.self)[0])
		r.step.Kind = Notes
		next := r.world.successor()
		me := next.change(r.self)
		me.arriving = false
		if upgrades {
			r.upgrade(me)
			r.tell(Event{Kind: Upgrades, Pos: r.step.State.Upgrade.State.Pos, Text: r.Protocol.Versions[me.version()].Name})
		}
		r.add(next)
	}
	return Moves{Steps: r.moves.Steps}
}

// upgrade moves a copy of the agent to the counterparts of its states. It keeps its values and its mail.
func (r *run) upgrade(me *agent) {
	m := r.machine
	me.slots = slices.Clone(me.slots)
	clear(me.slots[:len(m.slots)])
	me.lanes = slices.Clone(me.lanes)
	me.holds = 0
	for number, l := range r.me.lanes { // a lane comes before those that it forks
		if l.place == nil {
			continue
		}
		me.lanes[number].place = m.states[l.Upgrade.State]
		for _, store := range l.Upgrade.Values {
			if i, kept := m.index[store.Slot]; kept {
				me.slots[i] = r.eval(store.Value)
			}
			if m.held != nil && r.me.holds&m.held.bits[store.Value.Var] != 0 {
				me.holds |= m.held.bits[store.Slot]
			}
		}
	}
	role := r.Agents[r.self].Role
	me.stage = r.stageOf(role, me.version())
	me.arriving = r.canUpgrade(role, me)
}

// findUnreadable notes a message of the step that its receiver's code would refuse, in a version that may be the one to read it.
func (r *run) findUnreadable(next *World) {
	for _, letter := range r.step.Sent {
		if next.Ended(letter.To) || letter.Message == nil {
			continue
		}
		role, route := r.Agents[letter.To].Role, letter.Op.Route
		for number := next.agents[letter.To].version(); r.mayGet(role, number); number++ {
			v := r.Protocol.Versions[number]
			if readable := v.Reads[role][letter.Message] && v.Tags[route.Peer] && v.Tags[route.Clause]; !readable && letter.stage <= r.stageOf(role, number+1) {
				r.step.Unreadable = letter
				r.step.UnreadableIn = v
			}
		}
	}
}
