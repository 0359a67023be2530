package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

// A market holds contract nets in which the lowest bid wins, and notes what its handlers do.
type market struct {
	t *testing.T
	// hook, if set, is called first by each handler, with its name. Set it before any agent runs.
	hook func(ctx context.Context, call string) error
	// idle makes winners wait.
	idle func() bool

	mu      sync.Mutex
	calls   map[string]string // by call key; if nil, nothing is noted
	runs    int
	endings map[string]string // by conversation and agent
	ends    int
}

var bidders = []lcc.ID{"air", "rail", "road"}

func newMarket(t *testing.T) *market {
	return &market{t: t, calls: make(map[string]string), endings: make(map[string]string)}
}

func (m *market) note(ctx context.Context, format string, args ...any) error {
	if m.calls == nil {
		return nil
	}
	info := lcc.Info(ctx)
	call := fmt.Sprintf("%s %s ", info.Conversation, string(info.Agent)) + fmt.Sprintf(format, args...)
	m.mu.Lock()
	if known, ok := m.calls[info.CallKey()]; ok && known != call {
		m.t.Errorf("%q and %q share the key %s", known, call, info.CallKey())
	}
	m.calls[info.CallKey()] = call
	m.runs++
	m.mu.Unlock()
	if m.hook != nil {
		return m.hook(ctx, call)
	}
	return nil
}

func (m *market) ended(ctx context.Context, outcome string, err error) {
	if m.calls == nil {
		return
	}
	m.note(ctx, "ends")
	info := lcc.Info(ctx)
	for _, kind := range []error{lcc.ErrLost, lcc.ErrPeerFailed, lcc.ErrTooOld, lcc.ErrIdleTooLong, lcc.ErrClosed, context.Canceled, err} {
		if err != nil && errors.Is(err, kind) {
			outcome = kind.Error()
			break
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := info.Conversation + " " + string(info.Agent)
	if known, ok := m.endings[key]; ok && known != outcome {
		m.t.Errorf("%s ended as %s and as %s", key, known, outcome)
	}
	m.endings[key] = outcome
	m.ends++
}

func (m *market) wantEndings(conversation string, boss, air, rail, road string) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	var got []string
	for _, agent := range []string{"boss", "air", "rail", "road"} {
		got = append(got, m.endings[conversation+" "+agent])
	}
	if want := []string{boss, air, rail, road}; !slices.Equal(got, want) {
		m.t.Errorf("got the endings %q, want %q", got, want)
	}
}

// wantCompleted checks that a conversation ran its course, with one key for each call.
func (m *market) wantCompleted(conversation string) {
	m.t.Helper()
	m.wantEndings(conversation, "completed", "rejected", "completed", "rejected")
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := make(map[string]int)
	for call := range maps.Values(m.calls) {
		keys[call]++
	}
	for _, call := range []string{
		"boss has a bid of air", "boss has a bid of rail", "boss has a bid of road", "boss chooses among 3",
		"boss has a report of rail", "boss ends", "air considers", "rail considers", "road considers", "rail ends",
	} {
		if n := keys[conversation+" "+call]; n != 1 {
			m.t.Errorf("%q has %d keys, want 1", call, n)
		}
	}
}

func (m *market) serve(p *process, ids ...lcc.ID) {
	for _, id := range ids {
		var err error
		if id == "boss" {
			_, err = contractnet.ServeManager(context.Background(), p.Node, id, manager{market: m}, lcc.Term{}, time.Time{})
		} else {
			_, err = contractnet.ServeBidder(context.Background(), p.Node, id, bidder{market: m})
		}
		if err != nil && !errors.Is(err, errCrashed) && !errors.Is(err, lcc.ErrClosed) {
			m.t.Error(err)
		}
	}
}

func (m *market) start(ctx context.Context, p *process, id string, opts ...lcc.Option) (*lcc.Handle[contractnet.ManagerResult], error) {
	return m.startWith(ctx, p, id, bidders, opts...)
}

func (m *market) startWith(ctx context.Context, p *process, id string, cast []lcc.ID, opts ...lcc.Option) (*lcc.Handle[contractnet.ManagerResult], error) {
	return contractnet.StartManager(ctx, p.Node, "boss", manager{market: m}, contractnet.Cast{Bidder: cast},
		lcc.Atom("parcel"), time.Now().Add(time.Hour), append(opts, lcc.WithConversation(id))...)
}

// runWith leaves the id to the node.
func (m *market) runWith(p *process, cast []lcc.ID) (contractnet.ManagerResult, error) {
	return contractnet.RunManager(context.Background(), p.Node, "boss", manager{market: m}, contractnet.Cast{Bidder: cast},
		lcc.Atom("parcel"), time.Now().Add(time.Hour))
}

func (m *market) run(p *process, id string, opts ...lcc.Option) (contractnet.ManagerResult, error) {
	h, err := m.start(context.Background(), p, id, opts...)
	if err != nil {
		return contractnet.ManagerResult{}, err
	}
	return h.Wait(context.Background())
}

func (m *market) mustRun(p *process, id string, opts ...lcc.Option) {
	m.t.Helper()
	result, err := m.run(p, id, opts...)
	if got, want := fmt.Sprint(result), "{completed [report(rail, done(parcel))]}"; err != nil || got != want {
		m.t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

type manager struct {
	contractnet.ManagerHooks
	*market
}

func (m manager) OnPropose(ctx context.Context, from lcc.ID, _ contractnet.Propose) error {
	return m.note(ctx, "has a bid of %s", string(from))
}

func (m manager) OnInform(ctx context.Context, from lcc.ID, _ contractnet.Inform) error {
	return m.note(ctx, "has a report of %s", string(from))
}

func (m manager) Choose(ctx context.Context, _ lcc.Term, bids []contractnet.Bid) ([]lcc.ID, error) {
	if err := m.note(ctx, "chooses among %d", len(bids)); err != nil || len(bids) == 0 {
		return nil, err
	}
	return []lcc.ID{slices.MinFunc(bids, func(a, b contractnet.Bid) int { return a.Proposal.Compare(b.Proposal) }).Bidder}, nil
}

func (manager) WantsToCancel(context.Context) (bool, error) { return false, nil }

func (m manager) OnEnd(ctx context.Context, result contractnet.ManagerResult, err error) {
	m.ended(ctx, string(result.Outcome), err)
}

type bidder struct {
	contractnet.BidderHooks
	*market
}

func (b bidder) Consider(ctx context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	price := map[lcc.ID]int64{"air": 30, "rail": 9, "road": 12}[lcc.Info(ctx).Agent]
	return s.Propose(lcc.Int(1<<60 + price)), b.note(ctx, "considers")
}

func (b bidder) Work(ctx context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	if b.idle != nil && b.idle() {
		return s.Wait(), nil
	}
	return s.Inform(lcc.Compound("done", s.Task)), b.note(ctx, "works")
}

func (bidder) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func (b bidder) OnEnd(ctx context.Context, result contractnet.BidderResult, err error) {
	b.ended(ctx, string(result.Outcome), err)
}
