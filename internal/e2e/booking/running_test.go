package booking_test

// This file holds the code of docs/running.md.

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/booking"
	"github.com/lccgen/lccgen/lcc"
)

// fullHotel has no room, so it prints nothing.
type fullHotel struct{ hotel }

func (fullHotel) Vacancy(context.Context, int) (int64, bool, error) { return 0, false, nil }

func serveRitz(ctx context.Context, node *lcc.Node, h booking.HotelHandler) booking.Cast {
	if _, err := booking.ServeHotel(ctx, node, "ritz", h); err != nil {
		log.Fatal(err)
	}
	return booking.Cast{Hotel: "ritz"}
}

func stop(node *lcc.Node) error {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	return errors.Join(node.Shutdown(ctx), node.Close())
}

func Example_start() {
	ctx, node := context.Background(), lcc.NewNode()
	cast := serveRitz(ctx, node, fullHotel{})

	handle, err := booking.StartGuest(ctx, node, "ann", guest{}, cast, 3)
	if err != nil {
		log.Fatal(err)
	}
	// The conversation is under way, and this goroutine is free to do something else.
	result, err := handle.Wait(ctx)

	fmt.Println(result.Outcome, err, stop(node))
	// Output: full <nil> <nil>
}

type clerk struct {
	fullHotel
	conversation string
}

func (c clerk) OnEnd(_ context.Context, result booking.HotelResult, _ error) {
	fmt.Println(c.conversation, "ended as", result.Outcome)
}

func Example_factory() {
	ctx, node := context.Background(), lcc.NewInline()

	_, err := booking.ServeHotelFunc(ctx, node, "ritz", func(ctx context.Context) (booking.HotelHandler, error) {
		return &clerk{conversation: lcc.Info(ctx).Conversation}, nil
	})
	if err != nil {
		log.Fatal(err)
	}

	cast := booking.Cast{Hotel: "ritz"}
	for _, id := range []string{"stay-1", "stay-2"} {
		if _, err := booking.RunGuest(ctx, node, "ann", guest{}, cast, 3, lcc.WithConversation(id)); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// stay-1 ended as full
	// stay-2 ended as full
}

type offlineHotel struct{ hotel }

func (offlineHotel) Vacancy(context.Context, int) (int64, bool, error) {
	return 0, false, errors.New("the database is down")
}

func Example_errors() {
	ctx, node := context.Background(), lcc.NewInline(lcc.WithLogger(slog.New(slog.DiscardHandler)))
	cast := serveRitz(ctx, node, offlineHotel{})

	_, err := booking.RunGuest(ctx, node, "ann", guest{}, cast, 3)
	if errors.Is(err, lcc.ErrPeerFailed) {
		fmt.Println("the hotel has failed")
	}
	if failure, ok := errors.AsType[*lcc.Error](err); ok {
		fmt.Println(failure.Agent, "was in the state", failure.State)
	}
	// Output:
	// the hotel has failed
	// ann was in the state after_enquire
}

func Example_trace() {
	ctx := context.Background()
	node := lcc.NewInline(lcc.WithTrace(func(t lcc.Trace) { fmt.Println(t) }))
	if _, err := booking.RunGuest(ctx, node, "ann", guest{}, serveRitz(ctx, node, fullHotel{}), 3); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ann -> ritz: enquire(3)
	// ritz -> ann: full
}

// stuckHotel never answers.
type stuckHotel struct{ hotel }

func (stuckHotel) Vacancy(ctx context.Context, _ int) (int64, bool, error) {
	<-ctx.Done()
	return 0, false, ctx.Err()
}

func Example_limits() {
	ctx := context.Background()
	node := lcc.NewNode(lcc.WithLimits(lcc.Limits{Conversations: 1, Age: time.Hour}))
	defer node.Close()
	cast := serveRitz(ctx, node, stuckHotel{})
	if _, err := booking.StartGuest(ctx, node, "ann", guest{}, cast, 3); err != nil {
		log.Fatal(err)
	}
	_, err := booking.StartGuest(ctx, node, "ben", guest{}, cast, 3)
	fmt.Println(errors.Is(err, lcc.ErrTooManyConversations))
	// Output: true
}
