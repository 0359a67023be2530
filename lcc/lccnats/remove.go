package lccnats

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/store"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// ErrInUse means that [Remove] has left an agent id alone, because it is still needed.
var ErrInUse = errors.New("the agent is in use")

// Remove deletes the stream and the consumers of a retired agent id, in all protocols, and so
// forgets its ended conversations. It returns [ErrInUse] if a process serves the id, if a
// machine of it has not ended, or if messages wait for it. An id that is not stored is no error.
//
// It needs an operator's rights, and nothing may start to use the id meanwhile.
func Remove(ctx context.Context, conn *nats.Conn, agent lcc.ID, opts ...Option) error {
	client, err := openAsOperator(ctx, conn, opts)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := remove(ctx, client, agent); err != nil {
		return fmt.Errorf("lccnats: remove %q: %w", agent, err)
	}
	return nil
}

func remove(ctx context.Context, client *streams.Client, agent lcc.ID) error {
	h, err := client.Visit(ctx, client.Names.AgentStream(agent))
	if err != nil || h == nil {
		return err
	}
	messages, err := client.JS.Stream(ctx, client.Names.MessageStream())
	if err != nil {
		return err
	}
	consumers, err := idleConsumers(ctx, h)
	if err != nil {
		return err
	}
	live, err := store.FindLive(ctx, h)
	if err != nil {
		return err
	}
	if live != "" {
		return fmt.Errorf("%w: its machine in the conversation %s has not ended", ErrInUse, live)
	}
	if err := checkNoMail(ctx, client, messages, agent); err != nil {
		return err
	}
	// The agent's stream goes last, since a second try finds the consumers' names there.
	for _, name := range consumers {
		if err := messages.DeleteConsumer(ctx, name); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
	}
	return client.JS.DeleteStream(ctx, h.Name())
}

// idleConsumers returns the names of an agent's consumers, which are the same on both of its streams.
func idleConsumers(ctx context.Context, h *streams.Home) (idle []string, err error) {
	list := h.Consumers(ctx)
	for info := range list.Info() {
		idle = append(idle, info.Name)
		if info.NumWaiting > 0 {
			err = fmt.Errorf("%w: a process serves it", ErrInUse)
		}
	}
	return idle, errors.Join(err, list.Err())
}

// checkNoMail deletes the markers that it meets, which are no mail and which nobody else would take.
func checkNoMail(ctx context.Context, client *streams.Client, messages jetstream.Stream, agent lcc.ID) error {
	for {
		msg, err := client.GetFrom(ctx, messages, client.Names.Messages()+"*."+names.Token(agent)+".*", 1)
		if err != nil || msg.Sequence == 0 {
			return err
		}
		if !frames.IsMarker(msg.Header, msg.Data) {
			return fmt.Errorf("%w: a message waits for it on %s", ErrInUse, msg.Subject)
		}
		if err := messages.DeleteMsg(ctx, msg.Sequence); err != nil {
			return err
		}
	}
}
