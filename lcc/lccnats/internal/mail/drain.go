package mail

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A marker is an empty message that an agent sends to itself, and that any of its processes
// acknowledges at once. When the consumer's ack floor has passed it, all before it are settled.
// A stream that is full takes no marker. Then its last message stands in for one, and since that may be
// another agent's, the agent also counts its messages in the stream.

const (
	firstPoll   = 2 * time.Millisecond
	longestPoll = 100 * time.Millisecond
)

// Drain waits for the mail that was stored before the call, as [backend.Member] describes it.
func (l *Listener) Drain(ctx context.Context) error {
	for {
		o := l.order.Load()
		marker, err := l.sendMarker(ctx)
		if err != nil {
			return err
		}
		drained, err := l.awaitMarker(ctx, o, marker)
		if drained || err != nil {
			return err
		}
	}
}

// A marker is a place in the shared stream.
type marker struct {
	seq uint64
	// standIn is set if the message there may be another agent's.
	standIn bool
}

func (l *Listener) sendMarker(ctx context.Context) (m marker, err error) {
	c := l.client
	msg := frames.Marker(c.Names.Messages(), l.endpoint)
	err = c.Persist(ctx, "send a marker", func() error {
		writes := []streams.Write{{Msg: msg}}
		if open := c.Attempt(ctx, writes); !link.IsFull(open) {
			m = marker{seq: writes[0].Seq}
			return writes[0].Err
		}
		info, err := l.readStream(ctx)
		if err == nil {
			m = marker{info.State.LastSeq, true}
		}
		return err
	})
	return m, err
}

// readStream returns the state of the shared stream, with the counts of the agent's messages by their subjects.
func (l *Listener) readStream(ctx context.Context) (*jetstream.StreamInfo, error) {
	c := l.client
	ctx, cancel := context.WithTimeout(ctx, link.RequestTimeout)
	defer cancel()
	var info *jetstream.StreamInfo
	stream, err := c.JS.Stream(ctx, c.Names.MessageStream())
	if err == nil {
		info, err = stream.Info(ctx, jetstream.WithSubjectFilter(l.route+"*"))
	}
	switch {
	case streams.MayBeLost(err):
		link.Signal(l.trouble)
		return nil, link.ErrUndecided
	case err != nil:
		return nil, c.Explain(err, c.Names.MessageStream())
	case info.Cluster != nil && info.Cluster.Leader == "":
		return nil, link.ErrUndecided // a replica has answered, and it may be behind
	}
	return info, nil
}

// holdsAllMail reports whether the stream has no message for the agent but those up to seq that are with this process's node.
func (l *Listener) holdsAllMail(ctx context.Context, o *order, seq uint64) (bool, error) {
	info, err := l.readStream(ctx)
	if err != nil {
		return false, err
	}
	var stored uint64
	for _, count := range info.State.Subjects {
		stored += count
	}
	// What is held after the answer, and was stored before the question, is among what the answer counts.
	held := map[uint64]bool{}
	for _, p := range l.window.all() {
		if p.order == o && p.meta.Sequence.Stream <= seq && o.isWithNode(p.meta.Sequence.Stream) {
			held[p.meta.Sequence.Stream] = true
		}
	}
	return stored <= uint64(len(held)), nil
}

// awaitMarker returns false if the consumer has been made anew, as the marker may have gone with its stream.
func (l *Listener) awaitMarker(ctx context.Context, o *order, m marker) (bool, error) {
	c := l.client
	pause := firstPoll
	poll := time.NewTimer(pause)
	defer poll.Stop()
	for l.order.Load() == o {
		if o.isDrained(m.seq) {
			return true, nil
		}
		select {
		case <-o.advanced:
			continue
		case <-poll.C:
		case <-ctx.Done():
		case <-c.Life.Done():
		}
		if err := c.Ended(ctx); err != nil {
			return false, err
		}
		drained := false
		err := c.Persist(ctx, "drain", func() error {
			allDelivered, err := l.readFloor(ctx, o, m.seq)
			if allDelivered && m.standIn {
				drained, err = l.holdsAllMail(ctx, o, m.seq)
			}
			return err
		})
		if drained || err != nil {
			return drained, err
		}
		pause = min(2*pause, longestPoll)
		poll.Reset(pause)
	}
	return false, nil
}

// readFloor also reports whether the consumer knows of nothing that it has yet to deliver. It may be behind the stream.
func (l *Listener) readFloor(ctx context.Context, o *order, marker uint64) (allDelivered bool, _ error) {
	c := l.client
	ctx, cancel := context.WithTimeout(ctx, link.RequestTimeout)
	defer cancel()
	name := names.Consumer(l.endpoint.Protocol, l.endpoint.Agent)
	consumer, err := c.JS.Consumer(ctx, c.Names.MessageStream(), name)
	switch {
	case streams.MayBeLost(err) || errors.Is(err, jetstream.ErrConsumerNotFound):
		link.Signal(l.trouble)
		return false, nil
	case err != nil:
		return false, c.Explain(err, name)
	}
	info := consumer.CachedInfo()
	o.raiseFloor(info.AckFloor.Stream)
	// An operator may have purged the marker, and then no acknowledgement will move the floor.
	if info.NumPending == 0 && info.NumAckPending == 0 && info.Delivered.Stream >= marker {
		o.raiseFloor(marker)
	}
	return info.NumPending == 0, nil
}
