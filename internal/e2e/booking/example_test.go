package booking_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/booking"
	"github.com/lccgen/lccgen/lcc"
)

type hotel struct{ booking.HotelHooks }

func (hotel) Vacancy(ctx context.Context, nights int) (rate int64, ok bool, err error) {
	return 80, nights <= 7, nil
}

func (hotel) Reserve(ctx context.Context, guest lcc.ID, nights int) error {
	fmt.Println("reserved", nights, "nights for", guest)
	return nil
}

type guest struct{ booking.GuestHooks }

func (guest) AfterQuote(ctx context.Context, s booking.GuestAfterQuote) (booking.GuestAfterQuoteMove, error) {
	if s.Rate > 100 {
		return s.Pass(), nil
	}
	return s.Book(), nil
}

func Example() {
	ctx := context.Background()
	node := lcc.NewNode()
	if _, err := booking.ServeHotel(ctx, node, "ritz", hotel{}); err != nil {
		log.Fatal(err)
	}
	result, err := booking.RunGuest(ctx, node, "ann", guest{}, booking.Cast{Hotel: "ritz"}, 3)
	if err != nil {
		log.Fatal(err)
	}
	// The guest has ended, but the hotel may still be at work.
	if err := node.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome == booking.GuestOutcomeBook)
	// Output:
	// reserved 3 nights for ann
	// true
}

func ExampleHotelMachine() {
	ctx := context.Background()
	m := booking.NewHotelMachine("ritz", hotel{}, booking.Cast{Guest: "ann"})
	if err := m.Receive("ann", booking.NewEnquire(3)); err != nil {
		log.Fatal(err)
	}
	if err := m.Run(ctx, time.Now()); err != nil {
		log.Fatal(err)
	}
	for to, msg := range m.Sent() {
		fmt.Println(to, msg)
	}
	fmt.Println(m.State())
	// Output:
	// ann quote(80)
	// after_quote
}
