package errands_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/generated/fipa/subscribe"
	"github.com/lccgen/lccgen/internal/e2e/errands"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
)

type ending struct {
	outcome errands.ScaleOutcome
	err     error
}

type scale struct {
	errands.ScaleHooks
	before func(context.Context, errands.Item) error
	ended  chan ending
}

func (s scale) Measure(ctx context.Context, item errands.Item) (int64, error) {
	if s.before != nil {
		if err := s.before(ctx, item); err != nil {
			return 0, err
		}
	}
	return item.Grams, nil
}

func (s scale) OnEnd(_ context.Context, result errands.ScaleResult, err error) {
	if s.ended != nil {
		s.ended <- ending{result.Outcome, err}
	}
}

type friend struct {
	errands.FriendHooks
	advice *lcc.Term
}

func (f friend) Advise(context.Context) (lcc.Term, bool, error) {
	if f.advice == nil {
		return lcc.Term{}, false, nil
	}
	return *f.advice, true, nil
}

type buyer struct {
	errands.BuyerHooks
	tip *lcc.Term
}

func (b buyer) OnTip(_ context.Context, _ lcc.ID, msg errands.Tip) error {
	if b.tip != nil {
		*b.tip = msg.Advice
	}
	return nil
}

// Ids are the user's text, whatever they mean to a network.
var (
	cast   = errands.Cast{Scale: "scale.* >1", Friend: "freund/ü"}
	advice = lcc.Compound("buy", lcc.Atom("tea"), lcc.List(lcc.Int(math.MaxInt64), lcc.Float(2), lcc.String("tea")))
)

const forEver = 1000 * time.Hour

func (s site) serve(h scale, advice *lcc.Term) {
	must(errands.ServeScale(s.ctx, s.remote, cast.Scale, h))
	must(errands.ServeFriend(s.ctx, s.remote, cast.Friend, friend{advice: advice}))
}

func (s site) weigh(grams ...int64) (errands.BuyerResult, error) {
	var items []errands.Item
	for _, g := range grams {
		items = append(items, errands.Item{Grams: g})
	}
	return errands.RunBuyer(s.ctx, s.near, "ann", buyer{}, cast, items, forEver)
}

func TestValuesArriveWholeAndAsCopies(t *testing.T) {
	onEveryNode(t, func(s site) {
		s.serve(scale{before: func(_ context.Context, item errands.Item) error {
			if item.Tags["kind"] != `"tea"` {
				return errors.New("the tag is lost")
			}
			item.Tags["kind"] = "changed"
			return nil
		}}, &advice)
		tags := map[string]string{"kind": `"tea"`}
		items := []errands.Item{{Grams: 1<<62 + 1, Tags: tags}, {Grams: 20, Tags: tags}, {Grams: 300, Tags: tags}}
		var tip lcc.Term
		result, err := errands.RunBuyer(s.ctx, s.near, "ann", buyer{tip: &tip}, cast, items, forEver)
		if err != nil || result.Total != 1<<62+321 || result.Outcome != errands.BuyerOutcomeTip || tip.String() != advice.String() {
			s.Errorf("got %+v, the tip %v, and %v", result, tip, err)
		}
	})
}

