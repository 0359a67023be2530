package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lccgen/lccgen/bench/protocols/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

// byHand makes every machine anew for each conversation, and carries their messages itself.
func (n contractNet) byHand(ctx context.Context) (side, error) {
	cast := contractnet.Cast{Manager: "manager", Bidder: family("bidder", n.bidders)}
	handlers := make([]*bidder, n.bidders)
	for i := range handlers {
		handlers[i] = &bidder{net: n, price: n.price(i)}
	}
	now := time.Now()
	return repeat(func() error {
		loop := eventLoop{
			now:       now,
			managerID: cast.Manager,
			manager:   contractnet.NewManagerMachine(cast.Manager, manager{}, cast, task, now.Add(patience)),
			bidders:   make(map[lcc.ID]*contractnet.BidderMachine, n.bidders),
		}
		for i, id := range cast.Bidder {
			loop.bidders[id] = contractnet.NewBidderMachine(id, handlers[i], cast)
		}
		if err := loop.run(ctx); err != nil {
			return err
		}
		for _, machine := range loop.bidders {
			if _, err := machine.Result(); err != nil {
				return err
			}
		}
		result, err := loop.manager.Result()
		if err != nil {
			return err
		}
		return checkReports(result.Reports)
	}), nil
}

// An eventLoop drives the machines of one contract net, at a time that stands still.
type eventLoop struct {
	now       time.Time
	managerID lcc.ID
	manager   *contractnet.ManagerMachine
	bidders   map[lcc.ID]*contractnet.BidderMachine
}

// run lets the manager and the bidders take turns until the manager has nothing more to send.
func (l *eventLoop) run(ctx context.Context) error {
	for sent := true; sent; {
		if err := l.manager.Run(ctx, l.now); err != nil {
			return err
		}
		sent = false
		for to, msg := range l.manager.Sent() {
			sent = true
			if err := l.runBidder(ctx, to, msg); err != nil {
				return err
			}
		}
	}
	return nil
}

// runBidder gives a bidder one message, and gives the manager the bidder's answers and its end.
func (l *eventLoop) runBidder(ctx context.Context, id lcc.ID, msg lcc.Message) error {
	machine := l.bidders[id]
	if err := deliver(machine.Receive, l.managerID, msg); err != nil {
		return err
	}
	if err := machine.Run(ctx, l.now); err != nil {
		return err
	}
	for _, answer := range machine.Sent() {
		if err := deliver(l.manager.Receive, id, answer); err != nil {
			return err
		}
	}
	if machine.Status() == lcc.Finished {
		return l.manager.PeerEnded(id, false)
	}
	return nil
}

func deliver[Input lcc.Message](receive func(lcc.ID, Input) error, from lcc.ID, msg lcc.Message) error {
	input, ok := msg.(Input)
	if !ok {
		return fmt.Errorf("%s sent %v to a role that cannot receive it", from, msg)
	}
	return receive(from, input)
}
