package lcc

import (
	"context"
	"slices"
)

// GeneratedCodeVersion1 ties generated code to this package. If the compiler
// reports that such a constant is undefined, the code was made by an lccgen of
// another version: run go generate with the lccgen of the module version that
// go.mod requires.
const GeneratedCodeVersion1 = true

// A Role is an index into [Protocol.Roles].
type Role int16

const (
	// AnyRole stands for the wildcard in a(_, X).
	AnyRole Role = -1
	// untagged marks a message fed by hand, whose clause is not known.
	untagged Role = -2
)

// A Kind is an index into [Protocol.Messages].
type Kind int16

// A RoleSpec describes a role of the cast, or an alias: a helper role that is
// used as an address.
type RoleSpec struct {
	Name string
	// Min and Max bound the number of agents. Max 0 means no upper bound.
	Min, Max int
	// Eager is set if the role can act before any message reaches it. A served
	// machine is then made when the conversation starts.
	Eager bool
	// Named holds the ids that the spec writes out. The cast must hold them.
	Named []ID
	// Opens lists the messages with which a conversation can begin for this role.
	Opens []Kind
	// Hears lists the roles of the cast whose end this one may wait for.
	Hears []Role
	// Sends lists the messages that this role can send. If it is not nil, a networked
	// node refuses any other from an agent of the role.
	Sends []Kind
	// Transitions names each state and the branches out of it, as "state: branch branch".
	Transitions []string
	// Always and Within make this an alias. Agents of the Always roles answer
	// to it in any clause, those of the Within roles only inside its own.
	Always, Within []Role
}

func (s *RoleSpec) isAlias() bool { return len(s.Always)+len(s.Within) > 0 }

// A Protocol is what the drivers need to know about a generated package. M is
// the union of its messages.
type Protocol[M any] struct {
	Name string
	// Token is the name of the protocol among FIPA agents, or empty if the spec gives none.
	Token string
	// Fingerprint changes with what the spec means, and not with its comments or layout.
	Fingerprint string
	// Roles lists the roles of the cast, then the aliases.
	Roles []RoleSpec
	// Messages holds the name and arity of each kind of message.
	Messages []string
	// Unpack returns the message of the given kind that body holds.
	Unpack func(kind Kind, body *M) Message
	// Visit shows visit the arguments of the message of the given kind, in order.
	Visit func(kind Kind, body *M, visit Visitor)
	// Size returns the bytes of variable-size content in a message. It is nil
	// if no message has any.
	Size func(kind Kind, body *M) int
}

// A Machine is the generated state machine of one role, with a result of type
// R. It acts only through the [Core] that it was built with.
type Machine[R any] interface {
	// Advance runs states for as long as [Core.Ready] allows.
	Advance() error
	// StateName names the current state.
	StateName() string
	// Visit shows visit all that the machine must keep between steps.
	Visit(visit Visitor)
	// End is called exactly once, however the machine ends. The error is nil
	// if it finished or ended idle.
	End(ctx context.Context, err error)
	// Result is called after End, when the Core may be in use elsewhere.
	Result() R
}

// machine is a Machine of any result type.
type machine interface {
	Advance() error
	StateName() string
	Visit(visit Visitor)
	End(ctx context.Context, err error)
}

// roleTable is the roles of a protocol, indexed by Role.
type roleTable []RoleSpec

// plays reports whether an agent cast as actual can answer to role.
func (t roleTable) plays(actual, role Role) bool {
	return role == actual || role == AnyRole ||
		slices.Contains(t[role].Always, actual) || slices.Contains(t[role].Within, actual)
}

// playsWithin reports whether an agent cast as actual answers to role only
// inside that role's clause.
func (t roleTable) playsWithin(actual, role Role) bool {
	return role >= 0 && slices.Contains(t[role].Within, actual) && !slices.Contains(t[role].Always, actual)
}

func (t roleTable) name(role Role) string {
	if role == AnyRole {
		return "any role"
	}
	return t[role].Name
}
