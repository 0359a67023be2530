package main

import (
	"context"

	"github.com/lccgen/lccgen/bench/protocols/pingpong"
)

// roundTrips times round trips within one conversation. The pinger takes only the pong that matches its ping.
func roundTrips(d driver) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		_, err := pingpong.ServePonger(ctx, node, "ponger", pingpong.PongerHooks{})
		return func(n int) error {
			result, err := pingpong.RunPinger(ctx, node, "pinger", pingpong.PingerHooks{}, pingpong.Cast{Ponger: "ponger"}, int64(n))
			if err != nil {
				return err
			}
			return expect(result.Outcome, pingpong.PingerOutcomeDone)
		}, err
	}
}

func channelRoundTrips(context.Context) (side, error) {
	return func(n int) error {
		pings := make(chan int, 1)
		pongs := make(chan int, 1)
		defer close(pings)
		go func() {
			for ping := range pings {
				pongs <- ping
			}
		}()
		for ; n > 0; n-- {
			pings <- n
			if pong := <-pongs; pong != n {
				return expect(pong, n)
			}
		}
		return nil
	}, nil
}

// contextRoundTrips selects only to receive, since a send always finds room.
func contextRoundTrips(ctx context.Context) (side, error) {
	return func(n int) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		pings := make(chan int, 1)
		pongs := make(chan int, 1)
		go func() {
			for {
				ping, err := receive(ctx, pings)
				if err != nil {
					return
				}
				pongs <- ping
			}
		}()
		for ; n > 0; n-- {
			pings <- n
			pong, err := receive(ctx, pongs)
			if err != nil {
				return err
			}
			if pong != n {
				return expect(pong, n)
			}
		}
		return nil
	}, nil
}

func receive[T any](ctx context.Context, c <-chan T) (v T, err error) {
	select {
	case v = <-c:
		return v, nil
	case <-ctx.Done():
		return v, ctx.Err()
	}
}
