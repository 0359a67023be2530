package lcc

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
)

// A record is all that a seat knows of its conversation: what a snapshot holds, and
// what follows from that. It is dropped whole when it turns out to be out of date.
type record[M any] struct {
	byHand[M]
	*identity          // nil until the opening has come
	desk      *desk[M] // nil between turns

	revision uint64
	dirty    bool // it must be saved
	stored   struct {
		size   int
		digest uint64 // of the variables
	}

	charter    *charter // nil until the opening has come
	began      instant
	leads      bool       // the agent is the starter, whose seat decides when all is over
	links      []*link    // by agent, nil where there has been no contact
	spareLinks []*link    // blank ones
	early      []*arrival // that came before their turn
	drafted    []int      // agents to whom there is something to send
	outbox     []bundle   // sealed, and perhaps not published
	room       int        // for the messages in one packet
	written    int        // bytes of messages in this turn

	made        bool   // the machine has had a reason to run
	values      []byte // its variables, while it is not built
	unannounced bool   // the start must go out before the first step
	moved       instant
	alarm       instant // of a timer that is known to be in the network

	taken    int64 // messages, in all
	lastFrom int
	callBase uint64 // the count of calls when the last message was taken
	wakes    int64
	feeding  bool // the last step took a message

	reports    int64
	reportedAt instant
	unreported bool

	// What a turn has found so far.
	resend       bool // the outbox is from a snapshot
	callsBefore  uint64
	stepped      bool
	variables    []byte
	variablesErr error
	doom         error
	verdict      verdict

	over      bool // the conversation is
	endCalled bool
	notified  bool   // the peers have been sent the end
	owed      string // the key of the packet whose return means that OnEnd is still due
	cause     string // the same for the outbox of a spent seat
	endDue    bool   // this process is to call OnEnd
	nextTick  instant
}

// An identity is the part of a record that handlers can keep, and so is never used again.
type identity struct {
	scope   scope
	context agentContext
}

// owedAlways makes OnEnd due for whoever loads the snapshot.
const owedAlways = "*"

// A link is what an agent knows of its dealings with one peer.
type link struct {
	traffic
	heard  bool  // so the peer has the charter
	closed bool  // the peer has ended, though it owes no notice
	taken  int64 // messages
	unread int

	// The sender asks for an ack after each half of its window, and waits if the
	// second half fills before the first is answered.
	load         int
	asked, acked int64

	report *report // the peer's latest, at the starter's seat
	draft  *draft

	// On a volatile node.
	promised int64 // items that the peer is known to have sent
	silence  int   // ticks since it was heard
	gap      int   // ticks for which promised items have been missing
}

// A draft is a letter that is being written.
type draft struct {
	letter
	opens bool
}

// A bundle is the body of a letter, and all who are to get it.
type bundle struct {
	to    []ID
	opens bool
	body  []byte
}

const (
	// halfWindow is in bytes, with each message counting as lightestMessage at least.
	halfWindow      = 256 << 10
	lightestMessage = 2 << 10
	window          = 2 * halfWindow / lightestMessage
	// maxGap is further ahead than a sender that keeps to its window can be.
	maxGap = 8 * window
)

func (l *link) blocked() bool { return l.load >= halfWindow && l.acked < l.asked }

// begin seats the agent in a conversation.
func (s *seat[M]) begin(c *charter, began instant, parent context.Context, cfg *config) {
	r := s.record
	r.charter, r.began, r.leads, r.lateEnd = c, began, c.starterID() == s.agent, true
	r.moved, r.reportedAt, r.identity = s.now, began, new(identity)
	r.links = resized(r.links, len(c.ids))
	r.scope.roster, r.scope.name, r.scope.callName = c.roster, s.name, r
	r.context.scope, r.context.number = &r.scope, int32(c.search(s.agent))
	r.stage.set(c.roster, cfg)
	r.adopt(parent, cfg)
	r.core.seat(s.protocol, &r.stage, &r.context)
	r.core.tap, r.core.followed = r, true
	r.room = s.network.MaxPacket() - len(c.text) - len(putQuoted(make([]byte, 0, 64), s.name)) - letterOverhead
}

// letterOverhead is room for an envelope's keys and numbers.
const letterOverhead = 256

// adopt gives a machine that has not been built its context and options.
func (r *record[M]) adopt(parent context.Context, cfg *config) {
	r.scope.parent, r.stage.config = parent, r.charter.applyTo(cfg, r.leads)
	r.core.observed = len(cfg.observers) > 0
}

func (r *record[M]) expires() instant { return r.began.add(r.stage.limits.Age) }

func (r *record[M]) link(agent int) *link {
	if r.links[agent] == nil {
		r.links[agent] = popOrNew(&r.spareLinks)
	}
	return r.links[agent]
}

// gone reports whether nothing more need be sent to a peer.
func (r *record[M]) gone(agent int) bool {
	return r.stage.fates[agent] != fateOpen || r.links[agent] != nil && r.links[agent].closed
}

func (r *record[M]) draftTo(agent int) *draft {
	l := r.link(agent)
	if l.draft == nil {
		l.draft = popOrNew(&r.desk.drafts)
		r.drafted = append(r.drafted, agent)
	}
	return l.draft
}

// itemTo numbers the next item for a peer, and returns the draft that is to hold it.
func (r *record[M]) itemTo(agent int) *draft {
	l, d := r.link(agent), r.draftTo(agent)
	if l.sent++; d.seq == 0 {
		d.seq = l.sent
	}
	d.opens = d.opens || l.sent == 1
	return d
}

