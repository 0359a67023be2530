package booking

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// These tests run in synctest bubbles, which fail on a hang and on a goroutine that is left behind.

// A request for this many nights gets the hotel into trouble. Any other is quoted for.
const unlucky = 13

var (
	atInn     = Cast{Hotel: "inn"}
	errSecret = errors.New("the ledger is lost")
)

type inn struct {
	HotelHooks
	trouble  func(context.Context) error
	reserved atomic.Int64
	failures chan error
}

func (h *inn) Vacancy(ctx context.Context, nights int) (int64, bool, error) {
	if nights == unlucky {
		return 80, true, h.trouble(ctx)
	}
	return 80, true, nil
}

func (h *inn) Reserve(context.Context, lcc.ID, int) error {
	h.reserved.Add(1)
	return nil
}

func (h *inn) OnEnd(ctx context.Context, _ HotelResult, err error) {
	if err != nil && ctx.Err() == nil {
		h.failures <- err
	}
}

func open(t *testing.T, trouble func(context.Context) error) (*lcc.Node, *inn) {
	node := lcc.NewNode(lcc.WithLogger(slog.New(slog.DiscardHandler)))
	h := &inn{trouble: trouble, failures: make(chan error, 1000)}
	if _, err := ServeHotel(context.Background(), node, "inn", h); err != nil {
		t.Fatal(err)
	}
	return node, h
}

func shutDown(t *testing.T, node *lcc.Node) {
	t.Helper()
	// The deadline is far short of the node's own limits, which would end a hang by themselves.
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	if err := node.Shutdown(ctx); err != nil || node.Conversations() != 0 {
		t.Fatalf("Shutdown left %d conversations: %v", node.Conversations(), err)
	}
}

type booker struct{ GuestHooks }

func (booker) AfterQuote(_ context.Context, s GuestAfterQuote) (GuestAfterQuoteMove, error) {
	return s.Book(), nil
}

// A ditherer gets into trouble when it should decide, and makes no move.
type ditherer struct {
	GuestHooks
	trouble func(context.Context) error
}

func (d ditherer) AfterQuote(ctx context.Context, _ GuestAfterQuote) (GuestAfterQuoteMove, error) {
	return GuestAfterQuoteMove{}, d.trouble(ctx)
}

func start(t *testing.T, node *lcc.Node, h GuestHandler, nights int) *lcc.Handle[GuestResult] {
	t.Helper()
	handle, err := StartGuest(t.Context(), node, "ann", h, atInn, nights)
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

// bookMany makes n bookings at once. They must all succeed with no time passing.
func bookMany(t *testing.T, node *lcc.Node, n int) {
	began := time.Now()
	var guests sync.WaitGroup
	for i := range n {
		guests.Go(func() {
			result, err := RunGuest(t.Context(), node, lcc.ID(fmt.Sprint("guest", i)), booker{}, atInn, 2)
			if err != nil || result.Outcome != GuestOutcomeBook {
				t.Errorf("guest %d: got %q, %v", i, result.Outcome, err)
			}
		})
	}
	guests.Wait()
	if waited := time.Since(began); waited != 0 {
		t.Errorf("the guests waited %v", waited)
	}
}

var troubles = []struct {
	name    string
	trouble func(context.Context) error
	want    error
}{
	{"error", func(context.Context) error { return errSecret }, errSecret},
	{"panic", func(context.Context) error { panic(errSecret) }, lcc.ErrPanic},
	{"Goexit", func(context.Context) error { runtime.Goexit(); return nil }, lcc.ErrPanic},
}

func TestABlockedHandlerDelaysNoOtherMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const blocked, others = 100, 100
		node, h := open(t, func(context.Context) error { time.Sleep(time.Minute); return nil })
		for range blocked {
			start(t, node, booker{}, unlucky)
		}
		bookMany(t, node, others)
		synctest.Wait()
		if got := h.reserved.Load(); got != others {
			t.Errorf("%d rooms are reserved while some handlers block, want %d", got, others)
		}
		shutDown(t, node)
		if got := h.reserved.Load(); got != blocked+others {
			t.Errorf("%d rooms are reserved after Shutdown, want %d", got, blocked+others)
		}
	})
}

func TestAFailedHotelEndsOnlyItsOwnGuest(t *testing.T) {
	for _, c := range troubles {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				node, h := open(t, c.trouble)
				victim := start(t, node, booker{}, unlucky)
				bookMany(t, node, 20)
				result, err := victim.Wait(t.Context())
				if !errors.Is(err, lcc.ErrPeerFailed) || result.Outcome != "" || strings.Contains(err.Error(), errSecret.Error()) {
					t.Errorf("the guest got %q, %v; want to hear only that its peer failed", result.Outcome, err)
				}
				bookMany(t, node, 20)
				shutDown(t, node)

				if len(h.failures) != 1 {
					t.Fatalf("%d hotel machines failed, want 1", len(h.failures))
				}
				failure, ok := errors.AsType[*lcc.Error](<-h.failures)
				if !ok || !errors.Is(failure, c.want) || failure.Conversation != victim.Conversation() ||
					failure.Agent != "inn" || failure.State != HotelStateAfterEnquire.String() {
					t.Errorf("the hotel got %+v, want %v and its place", failure, c.want)
				}
			})
		})
	}
}

func TestAFailedGuestLeavesNoHotelHanging(t *testing.T) {
	check := func(name string, trouble func(context.Context) error, want error) {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				node, h := open(t, nil)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				if _, err := RunGuest(ctx, node, "ann", ditherer{trouble: trouble}, atInn, 2); !errors.Is(err, want) {
					t.Errorf("the guest got %v, want %v", err, want)
				}
				if err := <-h.failures; !errors.Is(err, lcc.ErrPeerFailed) {
					t.Errorf("the hotel got %v, want %v", err, lcc.ErrPeerFailed)
				}
				bookMany(t, node, 20)
				shutDown(t, node)
			})
		})
	}
	for _, c := range troubles {
		check(c.name, c.trouble, c.want)
	}
	check("zero move", func(context.Context) error { return nil }, lcc.ErrNoMove)
	check("cancelled", untilCancelled, context.DeadlineExceeded)
}

func untilCancelled(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestCloseEndsWhatShutdownCannotDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node, h := open(t, untilCancelled)
		stuck := start(t, node, booker{}, unlucky)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := node.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Shutdown returned %v with a conversation live", err)
		}
		if _, err := RunGuest(t.Context(), node, "late", booker{}, atInn, 2); !errors.Is(err, lcc.ErrClosed) {
			t.Errorf("a conversation begun after Shutdown got %v, want %v", err, lcc.ErrClosed)
		}
		node.Close()
		if _, err := stuck.Wait(t.Context()); !errors.Is(err, lcc.ErrClosed) {
			t.Errorf("the guest got %v, want %v", err, lcc.ErrClosed)
		}
		if node.Conversations() != 0 || len(h.failures) != 1 {
			t.Errorf("Close left %d conversations and ended %d hotel machines, want 0 and 1", node.Conversations(), len(h.failures))
		}
	})
}
