package main

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
)

type (
	callMessage    struct{ task string }
	proposeMessage struct {
		bidder *actor.PID
		price  int64
	}
	acceptMessage struct{ task string }
	rejectMessage struct{}
	informMessage struct{ result int64 }
)

// onActors keeps one actor for each bidder, and spawns a manager for each conversation.
func (n contractNet) onActors(ctx context.Context) (side, error) {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	context.AfterFunc(ctx, system.Shutdown)
	bidders := make([]*actor.PID, n.bidders)
	for i := range bidders {
		bidders[i] = system.Root.Spawn(actor.PropsFromFunc(func(c actor.Context) {
			switch msg := c.Message().(type) {
			case *callMessage:
				n.sleep()
				c.Respond(&proposeMessage{c.Self(), n.price(i)})
			case *acceptMessage:
				c.Respond(&informMessage{n.perform(msg.task, n.price(i))})
			}
		}))
	}
	done := make(chan error, 1)
	props := actor.PropsFromProducer(func() actor.Actor {
		return &managerActor{bidders: bidders, bids: make([]*proposeMessage, 0, len(bidders)), done: done}
	})
	return repeat(func() error {
		system.Root.Spawn(props)
		return <-done
	}), nil
}

type managerActor struct {
	bidders []*actor.PID
	bids    []*proposeMessage
	done    chan<- error
}

func (m *managerActor) Receive(c actor.Context) {
	switch msg := c.Message().(type) {
	case *actor.Started:
		call := &callMessage{task}
		for _, bidder := range m.bidders {
			c.Request(bidder, call)
		}
		c.SetReceiveTimeout(patience)
	case *proposeMessage:
		m.bids = append(m.bids, msg)
		if len(m.bids) == len(m.bidders) {
			c.CancelReceiveTimeout()
			m.award(c)
		}
	case *informMessage:
		c.Stop(c.Self())
		m.done <- checkResult(msg.result)
	case *actor.ReceiveTimeout:
		c.Stop(c.Self())
		m.done <- context.DeadlineExceeded
	}
}

func (m *managerActor) award(c actor.Context) {
	best := slices.MinFunc(m.bids, func(a, b *proposeMessage) int { return cmp.Compare(a.price, b.price) })
	for _, bid := range m.bids {
		if bid == best {
			c.Request(bid.bidder, &acceptMessage{task})
		} else {
			c.Send(bid.bidder, &rejectMessage{})
		}
	}
}
