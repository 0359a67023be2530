package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An Opening is what the starter lays down for a conversation, and what an agent must
// be told before it can join. It never changes, so conversations can share one.
type Opening struct {
	*machine.Cast
	Limits      rules.Limits
	CancelPeers bool
	Text        []byte // as it travels
}

// maxNameLength bounds the bytes in the id of a conversation or an agent.
const maxNameLength = 1024

// CheckName returns an error if the id of a conversation or an agent cannot travel.
func CheckName(name string) error {
	if len(name) > maxNameLength || !utf8.ValidString(name) {
		return fmt.Errorf("the id %.40q is %w: use at most %d bytes of UTF-8", name, rules.ErrNotPortable, maxNameLength)
	}
	return nil
}

func checkNames(cast *machine.Cast) error {
	for _, id := range cast.IDs {
		if err := CheckName(string(id)); err != nil {
			return fmt.Errorf("%w: %w", rules.ErrCast, err)
		}
	}
	return nil
}

// longestLimit is a century, which leaves room to add other times to it.
const longestLimit = Instant(100 * 365 * 24 * time.Hour / time.Microsecond)

// NewOpening returns the opening of a new conversation.
func NewOpening(cast *machine.Cast, limits rules.Limits, cancelPeers bool) (*Opening, error) {
	b := jsontext.PutText([]byte{'{'}, "starter", cast.IDs[cast.Starter])
	b = append(jsontext.PutKey(b, "cast"), '{')
	for role, spec := range cast.Protocol.Roles {
		if spec.IsAlias() {
			break
		}
		b = putIDs(jsontext.PutName(b, spec.Name), cast.Players(machine.Role(role)))
	}
	b = append(b, '}')
	usual := rules.DefaultLimits
	usual.Conversations = limits.Conversations // which is each node's own
	if limits != usual {
		b = jsontext.PutCount(append(jsontext.PutKey(b, "limits"), '{'), "mailbox", min(limits.Mailbox, math.MaxInt32))
		b = jsontext.PutCount(b, "stack", min(limits.Stack, math.MaxInt32))
		b = jsontext.PutCount(b, "message_size", min(limits.MessageSize, math.MaxInt32))
		b = jsontext.PutCount(b, "age", min(Instant(0).Add(limits.Age), longestLimit))
		b = append(jsontext.PutCount(b, "idle", min(Instant(0).Add(limits.Idle), longestLimit)), '}')
	}
	b = jsontext.PutFlag(b, "cancel_peers", cancelPeers)
	return &Opening{cast, limits, cancelPeers, append(b, '}')}, checkNames(cast)
}

func putIDs(b []byte, ids []value.ID) []byte {
	b = append(b, '[')
	for _, id := range ids {
		b = jsontext.PutQuoted(jsontext.PutComma(b), id)
	}
	return append(b, ']')
}

// ParseOpening reads an opening, and checks its cast.
func ParseOpening(p *machine.Protocol, text []byte) (*Opening, error) {
	o := &Opening{Limits: rules.DefaultLimits, Text: bytes.Clone(text)}
	s, parts := jsontext.Scan(text), make([]machine.Part, len(p.Roles))
	var starter value.ID
	for key := range s.Keys() {
		switch string(key) {
		case "starter":
			starter = value.ID(s.Text())
		case "cast":
			for name := range s.Keys() {
				role := RoleNamed(p, string(name))
				if role < 0 || p.Roles[role].IsAlias() {
					s.Fail("%w: the protocol has no role %.40q", rules.ErrCast, name)
				}
				for range s.Elements() {
					parts[role].Many = append(parts[role].Many, value.ID(s.Text()))
				}
			}
		case "limits":
			scanLimits(&s, &o.Limits)
		case "cancel_peers":
			o.CancelPeers = s.Flag()
		default:
			s.Unknown(key)
		}
	}
	if err := s.Finish(); err != nil {
		return nil, err
	}
	role := slices.IndexFunc(parts, func(p machine.Part) bool { return slices.Contains(p.Many, starter) })
	if role < 0 {
		return nil, fmt.Errorf("%w: the starter %.40q is not in it", rules.ErrCast, string(starter))
	}
	cast, err := p.Cast(machine.Role(role), starter, parts)
	if err != nil {
		return nil, err
	}
	o.Cast = cast
	return o, checkNames(cast)
}

func scanLimits(s *jsontext.Scanner, l *rules.Limits) {
	size := func() int { return int(min(s.Count(), math.MaxInt32)) }
	span := func() time.Duration { return min(Instant(s.Count()), longestLimit).Since(0) }
	for key := range s.Keys() {
		switch string(key) {
		case "mailbox":
			l.Mailbox = size()
		case "stack":
			l.Stack = size()
		case "message_size":
			l.MessageSize = size()
		case "age":
			l.Age = span()
		case "idle":
			l.Idle = span()
		default:
			s.Unknown(key)
		}
	}
}

// CheckSize returns an error if the opening would leave too little of a packet for messages.
func (o *Opening) CheckSize(maxPacket int) error {
	if limit := maxPacket / 2; len(o.Text) > limit {
		return fmt.Errorf("%w: the cast takes %d bytes, and the limit is %d", rules.ErrMessageSize, len(o.Text), limit)
	}
	return nil
}

// StarterID returns the agent that began the conversation.
func (o *Opening) StarterID() value.ID { return o.IDs[o.Starter] }

// SameCast reports whether a cast is that of the opening.
func (o *Opening) SameCast(c *machine.Cast) bool {
	return o.Cast == c || o.Starter == c.Starter && slices.Equal(o.IDs, c.IDs) && slices.Equal(o.RoleOf, c.RoleOf)
}

// CheckReport returns an error if a report, which may be nil, names a stranger.
func (o *Opening) CheckReport(r *Report) error {
	if r == nil {
		return nil
	}
	for id := range r.Counts {
		if o.Number(id) < 0 {
			return errors.New("a report names an agent that is not in the cast")
		}
	}
	return nil
}

// Hears reports whether one agent may receive from another, or wait for its end.
func (o *Opening) Hears(agent, other int) bool {
	return slices.Contains(o.Spec(agent).Hears, o.RoleOf[other])
}

// Eager reports whether an agent moves without being asked.
func (o *Opening) Eager(agent int) bool { return agent == o.Starter || o.Spec(agent).Eager }

// HearsOnly reports whether nobody but other can get a machine made for agent.
func (o *Opening) HearsOnly(agent, other int) bool {
	return !o.Eager(agent) && !slices.ContainsFunc(o.Spec(agent).Hears, func(role machine.Role) bool {
		players := len(o.Players(role))
		return players > 1 || players == 1 && role != o.RoleOf[other] && role != o.RoleOf[agent]
	})
}
