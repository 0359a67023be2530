package wire

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/machine"
)

// wildcard is the name of [machine.AnyRole] in a message's tag.
const wildcard = "_"

func roleTag(p *machine.Protocol, role machine.Role) string {
	if role == machine.AnyRole {
		return wildcard
	}
	return p.Roles[role].Name
}

// RoleNamed returns the role or alias of a name, or [machine.UnknownRole].
func RoleNamed(p *machine.Protocol, name string) machine.Role {
	for role := range p.Roles {
		if p.Roles[role].Name == name {
			return machine.Role(role)
		}
	}
	if name == wildcard {
		return machine.AnyRole
	}
	return machine.UnknownRole
}

// AppendMessage writes one element of an envelope's messages.
func AppendMessage(b []byte, cast *machine.Cast, envelope machine.AnyEnvelope) ([]byte, error) {
	p, h := cast.Protocol, envelope.Head()
	b = jsontext.PutText(append(b, '{'), "name", p.Messages[h.Kind])
	if h.SentAs != h.Role {
		b = jsontext.PutText(b, "as", roleTag(p, h.SentAs))
	}
	if h.SentTo != cast.RoleOf[h.To.Agent()] {
		b = jsontext.PutText(b, "to", roleTag(p, h.SentTo))
	}
	w := newValueWriter(jsontext.PutKey(b, "args"))
	envelope.Content().Visit(h.Kind, w.visit)
	b, err := w.finish()
	if err != nil {
		return nil, fmt.Errorf("cannot send %s: %w", p.Messages[h.Kind], err)
	}
	return append(b, '}'), nil
}

// keyLength is that of the result of [OutsideKey].
const keyLength = 24

// OutsideKey returns what a machine keeps of a sender's idempotency key. For no key it makes one up.
func OutsideKey(key string) string {
	sum := sha256.Sum256([]byte(cmp.Or(key, rand.Text())))
	return hex.EncodeToString(sum[:keyLength/2])
}

// OutsideMessage writes a message of an outside role, unless it is over the conversation's limit.
func OutsideMessage(o *Opening, envelope machine.AnyEnvelope) ([]byte, error) {
	var shared machine.Shared
	shared.Begin(o.Cast, &o.Limits, nil, nil)
	if err := shared.CheckSize(envelope); err != nil {
		return nil, err
	}
	return AppendMessage(nil, o.Cast, envelope)
}

// FromOutside stands for the sender of an outside role's message, where others have their number in the cast.
const FromOutside = -1

// ScanMessage reads a message to an agent of a cast, and checks it against the protocol.
// It may overwrite and return spare, which is nil or an earlier result for a receiver in the same role.
func ScanMessage(s *jsontext.Scanner, cast *machine.Cast, from, to int, author Author, spare machine.AnyEnvelope) (machine.AnyEnvelope, error) {
	p, sender, receiver := cast.Protocol, machine.UnknownRole, cast.RoleOf[to]
	if from != FromOutside {
		sender = cast.RoleOf[from]
	}
	h := machine.Header{Role: sender, SentAs: sender, SentTo: receiver, From: machine.PeerOf(from), To: machine.PeerOf(to)}
	var name []byte
	args := newValueReader(true)
	for key := range s.Keys() {
		switch string(key) {
		case "name":
			name = s.Text()
		case "as":
			h.SentAs = RoleNamed(p, string(s.Text()))
		case "to":
			h.SentTo = RoleNamed(p, string(s.Text()))
		case "args":
			args.scan(s)
		default:
			s.Unknown(key)
		}
	}
	h.Kind = machine.Kind(slices.IndexFunc(p.Messages, func(known string) bool { return known == string(name) }))
	envelope := spare
	if spare == nil || spare.Head().Kind != h.Kind {
		envelope = p.NewEnvelope(receiver, h.Kind)
	}
	switch {
	case s.Err() != nil:
		return nil, s.Err()
	case h.Kind < 0:
		return nil, fmt.Errorf("the protocol has no message %.40q", name)
	case from == FromOutside:
		envelope = cast.OutsideEnvelope(h.Kind, to)
		if envelope == nil {
			return nil, fmt.Errorf("no outside role sends %s to %s", name, p.Roles[receiver].Name)
		}
		h = *envelope.Head()
	case author.IsBoundBy(p) && p.Roles[sender].Sends != nil && !slices.Contains(p.Roles[sender].Sends, h.Kind) || envelope == nil:
		return nil, fmt.Errorf("the role %s does not send %s to %s", p.Roles[sender].Name, name, p.Roles[receiver].Name)
	case h.SentAs == machine.UnknownRole || h.SentTo == machine.UnknownRole || !p.Plays(sender, h.SentAs) || !p.Plays(receiver, h.SentTo):
		return nil, fmt.Errorf("%s is tagged with a role that its sender or receiver does not play", name)
	}
	*envelope.Head() = h
	args.byPlace = arrangeByPlace(args.unread, p, envelope, author)
	envelope.Content().Visit(h.Kind, args.visit)
	if err := args.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return envelope, nil
}

// CheckMessageTypes returns an error if an argument of some message cannot travel.
func CheckMessageTypes(p *machine.Protocol) error {
	for kind := range machine.Kind(len(p.Messages)) {
		if sample := p.Sample(kind); sample != nil {
			if err := CheckTypes(func(visit machine.Visitor) { sample.Visit(kind, visit) }); err != nil {
				return fmt.Errorf("in the message %s, %w", p.Messages[kind], err)
			}
		}
	}
	return nil
}
