package remote

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A record is all that a session knows of its conversation: what a snapshot holds, and
// what follows from that. It is dropped whole when it turns out to be out of date.
type record struct {
	owner *session

	// These are set once the opening has come.
	machine  machine.Machine
	logic    machine.Logic // nil until it is built
	shared   machine.Shared
	spec     *machine.RoleSpec // for which the machine was made
	identity *identity
	config   *driver.Config
	self     int
	role     machine.Role

	finished bool // the machine has reached an end of its role
	// Other goroutines set these, to end a step after its current state.
	interrupted, hasMail atomic.Bool

	revision uint64
	dirty    bool // it must be saved
	stored   struct {
		size   int
		digest uint64 // of the variables
	}

	opening   *wire.Opening // nil until the opening has come
	began     wire.Instant
	isStarter bool            // the agent is the starter, whose session decides when all is over
	links     []*link         // by agent, nil where there has been no contact
	early     []*arrival      // that came before their turn
	drafted   []int           // agents to whom there is something to send
	outbox    []wire.Outgoing // sealed, and perhaps not published
	room      int             // for the messages in one packet
	written   int             // bytes of messages in this turn

	made        bool   // the machine has had a reason to run
	values      []byte // its variables, while it is not built
	unannounced bool   // the start must go out before the first step
	moved       wire.Instant
	alarm       wire.Instant // of a timer that is known to be in the network

	taken        int64 // messages, in all
	lastFrom     int
	callBase     uint64 // what [record.calls] takes off the machine's own count
	wakes        int64
	tookMessage  bool // in the current state
	conditionMet bool // the same
	feeding      bool // the last step took a message

	reports    int64
	reportedAt wire.Instant
	unreported bool

	// What a turn has found so far.
	resend       bool // the outbox is from a snapshot
	callsBefore  uint64
	stepped      bool
	variables    []byte
	variablesErr error
	failure      error
	verdict      wire.Over

	over      bool // the conversation is
	endCalled bool
	notified  bool   // the peers have been sent the end
	owed      string // the key of the packet whose return means that OnEnd is still due
	cause     string // the same for the outbox of a done session
	endDue    bool   // this process is to call OnEnd
	nextTick  wire.Instant
}

// owedAlways makes OnEnd due for whoever loads the snapshot.
const owedAlways = "*"

// A link is what an agent knows of its dealings with one peer.
type link struct {
	wire.Peer
	unread int
	draft  *draft

	// On a volatile node.
	promised int64 // items that the peer is known to have sent
	silence  int   // ticks since it was heard
	gap      int   // ticks for which promised items have been missing
}

const (
	// halfWindow is in bytes, with each message counting as lightestMessage at least.
	halfWindow      = 256 << 10
	lightestMessage = 2 << 10
	window          = 2 * halfWindow / lightestMessage
	// maxGap is further ahead than a sender that keeps to its window can be.
	maxGap = 8 * window
)

func (l *link) blocked() bool { return l.Load >= halfWindow && l.Acked < l.Asked }

// begin makes the agent part of a conversation.
func (s *session) begin(c *wire.Opening, began wire.Instant, parent context.Context, cfg *driver.Config) {
	r := s.record
	r.opening, r.began, r.isStarter = c, began, c.StarterID() == s.agent
	r.moved, r.reportedAt = s.now, began
	r.self = c.Number(s.agent)
	r.role = c.RoleOf[r.self]
	r.links = make([]*link, len(c.IDs))
	r.identity = &identity{conversation: s.name, record: r}
	r.identity.scope = machine.Scope{Cast: c.Cast, Names: r.identity}
	r.identity.context.Init(&r.identity.scope, r.self)
	r.shared.Begin(c.Cast, nil, nil, realClock{})
	r.adopt(parent, cfg)
	if spec := c.Spec(r.self); r.spec != spec {
		r.spec = spec
		r.machine = machine.New(spec, machine.Host{Interceptor: r})
	}
	r.machine.Begin(&r.shared, &r.identity.context)
	r.machine.Wake()
	r.room = s.network.MaxPacket() - len(c.Text) - len(jsontext.PutQuoted(make([]byte, 0, 64), s.name)) - envelopeOverhead
}

type realClock struct{}

func (realClock) Now() time.Time { return time.Now() }

// envelopeOverhead is room for an envelope's keys and numbers.
const envelopeOverhead = 256

// adopt gives a machine that has not been built its context and options.
func (r *record) adopt(parent context.Context, cfg *driver.Config) {
	r.identity.scope.Parent, r.config = parent, applyTo(r.opening, cfg, r.isStarter)
	r.shared.Configure(&r.config.Limits, r.config.Observers)
}

// expires returns when the conversation will be too old, however active it is.
func (r *record) expires() wire.Instant {
	return expiry(&r.config.Limits, lifetime(r.began, r.began.Add(r.config.Limits.Age)))
}

func (r *record) link(agent int) *link {
	if r.links[agent] == nil {
		r.links[agent] = new(link)
	}
	return r.links[agent]
}

// gone reports whether nothing more need be sent to a peer.
func (r *record) gone(agent int) bool {
	return r.hasEnded(agent) || r.links[agent] != nil && r.links[agent].Closed
}
