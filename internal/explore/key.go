package explore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// A Keyer turns worlds into keys. Worlds with the same key behave alike, agent for agent by rank.
type Keyer struct {
	*System
	// Symmetric lets worlds share a key when they differ only by which member of a family is which.
	Symmetric bool

	movable []bool
	traits  []uint64
	owner   int  // the movable agent whose state or message is being visited, or -1
	tangled bool // two movable agents have to do with each other, so equal traits prove nothing
	byRank  []int
	rank    []int
	inbox   []entry
	key     []byte
}

// Key returns the key of w and the rank of each agent. Both are valid until the next call.
func (k *Keyer) Key(w *World) (key []byte, rank []int) {
	n := len(w.agents)
	if k.rank == nil {
		k.movable, k.traits, k.byRank, k.rank = make([]bool, n), make([]uint64, n), make([]int, n), make([]int, n)
	}
	for i := range n {
		k.byRank[i] = i
	}
	if k.Symmetric {
		k.sortFamilies(w)
	}
	for rank, agent := range k.byRank {
		k.rank[agent] = rank
	}
	k.key = k.key[:0]
	for _, agent := range k.byRank {
		k.writeAgent(agent, w.agents[agent])
	}
	return k.key, k.rank
}

// MarkTwins notes in w, the world of the last key, which agents are interchangeable.
func (k *Keyer) MarkTwins(w *World) {
	if !k.Symmetric || k.tangled || !slices.Contains(k.movable, true) {
		return
	}
	w.twins = make([]int, len(w.agents))
	for rank, agent := range k.byRank {
		w.twins[agent] = agent
		if previous := k.byRank[max(rank-1, 0)]; k.movable[agent] && k.mark(previous) == k.mark(agent) && k.traits[previous] == k.traits[agent] {
			w.twins[agent] = w.twins[previous]
		}
	}
}

// LocalKey returns a key for the state of one agent, its mail aside.
func (k *Keyer) LocalKey(w *World, agent int) string {
	local := Keyer{System: k.System, rank: make([]int, len(w.agents))}
	for i := range local.rank {
		local.rank[i] = i
	}
	alone := *w.agents[agent]
	alone.inbox = nil
	local.writeAgent(agent, &alone)
	return string(local.key)
}

// sortFamilies orders the members of each family by traits that do not depend on their numbers.
// Members that differ but have the same traits only cost a key of their own.
func (k *Keyer) sortFamilies(w *World) {
	some := false
	for i, a := range k.Agents {
		if i > 0 && k.Agents[i-1].Anonymous && k.Agents[i-1].Role == a.Role {
			k.movable[i] = k.movable[i-1]
		} else {
			k.movable[i] = a.Anonymous && !w.mayRank(a.role)
		}
		some = some || k.movable[i]
	}
	if !some {
		return
	}
	clear(k.traits)
	k.tangled = false
	for i, a := range w.agents {
		k.addTraits(i, a)
	}
	for first, end := 0, 0; first < len(k.Agents); first = end {
		for end = first + 1; end < len(k.Agents) && k.movable[first] && k.Agents[end].Role == k.Agents[first].Role; {
			end++
		}
		slices.SortStableFunc(k.byRank[first:end], func(a, b int) int { return cmp.Compare(k.traits[a], k.traits[b]) })
	}
}

// mayRank reports whether some agent may yet look at the order of a role's agents in the cast.
func (w *World) mayRank(role int) bool {
	for _, a := range w.agents {
		for _, l := range a.lanes {
			if l.place != nil && l.ranks.Bit(role) == 1 {
				return true
			}
		}
	}
	return false
}

func mix(h uint64, n int) uint64 {
	h = (h ^ uint64(n)) * 0x9e3779b97f4a7c15
	return h ^ h>>29 + 1
}

// mark is what can be said of an agent without telling it from the others of its family.
func (k *Keyer) mark(agent int) int {
	if k.movable[agent] {
		return -k.Agents[agent].role
	}
	return agent
}

