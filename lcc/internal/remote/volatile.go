package remote

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/remote/loop"
	"github.com/lccgen/lccgen/lcc/internal/remote/outbox"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// volatile is the mode in which machines are only in memory. No turn waits for the network: it adds
// its packets to a batch, which is published when the sessions that were already queued have had their turns.
type volatile struct {
	endpoint *endpoint

	mu         sync.Mutex
	batch      outputBatch
	spare      outputBatch
	publishing bool // a call of publishBatch is in a loop's queue, or under way
}

type outputBatch struct {
	outbox.Batch
	senders []string // the conversations that fail if it cannot be published
}

func (*volatile) newStorage(string) *storage    { return nil }
func (*volatile) open() error                   { return nil }
func (*volatile) flush(context.Context, string) {}
func (*volatile) close()                        {}
func (*volatile) servicesChanged()              {}
func (*volatile) claim(*session) error          { return nil }
func (*volatile) catchUp(wire.Instant) error    { return nil }
func (*volatile) needsGrace(*session) bool      { return true }

// setBack is never needed, as nothing in a volatile turn can fail.
func (*volatile) setBack(s *session, err error) { s.giveUp(err) }

func (v *volatile) wake(conversation string) bool {
	v.endpoint.mu.Lock()
	defer v.endpoint.mu.Unlock()
	s := v.endpoint.sessions[conversation]
	if s == nil {
		return false
	}
	s.request(requestWake)
	return s.view.record != nil && !s.view.ended
}

func (v *volatile) publish(packet backend.Packet) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.batch.Packets = append(v.batch.Packets, packet)
	v.publishLater()
	return nil
}

// publishLater needs the lock.
func (v *volatile) publishLater() {
	if !v.publishing {
		v.publishing = true
		v.endpoint.loop.Add(v)
	}
}

// Work passes the batch to the node's loop for output. That publishes the batches of all agents
// back to back, which lets the network send them in one write.
func (v *volatile) Work() { v.endpoint.node.output.Add(loop.Func(v.publishBatch)) }

