package model

// Code is a state as generated code runs it. It does what the state does, with less work: it
// names the fields of the machine's [Layout] in place of slots, and leaves out what is needless.
// Only the emitter reads it, so that no optimisation can change what the checker finds.
type Code struct {
	Tries []*Branch
	Moves []*Branch // one for each move of the state, unless one of Tries is always taken
	Known []Known
	// Flushes is set if the state must let unsent messages go before it calls the handler.
	Flushes bool
}

// A Layout says in which fields a generated machine keeps its slots.
type Layout struct {
	// Fields holds, for each field, the slot that stands for it in [Code].
	Fields []*Var
	// FieldOf gives the field of a slot. A slot that is always zero and never read has none.
	FieldOf map[*Var]*Var
	// LiveIn gives, for a slot that shares its field, the states in which the field holds its value.
	LiveIn map[*Var][]Range
	// Owned holds the lists that are changed in place.
	Owned map[*Var]bool
	// Peers holds the fields that only ever hold an agent of the cast, and so keep its number in place of its id.
	Peers map[*Var]bool
}

// A Range is the states of a machine from index First to index Last.
type Range struct{ First, Last int }

// A Change says how a [Store] in [Code] gives a field its value. All but Set are for owned lists.
type Change int

// The kinds of change.
const (
	Set         Change = iota // the field becomes Value
	Replace                   // the field becomes the list Value, which must stay as it is
	AddLast                   // the items of the list Value are added at the end
	AddFirst                  // the items of Value, a list that is written out, are added at the start
	RemoveFirst               // the first Value items are removed
	RemoveAt                  // the item at index Value is removed
)
