package natsrows

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// A bus carries the messages of the hand-written agents.
type bus interface {
	listen(agent string, receive func(delivery)) error
	commit(context.Context, step) error
}

// A busMaker connects a bus, which calls fail if a message cannot be read.
type busMaker func(env *environment, fail func(error)) (bus, error)

type delivery struct {
	message
	ack func() error // nil on core NATS
}

// A step is an agent's new state, what it sends, and the acknowledgement of what it received.
type step struct {
	agent, conversation string
	state               state
	sends               []message
	cause               func() error
}

// A coreBus stores nothing.
type coreBus struct {
	conn *nats.Conn
	fail func(error)
}

func newCoreBus(env *environment, fail func(error)) (bus, error) {
	conn, err := env.connect()
	return coreBus{conn, fail}, err
}

func (b coreBus) listen(agent string, receive func(delivery)) error {
	_, err := b.conn.Subscribe("hand."+agent, func(msg *nats.Msg) {
		var in delivery
		if err := json.Unmarshal(msg.Data, &in.message); err != nil {
			b.fail(err)
			return
		}
		receive(in)
	})
	if err != nil {
		return err
	}
	return b.conn.Flush()
}

func (b coreBus) commit(_ context.Context, s step) error {
	for i := range s.sends {
		data, err := json.Marshal(&s.sends[i])
		if err != nil {
			return err
		}
		if err := b.conn.Publish("hand."+s.sends[i].to, data); err != nil {
			return err
		}
	}
	return nil
}

// A streamBus keeps messages in a work queue and states in a key-value bucket.
type streamBus struct {
	env    *environment
	js     jetstream.JetStream
	stream jetstream.Stream
	states jetstream.KeyValue
	fail   func(error)
}

func newStreamBus(env *environment, fail func(error)) (bus, error) {
	conn, err := env.connect()
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	b := streamBus{env: env, fail: fail}
	b.js, err = jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	b.stream, err = b.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
		Name: "hand", Subjects: []string{"hand.*"}, Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage,
	})
	if err != nil {
		return nil, err
	}
	b.states, err = b.js.CreateOrUpdateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: "states", Storage: jetstream.FileStorage})
	return b, err
}

func (b streamBus) listen(agent string, receive func(delivery)) error {
	consumer, err := b.stream.CreateConsumer(context.Background(), jetstream.ConsumerConfig{
		Durable: agent, FilterSubject: "hand." + agent, AckPolicy: jetstream.AckExplicitPolicy, MaxAckPending: -1,
	})
	if err != nil {
		return err
	}
	pull, err := consumer.Consume(func(msg jetstream.Msg) {
		in := delivery{ack: msg.Ack}
		if err := json.Unmarshal(msg.Data(), &in.message); err != nil {
			b.fail(err)
			return
		}
		go receive(in) // a step waits for the server
	})
	if err == nil {
		b.env.onStop(pull.Stop)
	}
	return err
}

func (b streamBus) commit(ctx context.Context, s step) error {
	data, err := json.Marshal(&s.state)
	if err != nil {
		return err
	}
	if _, err := b.states.Put(ctx, s.agent+"."+s.conversation, data); err != nil {
		return fmt.Errorf("save a state: %w", err)
	}
	futures := make([]jetstream.PubAckFuture, len(s.sends))
	for i := range s.sends {
		data, err = json.Marshal(&s.sends[i])
		if err != nil {
			return err
		}
		futures[i], err = b.js.PublishAsync("hand."+s.sends[i].to, data)
		if err != nil {
			return err
		}
	}
	for _, future := range futures {
		select {
		case <-future.Ok():
		case err := <-future.Err():
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if s.cause == nil {
		return nil
	}
	return s.cause()
}
