// Package machine is one agent's state machine, with no goroutine and no I/O. Applications
// have no need of it.
//
// It has two faces. Generated code embeds a [Core], through which its states take messages,
// send them and wait. A driver, which decides when and where a machine runs, holds a
// [Machine]. The machines of one conversation have a [Shared] in common.
package machine

import (
	"slices"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/value"
	"github.com/lccgen/lccgen/lcc/version"
)

// A Role is an index into [Protocol.Roles].
type Role int16

const (
	// AnyRole stands for the wildcard in a(_, X).
	AnyRole Role = -1
	// UnknownRole marks a message that no generated machine sent, so that its clause is not known.
	UnknownRole Role = -2
)

// A Kind is an index into [Protocol.Messages].
type Kind int16

// A RoleSpec describes a role of the cast, an outside role, or an alias: a helper
// role that is used as an address.
type RoleSpec struct {
	Name string
	// Min and Max bound the number of agents. Max 0 means no upper bound.
	Min, Max int
	// Eager is set if the role can act before any message reaches it. A served
	// machine is then made when the conversation starts.
	Eager bool
	// Named holds the ids that the spec writes out. The cast must hold them.
	Named []value.ID
	// Mail describes the messages that can reach this role. It is nil if none can.
	Mail AnyMail
	// Par is set if the role uses par.
	Par bool
	// Deadlines is set if it uses deadline, whose time may lie between two messages that are waiting.
	Deadlines bool
	// Opens lists the messages with which a conversation can begin for this role.
	Opens []Kind
	// Repeats lists those of Opens that the role can also take later, and Last the messages after which it
	// sends and takes no other. They tell where a FIPA agent's part begins and ends, and so hold only what has a performative.
	Repeats, Last []Kind
	// Hears lists the roles of the cast whose end this one may wait for.
	Hears []Role
	// Sends lists the messages that this role can send. If it is not nil, a networked
	// node refuses any other from an agent of the role.
	Sends []Kind
	// Watched is set if some role waits with gone for the end of an agent in this one.
	Watched bool
	States  []StateSpec
	// Outside is set if the role is played by calls, and not by agents.
	Outside bool
	// Always and Within make this an alias. Agents of the Always roles answer
	// to it in any clause, those of the Within roles only inside its own.
	Always, Within []Role
}

// IsAlias reports whether the role has no agents of its own.
func (s *RoleSpec) IsAlias() bool { return len(s.Always)+len(s.Within) > 0 || s.Outside }

// A Protocol is what the drivers need to know about a generated package.
type Protocol struct {
	Name string
	// Token is the name of the protocol among FIPA agents, or empty if the spec gives none.
	Token string
	// Fingerprint changes with what the spec means, and not with its comments or layout.
	Fingerprint string
	// Follows describes the earlier versions whose stored machines this one takes over.
	Follows []version.Predecessor
	// Roles lists the roles of the cast, then the aliases and the outside roles.
	Roles []RoleSpec
	// Messages holds the name and arity of each kind of message.
	Messages []string
	// Late lists the messages, of those that have a performative, that may be left unread.
	Late []Kind

	lastCast atomic.Pointer[Cast] // most conversations have the cast of the one before
}

// Plays reports whether an agent cast as actual can answer to role.
func (p *Protocol) Plays(actual, role Role) bool {
	return role == actual || role == AnyRole ||
		slices.Contains(p.Roles[role].Always, actual) || slices.Contains(p.Roles[role].Within, actual)
}

// playsWithin reports whether an agent cast as actual answers to role only
// inside that role's clause.
func (p *Protocol) playsWithin(actual, role Role) bool {
	return role >= 0 && slices.Contains(p.Roles[role].Within, actual) && !slices.Contains(p.Roles[role].Always, actual)
}

func (p *Protocol) roleName(role Role) string {
	if role == AnyRole {
		return "any role"
	}
	return p.Roles[role].Name
}

// NewEnvelope returns a blank message of some kind for an agent in a role, or nil if no such message can reach it.
func (p *Protocol) NewEnvelope(receiver Role, kind Kind) AnyEnvelope {
	if mail := p.Roles[receiver].Mail; mail != nil {
		return mail.newEnvelope(kind)
	}
	return nil
}

// Sample returns a blank message of some kind, or nil if no role can be sent one.
func (p *Protocol) Sample(kind Kind) Content {
	for role := range p.Roles {
		if envelope := p.NewEnvelope(Role(role), kind); envelope != nil {
			return envelope.Content()
		}
	}
	return nil
}
