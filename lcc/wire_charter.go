package lcc

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"time"
	"unicode/utf8"
)

// A charter is what the starter lays down for a conversation, and what an agent must
// be told before it can join. It never changes, so conversations can share one.
type charter struct {
	*roster
	limits      Limits
	cancelPeers bool
	text        []byte // as it travels
}

func checkName(name string) error {
	if len(name) > maxNameLength || !utf8.ValidString(name) {
		return fmt.Errorf("the id %.40q is %w: use at most %d bytes of UTF-8", name, ErrNotPortable, maxNameLength)
	}
	return nil
}

func (r *roster) checkNames() error {
	for _, id := range r.ids {
		if err := checkName(string(id)); err != nil {
			return fmt.Errorf("%w: %w", ErrCast, err)
		}
	}
	return nil
}

func newCharter(r *roster, cfg *config) (*charter, error) {
	if err := r.checkNames(); err != nil {
		return nil, err
	}
	b := putText([]byte{'{'}, "starter", r.ids[r.starter])
	b = append(putKey(b, "cast"), '{')
	for role := range r.roles {
		if r.roles[role].isAlias() {
			break
		}
		b = append(putName(b, r.roles[role].Name), '[')
		for _, id := range r.players[role] {
			b = putQuoted(putComma(b), id)
		}
		b = append(b, ']')
	}
	b = append(b, '}')
	l, usual := cfg.limits, defaultConfig.limits
	if l.Conversations = usual.Conversations; l != usual {
		b = putCount(append(putKey(b, "limits"), '{'), "mailbox", min(l.Mailbox, math.MaxInt32))
		b = putCount(b, "stack", min(l.Stack, math.MaxInt32))
		b = putCount(b, "message_size", min(l.MessageSize, math.MaxInt32))
		b = putCount(b, "age", min(instant(0).add(l.Age), longestLimit))
		b = append(putCount(b, "idle", min(instant(0).add(l.Idle), longestLimit)), '}')
	}
	b = putFlag(b, "cancel_peers", cfg.cancelPeers)
	return &charter{r, cfg.limits, cfg.cancelPeers, append(b, '}')}, nil
}

// longestLimit is a century, which leaves room to add other times to it.
const longestLimit = instant(100 * 365 * 24 * time.Hour / time.Microsecond)

func parseCharter(protocol string, roles roleTable, text []byte) (*charter, error) {
	c := &charter{limits: defaultConfig.limits, text: bytes.Clone(text)}
	s, cast := scanner{data: text}, make([]Part, len(roles))
	var starter ID
	for key := range s.keys() {
		switch string(key) {
		case "starter":
			starter = ID(s.text())
		case "cast":
			for name := range s.keys() {
				role := roles.named(name)
				if role < 0 || roles[role].isAlias() {
					s.fail("%w: the protocol has no role %.40q", ErrCast, name)
				}
				for range s.elements() {
					cast[role].Many = append(cast[role].Many, ID(s.text()))
				}
			}
		case "limits":
			c.limits.scan(&s)
		case "cancel_peers":
			c.cancelPeers = s.flag()
		default:
			s.unknown(key)
		}
	}
	if err := s.finish(); err != nil {
		return nil, err
	}
	role := slices.IndexFunc(cast, func(p Part) bool { return slices.Contains(p.Many, starter) })
	if role < 0 {
		return nil, fmt.Errorf("%w: the starter %.40q is not in it", ErrCast, string(starter))
	}
	var err error
	if c.roster, err = newRoster(protocol, roles, Role(role), starter, cast); err != nil {
		return nil, err
	}
	return c, c.checkNames()
}

func (l *Limits) scan(s *scanner) {
	size := func() int { return int(min(s.count(), math.MaxInt32)) }
	span := func() time.Duration { return min(s.instant(), longestLimit).since(0) }
	for key := range s.keys() {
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
			s.unknown(key)
		}
	}
}

func (c *charter) starterID() ID { return c.ids[c.starter] }

func (c *charter) sameCast(other *charter) bool {
	return c == other || c.starter == other.starter && slices.Equal(c.ids, other.ids) && slices.Equal(c.roleOf, other.roleOf)
}

// applyTo returns base with the charter's limits. Only its author may raise them.
func (c *charter) applyTo(base *config, author bool) *config {
	l, most := c.limits, base.limits
	if !author {
		l.Mailbox, l.Stack = min(l.Mailbox, most.Mailbox), min(l.Stack, most.Stack)
		l.MessageSize = min(l.MessageSize, most.MessageSize)
		l.Age, l.Idle = min(l.Age, most.Age), min(l.Idle, most.Idle)
	}
	if l.Conversations = most.Conversations; l == most {
		return base
	}
	changed := *base
	changed.limits = l
	return &changed
}

func (r *roster) holdsAll(counts map[ID]traffic) bool {
	for id := range counts {
		if r.search(id) < 0 {
			return false
		}
	}
	return true
}

// hears reports whether one agent may receive from another, or wait for its end.
func (r *roster) hears(agent, other int) bool {
	return slices.Contains(r.roles[r.roleOf[agent]].Hears, r.roleOf[other])
}

// eager reports whether an agent moves without being asked.
func (r *roster) eager(agent int) bool { return agent == r.starter || r.roles[r.roleOf[agent]].Eager }

// hearsOnly reports whether nobody but other can get a machine made for agent.
func (r *roster) hearsOnly(agent, other int) bool {
	return !r.eager(agent) && !slices.ContainsFunc(r.roles[r.roleOf[agent]].Hears, func(role Role) bool {
		players := len(r.players[role])
		return players > 1 || players == 1 && role != r.roleOf[other] && role != r.roleOf[agent]
	})
}
