// Package value holds the values that agents exchange: terms, ids and the user's own Go types.
// It compares, copies, measures and encodes them. Applications use it through package lcc.
package value

// An ID names an agent. In a spec, north and "north" are the same ID.
type ID string

// A Message is a value that one agent sends to another.
// Every generated message type implements it.
type Message interface {
	// Term returns the message as an LCC value, such as offer(12).
	Term() Term
	// String returns the message in LCC syntax.
	String() string
}
