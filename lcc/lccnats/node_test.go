package lccnats_test

import (
	"context"
	"log/slog"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

const managerID lcc.ID = "manager"

var bidderIDs = []lcc.ID{"ada", "ben", "cy"}

var dialers = map[string]func(context.Context, string, ...lccnats.Option) (*lcc.Node, error){
	"durable": lccnats.Dial, "volatile": lccnats.DialVolatile,
}

// An eager manager takes the first bid.
type eager struct{ cnet.ManagerHooks }

func (eager) Choose(_ context.Context, _ lcc.Term, bids []cnet.Bid) ([]lcc.ID, error) {
	return []lcc.ID{bids[0].Bidder}, nil
}

func (eager) WantsToCancel(context.Context) (bool, error) { return false, nil }

type willing struct{ cnet.BidderHooks }

func (willing) Consider(_ context.Context, s cnet.BidderConsider) (cnet.BidderConsiderMove, error) {
	return s.Propose(lcc.Int(1)), nil
}

func (willing) Work(_ context.Context, s cnet.BidderWork) (cnet.BidderWorkMove, error) {
	return s.Inform(s.Task), nil
}

func (willing) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// market serves the bidders on one node, and returns a function that runs a net from another.
func market(t testing.TB, mode, url string, opts ...lccnats.Option) func() {
	var nodes [2]*lcc.Node
	for i := range nodes {
		node, err := dialers[mode](t.Context(), url, opts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { node.Close() })
		nodes[i] = node
	}
	for _, id := range bidderIDs {
		if _, err := cnet.ServeBidder(t.Context(), nodes[0], id, willing{}); err != nil {
			t.Fatal(err)
		}
	}
	return func() {
		result, err := cnet.RunManager(t.Context(), nodes[1], managerID, eager{}, cnet.Cast{Bidder: bidderIDs}, lcc.Atom("paint"), time.Now().Add(time.Hour))
		if err != nil || result.Outcome != cnet.ManagerOutcomeCompleted {
			t.Errorf("got %v and %v, want a completed net", result, err)
		}
	}
}

func TestOptionsReachTheNodeAndTheStreams(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	for mode := range dialers {
		var sent atomic.Int64
		market(t, mode, server.URL(), lccnats.WithPrefix("acme"), lccnats.WithStorage(jetstream.MemoryStorage),
			lccnats.WithNodeOptions(lcc.WithTrace(func(lcc.Trace) { sent.Add(1) })))()
		if want := int64(3*len(bidderIDs) + 1); sent.Load() < want {
			t.Errorf("%s: traced %d messages, want %d", mode, sent.Load(), want)
		}
	}
	js, err := jetstream.New(server.Connect(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"acme~messages", "acme~rejected", "acme~agent~manager"} {
		if stream, err := js.Stream(t.Context(), name); err != nil || stream.CachedInfo().Config.Storage != jetstream.MemoryStorage {
			t.Errorf("%s is not in memory: %v", name, err)
		}
	}
}

func TestNetsGetThroughAStreamThatTheyFill(t *testing.T) {
	t.Parallel()
	run := market(t, "durable", natstest.Start(t).URL(), lccnats.WithMaxBytes(16<<10), lccnats.WithLogger(slog.New(slog.DiscardHandler)))
	var group sync.WaitGroup
	for range 64 {
		group.Go(run)
	}
	group.Wait()
}

func TestBadOptionsAreErrors(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	for want, opt := range map[string]lccnats.Option{
		`prefix "a.*"`:  lccnats.WithPrefix("a.*"),
		`prefix ""`:     lccnats.WithPrefix(""),
		"0 replicas":    lccnats.WithReplicas(0),
		"non-clustered": lccnats.WithReplicas(3),
		"-1 bytes":      lccnats.WithMaxBytes(-1),
		"logger":        lccnats.WithLogger((*slog.Logger)(nil)),
	} {
		if _, err := lccnats.NewNode(t.Context(), conn, opt); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	if _, err := lccnats.NewVolatileNode(t.Context(), nil); err == nil {
		t.Error("a nil connection was accepted")
	}
}

func TestOnlyAVolatileNodeDoesWithoutJetStream(t *testing.T) {
	t.Parallel()
	server := natstest.StartCore(t)
	if _, err := lccnats.Dial(t.Context(), server.URL()); err == nil || !strings.Contains(err.Error(), "no JetStream") {
		t.Errorf("got %v, want to hear that there is no JetStream", err)
	}
	market(t, "volatile", server.URL())()
}

func TestTheServerIsNotLinked(t *testing.T) {
	t.Parallel()
	deps, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(deps), "nats-io/nats.go") || strings.Contains(string(deps), "nats-server") {
		t.Errorf("want the client and not the server among:\n%s", deps)
	}
}

func BenchmarkContractNet(b *testing.B) {
	const netsInFlight = 256
	for mode := range dialers {
		b.Run(mode, func(b *testing.B) {
			run := market(b, mode, natstest.Start(b).URL())
			run()
			b.ResetTimer()
			var started atomic.Int64
			var group sync.WaitGroup
			for range netsInFlight {
				group.Go(func() {
					for started.Add(1) <= int64(b.N) {
						run()
					}
				})
			}
			group.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "nets/s")
		})
	}
}
