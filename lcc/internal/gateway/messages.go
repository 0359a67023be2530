package gateway

import (
	"slices"

	"github.com/lccgen/lccgen/lcc/machine"
)

// A MessageSpec describes a message that one role sends to another.
type MessageSpec struct {
	Kind machine.Kind
	Name string // with its arity, as in offer/1
	Act  string // empty if it has no performative
	// First is set if its receiver takes it only as the first message of a conversation.
	First bool

	last bool // its sender says and hears no more
	late bool // it may be left unread
}

// between returns the messages that one role may send to another.
func between(p *machine.Protocol, from, to machine.Role) []MessageSpec {
	sender, receiver := &p.Roles[from], &p.Roles[to]
	var specs []MessageSpec
	for kind := range machine.Kind(len(p.Messages)) {
		envelope := p.NewEnvelope(to, kind)
		// A role that has no states is one that the spec leaves undefined, and so may send anything.
		if envelope == nil || sender.States != nil && !slices.Contains(sender.Sends, kind) {
			continue
		}
		spec := MessageSpec{
			Kind: kind, Name: p.Messages[kind],
			First: slices.Contains(receiver.Opens, kind) && !slices.Contains(receiver.Repeats, kind),
			last:  slices.Contains(sender.Last, kind), late: slices.Contains(p.Late, kind),
		}
		if m, ok := envelope.Content().Message(kind).(interface{ Act() string }); ok {
			spec.Act = m.Act()
		}
		specs = append(specs, spec)
	}
	return specs
}

// AwaitsEither reports whether the local agent has a state in which it takes a message of either performative.
func (l *Link) AwaitsEither(act, other string) bool {
	return slices.ContainsFunc(l.cast.Spec(l.local()).States, func(s machine.StateSpec) bool {
		awaits := func(act string) bool {
			return slices.ContainsFunc(l.Accepts, func(m MessageSpec) bool {
				return m.Act == act && slices.ContainsFunc(s.Awaits, func(a machine.Awaited) bool { return a.Message == m.Name })
			})
		}
		return awaits(act) && awaits(other)
	})
}

// talkTo reports whether a message may pass between a local and a foreign agent.
func talkTo(cast *machine.Cast, local, foreign int) bool {
	return slices.Contains(cast.Spec(local).Hears, cast.RoleOf[foreign]) || len(between(cast.Protocol, cast.RoleOf[local], cast.RoleOf[foreign])) > 0
}

// ofKind returns the message of a kind that is known to be in the list.
func ofKind(specs []MessageSpec, kind machine.Kind) MessageSpec {
	return specs[slices.IndexFunc(specs, func(m MessageSpec) bool { return m.Kind == kind })]
}