func (r *record[M]) sending(e *Envelope[M]) error {
	to, p := int(e.to), r.core.protocol
	text, err := p.appendMessage(append(r.desk.message[:0], '['), e, r.charter.roleOf[to])
	switch r.desk.message = text; {
	case err != nil:
		return err
	case len(text) > r.room:
		return fmt.Errorf("%w: %s takes %d bytes as JSON, and a packet has room for %d",
			ErrMessageSize, p.Messages[e.Kind], len(text), r.room)
	case r.gone(to):
		return nil
	}
	l := r.link(to)
	if l.draft != nil && len(l.draft.messages)+len(text) > r.room {
		r.sealDraft(to)
	}
	d := r.itemTo(to)
	if len(d.messages) == 0 {
		d.messages = append(d.messages, text...)
	} else {
		d.messages = append(append(d.messages, ','), text[1:]...)
	}
	l.load += max(len(text), lightestMessage)
	if r.written += len(text); r.written > halfWindow/2 || l.blocked() {
		r.core.fuel = 0
	}
	return nil
}

func (r *record[M]) taking(e *Envelope[M]) {
	l := r.link(int(e.from))
	l.taken++
	l.unread--
	r.taken++
	r.lastFrom, r.callBase, r.feeding, r.dirty = int(e.from), r.context.calls, true, true
	r.core.pending.flags |= tookMessage
}

// callsPerState divides the count of calls since the last message into states left and calls in the current one.
const callsPerState = 1 << 24

// movedOn forgets how often the last state asked its goals while it waited, which differs from run to run.
func (r *record[M]) movedOn() {
	r.context.calls = r.callBase + ((r.context.calls-r.callBase)/callsPerState+1)*callsPerState
}

// afterEnd names the calls of a machine that has ended.
type afterEnd struct{}

func (afterEnd) nameCall() string { return "end" }

// nameCall names a call by its cause. A count of all calls would not do, as a step
// that is run again may find the messages of different senders in another order.
func (r *record[M]) nameCall() string {
	call := r.context.calls - r.callBase
	switch {
	case r.core.machine == nil:
		return "new"
	case r.core.pending.flags&tookMessage != 0:
		from := url.PathEscape(string(r.charter.ids[r.lastFrom]))
		return "from/" + from + "/" + strconv.FormatInt(r.links[r.lastFrom].taken, 10) + "." + strconv.FormatUint(call, 10)
	}
	where := "in"
	if r.core.pending.flags&eventCame != 0 {
		where = "after"
	}
	return fmt.Sprintf("%s/%s/%d.%d.%d.%d", where, url.PathEscape(r.core.machine.StateName()), r.taken, r.wakes, call/callsPerState, call%callsPerState)
}

// sealDraft moves the draft for a peer, if there is one, to the outbox.
func (r *record[M]) sealDraft(agent int) {
	l := r.links[agent]
	d := l.draft
	if d == nil {
		return
	}
	if len(d.messages) > 0 {
		d.messages = append(d.messages, ']')
		if l.load >= halfWindow && l.acked >= l.asked {
			d.ask, l.asked, l.load = true, l.sent, 0
		}
	}
	l.draft, r.dirty = nil, true
	opens := d.opens && !l.heard && agent != r.charter.starter
	if d.report != nil && len(d.messages)+len(d.report.append(nil)) > r.room && len(d.messages) > 0 {
		// The report is true only once the messages have been taken in, which its counts say.
		rest := letter{report: d.report}
		if d.end != "" {
			rest.seq, rest.end, d.end = l.sent, d.end, ""
		}
		d.report = nil
		defer r.pack(agent, false, rest.appendBody(nil))
	}
	start := len(r.desk.text)
	r.desk.text = d.appendBody(r.desk.text)
	r.pack(agent, opens, r.desk.text[start:])
	r.desk.discard(d)
}

// pack adds a letter to the outbox. A broadcast is kept once.
func (r *record[M]) pack(agent int, opens bool, body []byte) {
	to := r.charter.ids[agent : agent+1 : agent+1]
	if n := len(r.outbox); n > 0 && r.outbox[n-1].opens == opens && slices.Equal(r.outbox[n-1].body, body) {
		r.outbox[n-1].to = append(r.outbox[n-1].to, to...)
		return
	}
	r.outbox = append(r.outbox, bundle{to, opens, body})
}

func (r *record[M]) sealDrafts() {
	for _, agent := range r.drafted {
		r.sealDraft(agent)
	}
	r.drafted, r.written = r.drafted[:0], 0
}

// heldBack reports whether the machine must wait for a receiver to catch up.
func (r *record[M]) heldBack() bool {
	for agent, l := range r.links {
		if l != nil && l.blocked() && !r.gone(agent) {
			return true
		}
	}
	return false
}

// runnable reports whether a step would make progress.
func (r *record[M]) runnable() bool {
	return r.made && !r.ended() && !r.core.waiting() && !r.heldBack()
}

// wakeTime returns when the machine's timer is due, if it has one.
func (r *record[M]) wakeTime() instant {
	if until, ok := r.deadline(); ok {
		return notBefore(until)
	}
	return 0
}

// fail ends the machine with an error, unless it has ended.
func (r *record[M]) fail(cause error) {
	if !r.ended() {
		r.end(cause)
	}
}

// recordPeerEnd notes that a peer has ended, unless that is known.
func (r *record[M]) recordPeerEnd(agent int, failed bool) {
	if agent != r.core.self && r.stage.fates[agent] == fateOpen {
		r.stage.recordEnd(agent, failed)
		r.core.unpark()
	}
}
