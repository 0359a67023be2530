// Package sl reads and writes FIPA SL, the content language of JADE's ontologies, as terms.
//
//	SL                      Term
//	tea, ?x, true           an atom
//	"Earl Grey"             a string
//	12, 1.5                 a number
//	20300102T030405006Z     a time.Time, in an opaque term
//	#4"AP8=                 a []byte, in an opaque term
//	(sequence a b)          the list [a, b]
//	(owns ann tea)          the compound owns(ann, tea)
//	(book :title Dune)      book(':title'('Dune')); see [Slot] and [Lookup]
//	(set)                   '()'(set), since a compound needs an argument; see [Frame]
//
// SL makes no difference between a word and the same text in quotes, and JADE leaves out
// the quotes where it can. So read text with lcc.As[string], which takes both.
package sl

import (
	"strings"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
)

// The limits hold for reading and for writing.
const (
	MaxSize  = acl.MaxSize // bytes
	MaxDepth = 200         // brackets within brackets
)

// bare is the name of the compound that stands for brackets which hold only a name.
const bare = "()"

// IsLanguage reports whether the :language of a message is SL or one of its subsets.
func IsLanguage(language string) bool {
	switch strings.ToLower(language) {
	case "fipa-sl", "fipa-sl0", "fipa-sl1", "fipa-sl2":
		return true
	}
	return false
}

// Frame returns (name args...). Unlike [lcc.Compound], it keeps the brackets if there are no arguments.
func Frame(name string, args ...lcc.Term) lcc.Term {
	if len(args) == 0 {
		return lcc.Compound(bare, lcc.Atom(name))
	}
	return lcc.Compound(name, args...)
}

// Name returns the name of an atom or a frame, and "" for any other term.
func Name(t lcc.Term) string {
	if isBare(t) {
		return t.Arg(0).Name()
	}
	return t.Name()
}

// Args returns the arguments of a frame, and so also the items of a set or a sequence.
func Args(t lcc.Term) []lcc.Term {
	if isBare(t) {
		return nil
	}
	return t.Args()
}

// Slot returns the argument of a frame that is written :name value.
func Slot(name string, value lcc.Term) lcc.Term { return lcc.Compound(":"+name, value) }

// Agent returns the identifier of an agent, which JADE reads as an AID.
func Agent(name lcc.ID, addresses ...string) lcc.Term {
	slots := []lcc.Term{Slot("name", lcc.String(string(name)))}
	if len(addresses) > 0 {
		urls := make([]lcc.Term, len(addresses))
		for i, address := range addresses {
			urls[i] = lcc.String(address)
		}
		slots = append(slots, Slot("addresses", lcc.List(urls...)))
	}
	return Frame("agent-identifier", slots...)
}

// Action returns the content that asks an agent to do something. JADE takes an action of an ontology only in this form.
func Action(actor lcc.ID, action lcc.Term) lcc.Term { return Frame("action", Agent(actor), action) }

// Lookup returns the value of a slot of a frame. As in JADE, the case of its name does not matter.
func Lookup(frame lcc.Term, name string) (lcc.Term, bool) {
	for i := range frame.Len() {
		if arg := frame.Arg(i); isSlot(arg) && strings.EqualFold(arg.Name()[1:], name) {
			return arg.Arg(0), true
		}
	}
	return lcc.Term{}, false
}

func isBare(t lcc.Term) bool { return t.Is(bare, 1) && t.Arg(0).Kind() == lcc.AtomTerm }

func isSlot(t lcc.Term) bool { return t.Len() == 1 && strings.HasPrefix(t.Name(), ":") }
