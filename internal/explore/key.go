package explore

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// A Key stands for all worlds that behave alike, agent for agent by rank.
//
// Counters and lists can grow for ever, so Text tells them apart only up to a size from which on a greater
// one makes no difference to the next steps. Excess holds the rest. A world with the Text of another, and
// nowhere less Excess, can do nothing new. One with less is on its way to somewhere, as a countdown is.
type Key struct {
	Text   []byte
	Excess []int64
	Rank   []int
}

// Exceeds reports whether a world has nowhere less excess than another with the same text.
func Exceeds(excess, other []int64) bool {
	for i, n := range excess {
		if n < other[i] {
			return false
		}
	}
	return true
}

// A Keyer turns worlds into keys.
type Keyer struct {
	*System
	// Symmetric lets worlds share a key when they differ only by which member of a family is which.
	Symmetric bool

	symmetry
	scale     scale
	distances int // how much of the key's excess is from the scale
	loose     bool
	unknowns  unknowns // in the order in which they were written
	inbox     []entry
	key       Key
}

// Key returns the key of w, which is valid until the next call.
func (k *Keyer) Key(w *World) Key { return k.keyOf(w, false) }

// LooseKey is like Key, but tells the messages that are set aside only by their sender and name. Their numbers are excess.
func (k *Keyer) LooseKey(w *World) Key { return k.keyOf(w, true) }

// LocalKey returns a key for the state of one agent, its mail aside.
func (k *Keyer) LocalKey(w *World, number int) (text string, excess []int64) {
	alone := &World{agents: slices.Repeat([]*agent{{}}, len(w.agents)), facts: w.facts}
	alone.agents[number] = w.agents[number]
	alone.isolate(number)
	key := (&Keyer{System: k.System}).Key(alone)
	return string(key.Text), key.Excess
}

func (k *Keyer) keyOf(w *World, loose bool) Key {
	k.loose = loose
	k.key.Text = k.key.Text[:0]
	k.key.Excess = k.key.Excess[:0]
	k.unknowns = k.unknowns[:0]
	if k.classes.anyGrows {
		k.measure(w)
	}
	k.rankAgents(w)
	for _, agent := range k.byRank {
		k.writeAgent(agent, w.agents[agent])
	}
	k.writeFacts(w.facts)
	return k.key
}

func (k *Keyer) write(n int) { k.key.Text = binary.AppendVarint(k.key.Text, int64(n)) }

func (k *Keyer) writeText(text string) {
	k.write(len(text))
	k.key.Text = append(k.key.Text, text...)
}

func bits(flags ...bool) (set int) {
	for i, flag := range flags {
		if flag {
			set |= 1 << i
		}
	}
	return set
}

func (a *agent) flags() int { return a.stage<<4 | bits(a.failed, a.engaged, a.recovering, a.arriving) }
func (e entry) flags() int  { return e.stage<<4 | bits(e.arrived, e.setAside, e.asksAgain, e.old) }

// hides reports whether the key leaves out what a message holds.
func (k *Keyer) hides(e entry) bool { return k.loose && e.setAside }

func (k *Keyer) writeAgent(number int, a *agent) {
	k.write(len(a.lanes))
	k.write(a.flags())
	if a.lanes == nil {
		k.writeText(a.outcome)
		return
	}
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
	k.write(int(a.holds))
	k.writeValues(a.slots)
	k.write(len(a.stack))
	for _, f := range a.stack {
		k.write(k.Agents[number].machine.frames[f.Frame])
		k.writeValues(f.saved)
	}
	k.writeInbox(a.inbox)
}

func (k *Keyer) writeInbox(inbox []entry) {
	rank := k.key.Rank
	// Those that are hidden come first for each sender, as they do in the inbox, and are sorted by name.
	place := func(e entry) int {
		if k.hides(e) {
			return rank[e.From]<<32 + e.kind
		}
		return (rank[e.From]+1)<<32 - 1
	}
	k.inbox = append(k.inbox[:0], inbox...)
	slices.SortStableFunc(k.inbox, func(a, b entry) int { return place(a) - place(b) })
	for i, e := range k.inbox {
		switch {
		case !k.hides(e):
			k.write(rank[e.From])
			k.write(e.flags())
			k.write(e.kind)
			k.write(e.peer)
			k.write(e.clause)
			k.writeValues(e.args)
		case i > 0 && place(k.inbox[i-1]) == place(e):
			k.key.Excess[len(k.key.Excess)-1]++
		default:
			k.write(-2 - rank[e.From])
			k.write(e.kind)
			k.key.Excess = append(k.key.Excess, 0)
		}
	}
	k.write(-1)
}

// writeFacts leaves out the facts about values that the key does not show.
func (k *Keyer) writeFacts(facts []fact) {
	var shown []fact
	for _, f := range facts { // the results of arithmetic come first, each after those that it is made of
		if k.unknowns.covers(f) {
			shown = append(shown, f)
			f.result.eachUnknown(func(v *value) { k.numberOf(v) })
		}
	}
	k.write(len(shown))
	k.writeSorted(len(shown), func(i int) {
		f := shown[i]
		k.write(int(f.kind))
		k.writeText(f.op)
		k.writeValue(f.a)
		k.writeValue(f.b)
		k.writeValue(f.result)
	})
}

func (k *Keyer) numberOf(unknown *value) int {
	i := slices.Index(k.unknowns, unknown)
	if i < 0 {
		i = len(k.unknowns)
		k.unknowns = append(k.unknowns, unknown)
	}
	return i
}

func (k *Keyer) writeValues(values []*value) {
	for _, v := range values {
		k.writeValue(v)
	}
}

// shown returns the items of v that a key shows.
func (k *Keyer) shown(v *value) []*value {
	if v.kind == compoundValue {
		return v.items
	}
	return v.items[:min(len(v.items), max(k.classes.longestList, k.largest)+1)]
}

func (k *Keyer) writeValue(v *value) {
	if v == nil {
		k.write(0)
		return
	}
	k.write(int(v.kind)<<2 | int(v.origin))
	switch v.kind {
	case intValue, floatValue:
		k.key.Text = binary.AppendVarint(k.key.Text, k.scale.position(v))
		if v.class != nil && v.class.modulus > 0 {
			k.write(int(v.number % v.class.modulus))
		}
	case agentValue:
		k.write(k.key.Rank[v.number])
	case unknownValue:
		k.write(k.numberOf(v))
	default:
		items := k.shown(v)
		k.writeText(v.text)
		k.write(len(items)<<1 | bits(len(items) < len(v.items)))
		if len(items) < len(v.items) {
			k.key.Excess = append(k.key.Excess, int64(len(v.items)))
		}
		if v.kind == bagValue {
			k.writeSorted(len(items), func(i int) { k.writeValue(items[i]) })
		} else {
			k.writeValues(items)
		}
	}
}

// writeSorted writes n things whose order does not matter.
func (k *Keyer) writeSorted(n int, write func(i int)) {
	start := len(k.key.Text)
	var room [32][2]int
	spans := room[:0]
	for i := range n {
		from := len(k.key.Text)
		write(i)
		spans = append(spans, [2]int{from, len(k.key.Text)})
	}
	text := k.key.Text
	end := len(text)
	slices.SortFunc(spans, func(a, b [2]int) int { return bytes.Compare(text[a[0]:a[1]], text[b[0]:b[1]]) })
	for _, span := range spans {
		text = append(text, text[span[0]:span[1]]...)
	}
	k.key.Text = append(text[:start], text[end:]...)
}