func TestTimeoutFires(t *testing.T) {
	onEveryNode(t, func(s site) {
		s.serve(scale{}, nil)
		result, err := errands.RunBuyer(s.ctx, s.near, "ann", buyer{}, cast, nil, 20*time.Millisecond)
		if err != nil || result.Outcome != errands.BuyerOutcomeTimeout {
			s.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestIdleServerEndsAndNodesDrain(t *testing.T) {
	onEveryNode(t, func(s site) {
		ended := make(chan ending, 1)
		s.serve(scale{ended: ended}, &advice)
		must(s.weigh(1, 2))
		if got := <-ended; got != (ending{outcome: errands.ScaleOutcomeIdle}) {
			s.Errorf("the scale ended with %+v", got)
		}
		for _, node := range []*lcc.Node{s.near, s.remote} {
			if err := node.Shutdown(s.ctx); err != nil || node.Conversations() != 0 {
				s.Errorf("%d conversations are left: %v", node.Conversations(), err)
			}
		}
		if _, err := s.weigh(1); !errors.Is(err, lcc.ErrClosed) {
			s.Errorf("after Shutdown: %v", err)
		}
	})
}

func TestFailureHarmsOnlyItsConversation(t *testing.T) {
	onEveryNode(t, func(s site) {
		secret, ended := errors.New("secret"), make(chan ending, 3)
		s.serve(scale{ended: ended, before: func(_ context.Context, item errands.Item) error {
			if item.Grams == 0 {
				panic(secret)
			}
			return map[int64]error{-1: secret}[item.Grams]
		}}, &advice)
		for _, grams := range []int64{0, -1} {
			if _, err := s.weigh(5, grams); !errors.Is(err, lcc.ErrPeerFailed) || strings.Contains(err.Error(), "secret") {
				s.Errorf("the buyer got %v", err)
			}
			failure, ok := errors.AsType[*lcc.Error]((<-ended).err)
			if !ok || !errors.Is(failure, secret) || failure.Agent != cast.Scale {
				s.Errorf("the scale got %v", failure)
			}
		}
		if result, err := s.weigh(5); err != nil || result.Total != 5 {
			s.Errorf("got %+v, %v", result, err)
		}
	}, lcc.WithRetry(lcc.Retry{}))
}

func TestBlockedHandlerDelaysOnlyItself(t *testing.T) {
	onEveryNode(t, func(s site) {
		blocked, release := make(chan struct{}), make(chan struct{})
		s.serve(scale{before: func(_ context.Context, item errands.Item) error {
			if item.Grams == 1 {
				close(blocked)
				<-release
			}
			return nil
		}}, &advice)
		slow := must(errands.StartBuyer(s.ctx, s.near, "ann", buyer{}, cast, []errands.Item{{Grams: 1}}, forEver, lcc.WithConversation("slow")))
		<-blocked
		if _, err := errands.StartBuyer(s.ctx, s.near, "ann", buyer{}, cast, nil, forEver, lcc.WithConversation("slow")); !errors.Is(err, lcc.ErrDuplicate) {
			s.Errorf("a second conversation of one id: %v", err)
		}
		var wg sync.WaitGroup
		for grams := range int64(20) {
			wg.Go(func() {
				if result, err := s.weigh(grams+2, 100); err != nil || result.Total != grams+102 {
					s.Errorf("got %+v, %v", result, err)
				}
			})
		}
		wg.Wait()
		close(release)
		if result, err := slow.Wait(s.ctx); err != nil || result.Total != 1 {
			s.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestCancelledStarterEndsAndSoDoesItsPeer(t *testing.T) {
	onEveryNode(t, func(s site) {
		ended, weighed := make(chan ending, 1), make(chan struct{})
		s.serve(scale{ended: ended, before: func(context.Context, errands.Item) error { close(weighed); return nil }}, nil)
		ctx, cancel := context.WithCancel(s.ctx)
		handle := must(errands.StartBuyer(ctx, s.near, "ann", buyer{}, cast, []errands.Item{{}}, forEver))
		<-weighed
		cancel()
		if _, err := handle.Wait(s.ctx); !errors.Is(err, context.Canceled) {
			s.Errorf("got %v", err)
		}
		<-ended
	})
}

func TestCastAndSizeAreChecked(t *testing.T) {
	onEveryNode(t, func(s site) {
		s.serve(scale{}, &advice)
		if _, err := errands.RunBuyer(s.ctx, s.near, "ann", buyer{}, errands.Cast{Scale: cast.Scale}, nil, forEver); !errors.Is(err, lcc.ErrCast) {
			s.Errorf("with no friend: %v", err)
		}
		heavy := []errands.Item{{Tags: map[string]string{"": strings.Repeat("x", 2000)}}}
		if _, err := errands.RunBuyer(s.ctx, s.near, "ann", buyer{}, cast, heavy, forEver); !errors.Is(err, lcc.ErrMessageSize) {
			s.Errorf("over the limit: %v", err)
		}
	}, lcc.WithLimits(lcc.Limits{MessageSize: 1000}))
}

type patient struct {
	request.ParticipantHooks
	working chan struct{}
}

func (patient) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (p patient) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	select {
	case p.working <- struct{}{}:
	default:
	}
	return s.Wait(), nil
}

func (patient) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

type fickle struct {
	request.InitiatorHooks
	cancel *atomic.Bool
}

func (f fickle) WantsToCancel(context.Context) (bool, error) { return f.cancel.Load(), nil }

func TestWakeAsksAgain(t *testing.T) {
	onEveryNode(t, func(s site) {
		working, cancel := make(chan struct{}, 1), new(atomic.Bool)
		must(request.ServeParticipant(s.ctx, s.remote, "bob", patient{working: working}))
		handle := must(request.StartInitiator(s.ctx, s.near, "ann", fickle{cancel: cancel}, request.Cast{Participant: "bob"}, lcc.Atom("paint")))
		<-working
		cancel.Store(true)
		if !s.near.Wake(handle.Conversation(), "ann") {
			s.Error("Wake did not find the machine")
		}
		if result, err := handle.Wait(s.ctx); err != nil || result.Outcome != request.InitiatorOutcomeCancelled {
			s.Errorf("got %+v, %v", result, err)
		}
	})
}

var updates = testutil.Size[int64](60, 300)

type ticker struct {
	subscribe.ParticipantHooks
	sent int64
}

func (*ticker) Consider(_ context.Context, s subscribe.ParticipantConsider) (subscribe.ParticipantConsiderMove, error) {
	return s.Agree(), nil
}

func (t *ticker) Publish(_ context.Context, s subscribe.ParticipantPublish) (subscribe.ParticipantPublishMove, error) {
	if t.sent++; t.sent > updates {
		return s.Failure(lcc.Atom("dry")), nil
	}
	return s.Inform(lcc.Int(t.sent)), nil
}

type follower struct {
	subscribe.InitiatorHooks
	got int64
}

func (*follower) WantsToCancel(context.Context) (bool, error) { return false, nil }

func (f *follower) OnInform(_ context.Context, _ lcc.ID, msg subscribe.Inform) error {
	if f.got++; !msg.Update.Equal(lcc.Int(f.got)) {
		return errors.New("out of order")
	}
	return nil
}

func TestFastSenderLosesNothing(t *testing.T) {
	onEveryNode(t, func(s site) {
		must(subscribe.ServeParticipantFunc(s.ctx, s.remote, "bob", func(context.Context) (subscribe.ParticipantHandler, error) {
			return &ticker{}, nil
		}))
		h := &follower{}
		result, err := subscribe.RunInitiator(s.ctx, s.near, "ann", h, subscribe.Cast{Participant: "bob"}, lcc.Atom("ticks"))
		if err != nil || result.Outcome != subscribe.InitiatorOutcomeFailed || h.got != updates {
			s.Errorf("got %+v, %v, after %d updates", result, err, h.got)
		}
	}, lcc.WithLimits(lcc.Limits{Mailbox: 16}))
}

func TestObserverSeesMessagesStatesAndTheEnd(t *testing.T) {
	onEveryNode(t, func(s site) {
		s.serve(scale{}, &advice)
		var mu sync.Mutex
		seen := map[string]bool{}
		observer := lcc.WithObserver(lcc.ObserverFunc(func(e lcc.Event) {
			mu.Lock()
			defer mu.Unlock()
			what := e.State
			if e.Message != nil {
				what = e.Message.Term().Name()
			}
			seen[string(e.Agent)+" "+e.Kind.String()+" "+what] = true
		}))
		must(errands.RunBuyer(s.ctx, s.near, "ann", buyer{}, cast, []errands.Item{{}}, forEver, observer))
		mu.Lock()
		defer mu.Unlock()
		for _, want := range []string{"ann sent weigh", "ann received tip", "ann entered after_hello", "ann ended ended"} {
			if !seen[want] {
				s.Errorf("no %q in %v", want, seen)
			}
		}
	})
}
