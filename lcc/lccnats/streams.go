package lccnats

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
)

const (
	// ackWait is how long the deliveries of a dead process stay away from the others.
	ackWait = 5 * time.Second

	rejectedBytes   = 64 << 20
	rejectedPerPair = 1000
	rejectedAge     = 7 * 24 * time.Hour
)

// ensureShared makes the streams that all agents write to. They allow no header by which
// one message could remove, copy or readdress another.
func (d *durable) ensureShared(ctx context.Context) error {
	messages, err := d.ensureStream(ctx, jetstream.StreamConfig{
		Name:      d.names.messageStream(),
		Subjects:  []string{d.names.messages() + "*.*.*"},
		Retention: jetstream.WorkQueuePolicy,
		Discard:   jetstream.DiscardNew,
		MaxBytes:  d.maxBytes,
	})
	if err != nil {
		return err
	}
	room := int64(min(maxSharedBytes, d.MaxPacket()))
	// Packets that the stream would take one by one must not be refused together.
	for _, limit := range []int64{messages.CachedInfo().Config.MaxBytes, int64(messages.CachedInfo().Config.MaxMsgSize)} {
		if limit > 0 {
			room = min(room, limit/8)
		}
	}
	d.batcher = newBatcher(d.names.messages(), int(room), true, d.send)
	_, err = d.ensureStream(ctx, jetstream.StreamConfig{
		Name:              d.names.rejectedStream(),
		Subjects:          []string{d.names.rejected() + "*.*.*"},
		MaxBytes:          rejectedBytes,
		MaxMsgsPerSubject: rejectedPerPair,
		MaxAge:            rejectedAge,
	})
	return err
}

// ensureHome makes the stream of an agent's snapshots and timers. It cannot be shared:
// whoever may schedule a message can copy from and to any subject of the stream, and
// permissions cannot confine a read from the leader to some subjects.
func (d *durable) ensureHome(ctx context.Context, agent lcc.ID) (home, error) {
	if h, known := d.homes.Load(agent); known {
		return h.(home), nil
	}
	stream, err := d.ensureStream(ctx, jetstream.StreamConfig{
		Name:     d.names.agentStream(agent),
		Subjects: []string{d.names.own(agent) + rand.Text() + ".>"},
		// Only due timers have a consumer, so only they are removed by being read.
		Retention:         jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject: 1,
		AllowMsgTTL:       true,
		AllowMsgSchedules: true,
		AllowRollup:       true,
	})
	if err != nil {
		return home{}, err
	}
	subjects := stream.CachedInfo().Config.Subjects
	if len(subjects) != 1 || !strings.HasSuffix(subjects[0], ".>") {
		return home{}, fmt.Errorf("lccnats: the stream %s has the subjects %q, so it was not made for an agent", d.names.agentStream(agent), subjects)
	}
	h := home{stream, strings.TrimSuffix(subjects[0], ">")}
	d.homes.Store(agent, h)
	return h, nil
}

// ensureConsumers returns the consumers of an agent's messages and of its due timers.
func (d *durable) ensureConsumers(ctx context.Context, protocol string, agent lcc.ID) (messages, timers jetstream.Consumer, err error) {
	h, err := d.ensureHome(ctx, agent)
	if err != nil {
		return nil, nil, err
	}
	name := d.names.consumer(protocol, agent)
	messages, err = d.ensureConsumer(ctx, d.names.messageStream(), name, route(d.names.messages(), protocol, agent))
	if err != nil {
		return nil, nil, err
	}
	timers, err = d.ensureConsumer(ctx, h.name(), name, h.dueTimers(protocol))
	return messages, timers, err
}

// ensureStream looks before it creates, so that it needs no right to create what is
// provisioned, and leaves an operator's changes alone.
func (d *durable) ensureStream(ctx context.Context, want jetstream.StreamConfig) (stream jetstream.Stream, err error) {
	want.Replicas, want.Storage = d.replicas, d.storage
	err = d.setUp(ctx, "find or create the stream "+want.Name, func(ctx context.Context) error {
		stream, err = d.js.Stream(ctx, want.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = d.js.CreateStream(ctx, want)
		}
		if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return errUndecided
		}
		return d.explain(err, want.Name)
	})
	return stream, err
}

func (d *durable) ensureConsumer(ctx context.Context, stream, name, route string) (consumer jetstream.Consumer, err error) {
	err = d.setUp(ctx, "find or create the consumer "+name+" of "+stream, func(ctx context.Context) error {
		consumer, err = d.js.Consumer(ctx, stream, name)
		if !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return d.explain(err, name)
		}
		consumer, err = d.js.CreateConsumer(ctx, stream, jetstream.ConsumerConfig{
			Durable:       name,
			FilterSubject: route + "*",
			AckPolicy:     jetstream.AckExplicitPolicy,
			AckWait:       ackWait,
			// A bound here would let blocked conversations stall the rest. Each process has a window instead.
			MaxAckPending: -1,
		})
		return d.explain(err, route+"*")
	})
	return consumer, err
}