func (k *Keyer) addTraits(i int, a *agent) {
	h := mix(0, k.mark(i))
	for _, l := range a.lanes {
		if l.place != nil {
			h = mix(mix(h, l.number), l.children)
		}
	}
	own := h
	k.owner = -1
	k.involve(i)
	owner := k.owner
	for j, v := range a.slots {
		k.owner = owner
		own += k.visit(v, mix(h, j))
	}
	for depth, f := range a.stack {
		for j, v := range f.saved {
			k.owner = owner
			own += k.visit(v, mix(mix(h, -depth-1), j))
		}
	}
	for j, e := range a.inbox {
		k.owner = owner
		k.involve(e.From)
		letter := mix(mix(mix(mix(h, k.mark(e.From)), e.kind), e.peer), e.clause)
		for _, earlier := range a.inbox[:j] {
			if earlier.From == e.From {
				letter = mix(letter, 0)
			}
		}
		if e.arrived {
			letter++
		}
		for _, v := range e.args {
			letter = k.visit(v, letter)
		}
		own += letter
		k.traits[e.From] += mix(letter, 1)
	}
	k.traits[i] += own
}

// involve notes that an agent has a part in what is being visited.
func (k *Keyer) involve(agent int) {
	if k.movable[agent] {
		k.tangled = k.tangled || k.owner >= 0 && k.owner != agent
		k.owner = agent
	}
}

// visit returns a hash of v at a place, and adds the place to the traits of each agent that v holds.
func (k *Keyer) visit(v *value, place uint64) uint64 {
	switch {
	case v == nil:
		return mix(place, 0)
	case v.kind == agentValue:
		k.involve(int(v.number))
		k.traits[v.number] += mix(place, 2)
		return mix(place, k.mark(int(v.number)))
	}
	h := mix(mix(place, int(v.kind)), int(v.number))
	for i := range len(v.text) {
		h = mix(h, int(v.text[i]))
	}
	sum, outer := h, k.owner
	for i, item := range v.items {
		if v.kind != bagValue {
			sum += k.visit(item, mix(h, i))
			continue
		}
		k.owner = outer
		hash := k.visit(item, h)
		if sum += hash; k.owner >= 0 {
			k.traits[k.owner] += mix(hash, 3) // what stands beside it in the item
		}
	}
	return sum
}

func (k *Keyer) write(n int) { k.key = binary.AppendVarint(k.key, int64(n)) }

func (k *Keyer) writeAgent(number int, a *agent) {
	k.write(len(a.lanes))
	for _, l := range a.lanes {
		switch {
		case l.place == nil:
			k.write(-1)
		case l.joining:
			k.write(-2 - l.number)
		default:
			k.write(l.number)
		}
	}
	k.writeValues(a.slots)
	k.write(len(a.stack))
	for _, f := range a.stack {
		k.write(k.Agents[number].machine.frames[f.Frame])
		k.writeValues(f.saved)
	}
	k.inbox = append(k.inbox[:0], a.inbox...)
	slices.SortStableFunc(k.inbox, func(a, b entry) int { return k.rank[a.From] - k.rank[b.From] })
	k.write(len(k.inbox))
	for _, e := range k.inbox {
		if e.arrived {
			k.write(-1)
		}
		k.write(k.rank[e.From])
		k.write(e.kind)
		k.write(e.peer)
		k.write(e.clause)
		k.writeValues(e.args)
	}
}

func (k *Keyer) writeValues(values []*value) {
	for _, v := range values {
		k.writeValue(v)
	}
}

func (k *Keyer) writeValue(v *value) {
	if v == nil {
		k.write(0)
		return
	}
	k.write(int(v.kind))
	switch v.kind {
	case intValue:
		k.key = binary.AppendVarint(k.key, v.number)
	case agentValue:
		k.write(k.rank[v.number])
	case bagValue:
		k.write(len(v.items))
		k.writeSorted(v.items)
	default:
		k.write(len(v.text))
		k.key = append(k.key, v.text...)
		k.write(len(v.items))
		k.writeValues(v.items)
	}
}

func (k *Keyer) writeSorted(values []*value) {
	start := len(k.key)
	var room [32][2]int
	spans := room[:0]
	for _, v := range values {
		from := len(k.key)
		k.writeValue(v)
		spans = append(spans, [2]int{from, len(k.key)})
	}
	end := len(k.key)
	slices.SortFunc(spans, func(a, b [2]int) int { return bytes.Compare(k.key[a[0]:a[1]], k.key[b[0]:b[1]]) })
	for _, span := range spans {
		k.key = append(k.key, k.key[span[0]:span[1]]...)
	}
	k.key = append(k.key[:start], k.key[end:]...)
}