func (v *volatile) publishBatch() {
	e := v.endpoint
	v.mu.Lock()
	b := v.batch
	v.batch, v.spare = v.spare, outputBatch{}
	v.mu.Unlock()
	if err := e.node.network.Publish(e.node.ctx, b.Packets); err != nil {
		e.mu.Lock()
		for _, conversation := range b.senders {
			if s := e.sessions[conversation]; s != nil {
				s.interrupt(fmt.Errorf("%w: %w", rules.ErrLost, err))
			}
		}
		e.mu.Unlock()
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(b.senders)
	v.spare = outputBatch{b.Emptied(), b.senders[:0]}
	v.publishing = len(v.batch.Packets) > 0
	if v.publishing {
		e.loop.Add(v)
	}
}

// arrived answers for a session whose handler blocks, so that its peers neither give it up nor wait for the handler.
func (v *volatile) arrived(s *session, a *inbound.Packet) (settled bool) {
	asksReceipt := a.Ask && a.End != ""
	if !a.Probe && !asksReceipt || s.view.record == nil || a.Began != s.view.began || s.turnLength() <= min(slowTurn, v.endpoint.node.tick()) {
		return false
	}
	var answer wire.Envelope
	if a.From == s.view.opening.StarterID() {
		received := s.view.fromStarter
		for _, queued := range append(s.inbox[:len(s.inbox):len(s.inbox)], a) {
			if queued.From == a.From && queued.Seq == received+1 {
				received += queued.Items()
				if queued.End != "" {
					answer.Ack = received
				}
			}
		}
	}
	v.endpoint.send(s.name, a.Began, a.From, answer)
	if a.Seq != 0 || a.Report != nil || s.turnLength() <= min(v.endpoint.node.tick(), time.Second) {
		return false
	}
	a.Done()
	return true
}

func (v *volatile) acquire(s *session) error {
	if s.record == nil {
		s.startAfresh()
	}
	return nil
}

// checkContact probes the peers that have been silent, and gives up on one that stays so.
func (r *record) checkContact() {
	s, n := r.session, r.session.endpoint.node
	if n.halted.Load() {
		r.halt(rules.ErrNodeClosed)
	}
	if r.nextTick == 0 {
		r.nextTick = s.now.Add(n.tick())
	}
	if s.now < r.nextTick || r.over {
		return
	}
	r.nextTick = s.now.Add(n.tick())
	var lost []value.ID
	for _, agent := range r.peers.Involved() {
		// The starter's session answers for as long as the conversation lasts.
		answers := agent == r.opening.Starter && !r.links.To(agent).Closed && (r.ended() || !r.leftAlone())
		if r.peers.Gone(agent) && !answers {
			continue
		}
		l, id := r.links.To(agent), r.opening.IDs[agent]
		switch probe, isLost := l.Tick(slices.ContainsFunc(s.pending, func(a *inbound.Packet) bool { return a.From == id })); {
		case isLost:
			lost = append(lost, id)
		case probe:
			d := r.outbox.To(agent)
			d.Probe, d.Sent, d.Ack = true, l.Sent, l.Received
		}
	}
	if lost == nil {
		// A report is not numbered, so it is sent again in case it was lost.
		r.reports.due = r.reports.due || r.reports.number > 0
		return
	}
	r.halt(fmt.Errorf("%w: a packet from %s is missing, or it does not answer within %v",
		rules.ErrLost, rules.QuoteIDs(lost), n.config.Patience.Round(time.Millisecond)))
	r.verdict = wire.OverLost
	if !r.isStarter {
		r.outbox.To(r.opening.Starter).Over = wire.OverLost
	}
}

func (v *volatile) commit(s *session) error {
	r := s.record
	if r.opening == nil {
		return nil
	}
	r.outbox.Seal()
	r.dirty, r.announcing = false, false
	if len(r.outbox.Sealed()) == 0 {
		return nil
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	// A header costs NATS about a tenth of a message. Once a volatile agent has joined, it needs the version
	// only to read arguments whose names it cannot know, and those come only from a version that follows another.
	v.batch.Terse = v.endpoint.protocol.Follows == nil
	r.outbox.MoveTo(&v.batch.Batch, r.pattern(), r.peers.Gone)
	v.batch.senders = append(v.batch.senders, s.name)
	v.publishLater()
	return nil
}

// ended keeps the result from the callers until the peers have said that they have the starter's last messages.
func (v *volatile) ended(s *session) (ready bool, lost, _ error) {
	r := s.record
	if s.callers.First() == nil || r.machine.Status().Err != nil {
		return true, nil, nil
	}
	waiting, refused := r.peers.MissingReceipts()
	switch cause := r.failing(); {
	case len(waiting) > 0 && cause != nil:
		return true, fmt.Errorf("the last message to %s may not have arrived: %w", rules.QuoteIDs(waiting), cause), nil
	case len(waiting) > 0 && !r.over:
		return false, nil, nil
	case len(refused) > 0:
		return true, fmt.Errorf("the last message was not taken: %w", &rules.PeerError{Failed: refused}), nil
	}
	return true, nil, nil
}

func (v *volatile) rest(s *session, due wire.Instant) (wire.Instant, error) {
	r, n := s.record, v.endpoint.node
	s.settleTaken(0)
	if r.opening != nil {
		s.again = n.halted.Load() && !r.done()
		if len(r.opening.IDs) > 1 {
			due = wire.Earlier(due, r.nextTick)
		}
		return due, nil
	}
	s.leavePlace()
	if giveUp := s.used.Add(n.config.Patience); len(r.early) > 0 && s.now < giveUp && !n.halted.Load() {
		return giveUp, nil
	}
	for _, a := range r.early {
		v.endpoint.complain("lcc: a packet was set aside", s.name, a.From, fmt.Errorf("%w: %w", rules.ErrBadPacket, errUnknown))
	}
	s.vacate()
	return 0, nil
}

var errUnknown = errors.New("the conversation is unknown")
