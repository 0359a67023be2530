package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/remote/calls"
	"github.com/lccgen/lccgen/lcc/internal/remote/ending"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/journal"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/remote/outbox"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A record is all that a session knows of its conversation: what a snapshot holds, and
// what follows from that. It is dropped whole when it turns out to be out of date.
type record struct {
	session  *session
	volatile bool // the network may lose packets, which changes what agents must tell each other

	// These are set once the opening has come.
	opening   *wire.Opening
	began     wire.Instant
	headers   wire.Headers
	self      int
	role      machine.Role
	isStarter bool // the agent is the starter, whose session decides when all is over
	// unversioned is set if the opening came with no version. The conversation may then be of any, so the machine sends none and reads all.
	unversioned bool
	madeUp      bool // this process has made up the conversation's id
	config      *driver.Config
	identity    *identity

	machine machine.Machine
	spec    *machine.RoleSpec // for which the machine was made
	shared  machine.Shared
	logic   machine.Logic // nil until it is built
	values  []byte        // its variables, while it is not built
	made    bool          // the machine has had a reason to run
	// Other goroutines set these, to end a step after its current state.
	interrupted, hasMail atomic.Bool

	links      link.Table
	peers      ending.Detector
	early      []*inbound.Packet // that came before their turn
	unreadable []*inbound.Packet // that another process may be able to read
	journaled  []*inbound.Packet // that the journal held when the record was loaded
	outbox     outbox.Outbox
	log        journal.Log
	keys       calls.Keys
	calling    calling
	order      order
	reports    reports
	end        duties
	finished   bool // the machine has reached an end of its role
	over       bool // the conversation is

	dirty           bool   // it must be saved
	digest          uint64 // of the variables as they were saved
	submitted       bool   // it has had no turn yet, so nobody else knows of the conversation
	savedResting    bool   // it was waiting when it was last saved
	savedUnreadable int    // the length of unreadable then
	announcing      bool   // the start must go out before the first step
	foreign         error  // why this process cannot read a tombstone's result, and so must neither save it nor act on it
	wasAsking       bool   // when it was saved, and it has not taken a step since

	moved, excused, reminded wire.Instant
	alarm                    wire.Instant // of a timer that is known to be in the network
	nextTick                 wire.Instant

	// What a turn has found so far.
	callsBefore  uint64
	callsTimed   uint64 // the machine's count of calls when the clock was last read
	stepsBegan   wire.Instant
	stepped      bool
	feeding      bool // the last step took a message
	variables    []byte
	variablesErr error
	failure      error // why the machine must fail
	setback      error // why the turn must not be committed
	verdict      wire.Over
	tooOld       bool
}

// The duties say what remains to be done for a machine that has ended.
type duties struct {
	notified bool   // the peers have been sent the end
	due      bool   // this process is to call OnEnd
	called   bool   // and it has
	owed     string // the key of the packet whose return means that OnEnd is still due
	cause    string // the same for the outbox of a done session
	repeated bool   // one of those has returned
}

// begin makes the agent part of a conversation.
func (r *record) begin(o *wire.Opening, began wire.Instant, parent context.Context, cfg *driver.Config, headers wire.Headers) {
	s, e := r.session, r.session.endpoint
	r.opening, r.began, r.isStarter = o, began, o.StarterID() == e.agent
	r.moved, r.reports.at = s.now, began
	r.self = o.Number(e.agent)
	r.role = o.RoleOf[r.self]
	r.links.Reset(len(o.IDs))
	r.peers = ending.Detector{Opening: o, Self: r.self, Links: &r.links, Ends: &r.shared}
	r.outbox.Begin(s.name, began, o, &r.links, e.node.network.MaxPacket())
	r.identity = &identity{conversation: s.name, record: r}
	r.identity.scope = machine.Scope{Cast: o.Cast, Names: r.identity, Headers: headers.Users()}
	r.headers = wire.NewHeaders(r.identity.scope.Headers, headers.KeysNameProtocol())
	if headers.KeysNameProtocol() {
		r.identity.keyPrefix = url.PathEscape(e.protocol.Name) + "/"
	}
	r.identity.context.Init(&r.identity.scope, r.self)
	r.keys.Context = &r.identity.context
	r.shared.Begin(o.Cast, nil, nil, e.node)
	r.adopt(parent, cfg)
	if spec := o.Spec(r.self); r.spec != spec {
		r.spec = spec
		r.machine = machine.New(spec, machine.Host{Interceptor: r, Go: r.startTask})
	}
	r.machine.Begin(&r.shared, &r.identity.context)
	r.machine.Wake()
}

// emptied returns a record that has only the memory of r, or nil if that is not fit for another conversation.
func (r *record) emptied() *record {
	if r == nil || !r.ended() {
		return nil
	}
	r.machine.Release(r.isStarter) // whose result has yet to be read
	*r = record{machine: r.machine, spec: r.spec, shared: r.shared, links: r.links, outbox: r.outbox}
	return r
}

// adopt gives a machine that has not been built its context and options.
func (r *record) adopt(parent context.Context, cfg *driver.Config) {
	r.identity.scope.Parent, r.config = parent, applyTo(r.opening, cfg, r.isStarter)
	r.shared.Configure(&r.config.Limits, r.config.Observers)
}

// applyTo returns base with the opening's limits. Only the starter may raise them.
func applyTo(o *wire.Opening, base *driver.Config, isStarter bool) *driver.Config {
	limits := o.Limits
	limits.Conversations = base.Limits.Conversations
	if !isStarter {
		limits = rules.Min(base.Limits, limits)
	}
	if limits == base.Limits {
		return base
	}
	changed := *base
	changed.Limits = limits
	return &changed
}

// noteProgress says that the agent has done or been given something.
func (r *record) noteProgress() {
	r.moved = r.session.now
	r.dirty = true
	r.reports.due = true
}

// halt makes the machine fail in this turn, unless cause is nil.
func (r *record) halt(cause error) { r.failure = cmp.Or(r.failure, cause) }

// failing returns why the machine must fail, if it must.
func (r *record) failing() error {
	if r.failure != nil {
		return r.failure
	}
	return failureOf(r.verdict, &r.config.Limits)
}

func (r *record) cancelsWithStarter() bool {
	return r.opening.CancelPeers || driver.CancelsWithStarter(r.config, r.session.endpoint.service(r.role))
}

// packetKey names a packet in a tombstone.
func (r *record) packetKey(a *inbound.Packet) string {
	e := r.session.endpoint
	b := make([]byte, 0, 512)
	for _, part := range [...]string{e.protocol.Name, string(a.From), string(e.agent)} {
		b = append(append(b, part...), 0xff)
	}
	sum := sha256.Sum256(append(b, a.Data...))
	return hex.EncodeToString(sum[:12])
}

// pattern returns what the packets of the outbox have in common.
func (r *record) pattern() backend.Packet {
	packet := r.session.endpoint.packet("", nil)
	if r.unversioned {
		packet.Headers = nil
	}
	packet.Headers = r.headers.With(packet.Headers)
	packet.Final = r.isStarter && r.ended()
	packet.First = r.madeUp && !r.volatile
	return packet
}
