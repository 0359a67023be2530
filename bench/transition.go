package main

import (
	"context"
	"time"

	"github.com/qmuntal/stateless"

	"github.com/lccgen/lccgen/bench/protocols/pingpong"
)

// manualTransitions gives a machine a ping, and collects its pong.
func manualTransitions(ctx context.Context) (side, error) {
	machine := pingpong.NewPongerMachine("ponger", pingpong.PongerHooks{}, pingpong.Cast{Pinger: "pinger"})
	now := time.Now()
	return func(n int) error {
		for ping := int64(n); ping > 0; ping-- {
			if err := machine.Receive("pinger", pingpong.NewPing(ping)); err != nil {
				return err
			}
			if err := machine.Step(ctx, now); err != nil {
				return err
			}
			var pong pingpong.Pong
			for _, msg := range machine.Sent() {
				pong, _ = msg.(pingpong.Pong)
			}
			if pong.N != ping {
				return expect(pong.N, ping)
			}
		}
		return nil
	}, nil
}

func statelessTransitions(ctx context.Context) (side, error) {
	const waiting = "waiting"
	const pinged = "ping"
	var pong int64
	machine := stateless.NewStateMachine(waiting)
	machine.Configure(waiting).PermitReentry(pinged).OnEntryFrom(pinged, func(_ context.Context, args ...any) error {
		pong = args[0].(int64)
		return nil
	})
	return func(n int) error {
		for ping := int64(n); ping > 0; ping-- {
			if err := machine.FireCtx(ctx, pinged, ping); err != nil {
				return err
			}
			if pong != ping {
				return expect(pong, ping)
			}
		}
		return nil
	}, nil
}
