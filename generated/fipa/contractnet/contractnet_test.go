package contractnet_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
)

type chooser struct {
	contractnet.ManagerHooks
	winners []lcc.ID
}

func (c chooser) Choose(context.Context, lcc.Term, []contractnet.Bid) ([]lcc.ID, error) {
	return c.winners, nil
}

func (chooser) WantsToCancel(context.Context) (bool, error) { return false, nil }

var errDied = errors.New("died")

// An actor is a bidder that behaves as its id says, and otherwise bids and does the work.
type actor struct {
	contractnet.BidderHooks
	id      lcc.ID
	history []string
}

func (a *actor) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	switch a.id {
	case "diesBidding":
		return s.Wait(), errDied
	case "refuses":
		return s.Refuse(lcc.Atom("busy")), nil
	case "puzzled":
		return s.NotUnderstood(s.Task), nil
	case "silent":
		return s.Wait(), nil
	}
	return s.Propose(lcc.Int(1)), nil
}

func (a *actor) Work(_ context.Context, s contractnet.BidderWork) (contractnet.BidderWorkMove, error) {
	switch a.id {
	case "diesWorking":
		return s.Wait(), errDied
	case "fails":
		return s.Failure(lcc.Atom("broken")), nil
	}
	return s.Inform(s.Task), nil
}

func (*actor) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

func (a *actor) OnEnd(_ context.Context, result contractnet.BidderResult, err error) {
	switch {
	case errors.Is(err, errDied):
		a.history = append(a.history, "died")
	case err != nil:
		a.history = append(a.history, err.Error())
	default:
		a.history = append(a.history, string(result.Outcome))
	}
}

type ids = []lcc.ID

func TestEveryBidderGetsAnEnding(t *testing.T) {
	for _, c := range []struct {
		name             string
		bidders, winners ids
		outcome          contractnet.ManagerOutcome
		reporters        ids
		endings          string
		took             time.Duration
	}{
		{"no winner", ids{"a", "b"}, nil, "no_winner", nil, "rejected rejected", 0},
		{"no bids", ids{"refuses", "puzzled"}, nil, "no_winner", nil, "refused misunderstood", 0},
		{"one winner", ids{"a", "b", "c"}, ids{"b"}, "completed", ids{"b"}, "rejected completed rejected", 0},
		{"many winners", ids{"a", "b", "c"}, ids{"c", "a"}, "completed", ids{"a", "c"}, "completed rejected completed", 0},
		{"a winner fails", ids{"a", "fails"}, ids{"a", "fails"}, "partly_completed", ids{"a"}, "completed failed", 0},
		{"unknown winners", ids{"a", "b"}, ids{"stranger", "", "boss"}, "no_winner", nil, "rejected rejected", 0},
		{"repeated winner", ids{"a", "b"}, ids{"a", "stranger", "a"}, "completed", ids{"a"}, "completed rejected", 0},
		{"winners that did not bid", ids{"a", "refuses", "silent"}, ids{"refuses", "silent"}, "no_winner", nil, "rejected refused rejected", time.Minute},
		{"death before bidding", ids{"a", "diesBidding"}, ids{"a", "diesBidding"}, "completed", ids{"a"}, "completed died", 0},
		{"death of the only winner", ids{"a", "diesWorking"}, ids{"diesWorking"}, "failed", nil, "rejected died", 0},
		{"death of one winner", ids{"a", "diesWorking"}, ids{"a", "diesWorking"}, "partly_completed", ids{"a"}, "completed died", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				node := lcc.NewNode(lcc.WithLogger(slog.New(slog.DiscardHandler)))
				defer node.Close()
				var actors []*actor
				for _, id := range c.bidders {
					a := &actor{id: id}
					actors = append(actors, a)
					if _, err := contractnet.ServeBidder(t.Context(), node, id, a); err != nil {
						t.Fatal(err)
					}
				}
				start := time.Now()
				result, err := contractnet.RunManager(t.Context(), node, "boss", chooser{winners: c.winners},
					contractnet.Cast{Bidder: c.bidders}, lcc.Atom("job"), start.Add(time.Minute))
				if err != nil {
					t.Fatal(err)
				}
				synctest.Wait()

				var reporters ids
				for _, report := range result.Reports {
					reporters = append(reporters, report.Bidder)
				}
				slices.Sort(reporters)
				if result.Outcome != c.outcome || !slices.Equal(reporters, c.reporters) {
					t.Errorf("got %s with reports of %v, want %s with %v", result.Outcome, reporters, c.outcome, c.reporters)
				}
				var endings []string
				for _, a := range actors {
					endings = append(endings, a.history...)
				}
				if got := strings.Join(endings, " "); got != c.endings {
					t.Errorf("the bidders ended %q, want %q", got, c.endings)
				}
				if took := time.Since(start); took != c.took {
					t.Errorf("took %v, want %v", took, c.took)
				}
			})
		})
	}
}

// A quitter takes a second to refuse.
type quitter struct{ actor }

func (*quitter) Consider(_ context.Context, s contractnet.BidderConsider) (contractnet.BidderConsiderMove, error) {
	time.Sleep(time.Second)
	return s.Refuse(lcc.Atom("busy")), nil
}

// A canceller cancels after an hour, without having read what came meanwhile.
type canceller struct{ chooser }

func (canceller) WantsToCancel(context.Context) (bool, error) {
	time.Sleep(time.Hour)
	return true, nil
}

func TestLateMessageStartsNoNewMachine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var sent []string
		node := lcc.NewNode(lcc.WithTrace(func(m lcc.Trace) { sent = append(sent, m.Message.String()) }))
		defer node.Close()
		made := 0
		_, err := contractnet.ServeBidderFunc(t.Context(), node, "a", func(context.Context) (contractnet.BidderHandler, error) {
			made++
			return new(quitter), nil
		})
		if err != nil {
			t.Fatal(err)
		}
		_, err = contractnet.RunManager(t.Context(), node, "boss", canceller{},
			contractnet.Cast{Bidder: ids{"a"}}, lcc.Atom("job"), time.Now().Add(time.Minute))
		if err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if want := []string{"refuse(busy)", "cancel"}; !slices.Equal(sent[1:], want) {
			t.Errorf("after the call came %v, want %v", sent[1:], want)
		}
		if made != 1 || node.Conversations() != 0 {
			t.Errorf("got %d machines and %d live conversations, want 1 and 0", made, node.Conversations())
		}
	})
}
