package analysis

import (
	"maps"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
)

// A Builtin is a goal that is compiled inline, and so is no method of the handler.
type Builtin struct {
	Name   string
	Params []string
	// Holds says when it is true.
	Holds string

	kind   model.OpKind
	inputs int // how many of the first arguments must be bound
}

var builtins = byFunctor([]Builtin{
	{"true", nil, "Always holds.", model.Match, 0},
	{"false", nil, "Never holds.", model.False, 0},
	{"append", []string{"A", "B", "C"}, "C is the list A followed by the list B.", model.Append, 2},
	{"length", []string{"List", "N"}, "List has N items.", model.Length, 1},
	{"member", []string{"X", "List"}, "X is in List.", model.Member, 2},
	{"select", []string{"X", "List", "Rest"}, "X is in List, and Rest is List without the first X.", model.Select, 2},
	{"now", []string{"Time"}, "Time is the time on the node's clock.", model.Now, 0},
	{"timeout", []string{"Duration"}, `Duration, such as "5s", has passed since the choice was entered.`, model.Timeout, 1},
	{"deadline", []string{"Time"}, "Time has come.", model.Deadline, 1},
	{"gone", []string{"Id"}, "The agent Id has ended or failed, and all that it sent has arrived.", model.Gone, 1},
	{"getPeers", []string{"role", "Ids"}, "Ids lists the agents of that role, in the order of the cast.", model.Peers, 1},
	{"_findPeers", []string{"role", "Ids"}, "Ids lists the agents of that role, without this one.", model.Others, 1},
	{"getPeer", []string{"role", "Id"}, "Id plays that role. An unbound Id is bound to the first who does.", model.Peers, 1},
})

func byFunctor(list []Builtin) map[functor]Builtin {
	all := map[functor]Builtin{}
	for _, b := range list {
		all[functor{b.Name, len(b.Params)}] = b
	}
	return all
}

// Builtins returns every built-in goal, by name.
func Builtins() []Builtin {
	return slices.SortedFunc(maps.Values(builtins), func(a, b Builtin) int { return strings.Compare(a.Name, b.Name) })
}

// FindBuiltin returns the built-in goal with a name and an arity.
func FindBuiltin(name string, arity int) (Builtin, bool) {
	b, ok := builtins[functor{name, arity}]
	return b, ok
}

// ReadsCast reports whether the first argument is the name of a role.
func (b Builtin) ReadsCast() bool { return b.kind == model.Peers || b.kind == model.Others }

// String returns the goal with its parameters.
func (b Builtin) String() string {
	if b.Params == nil {
		return b.Name
	}
	return b.Name + "(" + strings.Join(b.Params, ", ") + ")"
}
