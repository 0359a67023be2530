package backendtest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/errands"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
)

var nodeTests = []func(site){
	aConversationAndItsLargeStateOutliveEveryProcess,
	aStepThatCloseCutOffRunsAgainWithItsKey,
	replicasShareTheConversations,
	mailStoredBeforeATimerComesFirst,
	aTimerComesBeforeMailStoredLater,
}

func aConversationAndItsLargeStateOutliveEveryProcess(s site) {
	c := s.newClient()
	first := s.startWorker(pay)
	s.check(c.submit("c", 120))
	// Together they are larger than one message of NATS, and than many pages of a database.
	var comments []string
	for i := range 6 {
		comments = append(comments, strings.Repeat(fmt.Sprint(i), testutil.Size(10_000, 250_000)))
		s.check(c.comment("c", comments[i]))
	}
	c.awaitStatus("c", deskID, lcc.Waiting)
	s.check(first.Close())
	s.check(c.node.Close())
	s.restartServer()

	c = s.newClient()
	second := s.startWorker(pay)
	s.check(c.approve("c"))
	c.wantReceipt("c", receiptFor(120))
	got := receive(s, "the end of the claim", second.ended)
	if !slices.Equal(got, comments) {
		s.Errorf("got the comments %.3q, want %.3q", got, comments)
	}
}

func aStepThatCloseCutOffRunsAgainWithItsKey(s site) {
	c := s.newClient()
	keys := make(chan string, 1<<10)
	first := s.startWorker(func(ctx context.Context, _ int64) (string, error) {
		keys <- lcc.Info(ctx).CallKey()
		<-ctx.Done()
		return "", ctx.Err()
	})
	s.check(c.submit("c", 1))
	s.check(c.approve("c"))
	key := receive(s, "the first transfer", keys)
	s.startWorker(func(ctx context.Context, _ int64) (string, error) { return lcc.Info(ctx).CallKey(), nil })
	s.check(first.Close())
	c.wantReceipt("c", key)
}

func replicasShareTheConversations(s site) {
	claims := testutil.Size(10, 40)
	c := s.newClient()
	workers := []worker{s.startWorker(pay), s.startWorker(pay), s.startWorker(pay)}
	comments := []string{"one", "two", "three"}
	var group sync.WaitGroup
	for i := range int64(claims) {
		group.Go(func() {
			id := fmt.Sprint(i)
			s.wantError("submit", c.submit(id, i), nil)
			// Each goes through another process, so most reach one that does not own the machine.
			for j, text := range comments {
				s.wantError("comment", client{s, workers[j].Node}.comment(id, text), nil)
			}
			s.wantError("approve", c.approve(id), nil)
		})
	}
	group.Wait()
	for i := range int64(claims) {
		c.wantReceipt(fmt.Sprint(i), receiptFor(i))
	}
	ends := 0
	Eventually(s, "each claim has told its end", func() bool {
		for _, w := range workers {
			for ; len(w.ended) > 0; ends++ {
				got := <-w.ended
				if !slices.Equal(got, comments) {
					s.Errorf("got the comments %q, want %q", got, comments)
				}
			}
		}
		return ends >= claims
	})
}

// A friend always has a tip for the buyer.
type friend struct{ errands.FriendHooks }

func (friend) Advise(context.Context) (lcc.Term, bool, error) { return lcc.Atom("tea"), true, nil }

// abandonBuyer leaves a buyer that waits for a tip with no process, and returns when its timer is due.
// It reports false if the machine was so slow that the timer came first.
func (c client) abandonBuyer(id string, wait time.Duration) (deadline time.Time, isWaiting bool) {
	c.Helper()
	node := c.newNode()
	cast := errands.Cast{Scale: "scale", Friend: "friend"}
	c.ok(errands.StartBuyer(c.ctx, node, "buyer", errands.BuyerHooks{}, cast, nil, wait, lcc.WithConversation(id)))
	deadline = c.awaitMachine(id, "buyer", "has set its timer", func(info lcc.MachineInfo) bool {
		return !info.Deadline.IsZero() || info.Status.Ended()
	}).Deadline
	// Shutdown would wait for the timer, and Close may leave the greeting unsent, so the test waits until it is listed.
	Eventually(c, "it has greeted its friend", func() bool {
		listed, _ := c.list(lcc.Filter{Agent: "buyer"})
		return slices.Contains(listed, id) || time.Now().After(deadline)
	})
	c.check(node.Close())
	return deadline, time.Now().Before(deadline)
}

// sendTip returns once the friend's tip is stored.
func (c client) sendTip(id string) {
	c.Helper()
	node := c.newNode()
	c.ok(errands.ServeFriend(c.ctx, node, "friend", friend{}))
	c.awaitStatus(id, "friend", lcc.Finished)
	c.check(node.Shutdown(c.ctx))
	c.check(node.Close())
}

func (c client) wantBuyerOutcome(id string, want errands.BuyerOutcome) {
	c.Helper()
	c.ok(errands.HostBuyer(c.ctx, c.node, "buyer", errands.BuyerHooks{}))
	result, err := errands.AwaitBuyer(c.ctx, c.node, id, "buyer")
	if err != nil || result.Outcome != want {
		c.Errorf("got %+v and %v, want the outcome %s", result, err, want)
	}
}

// withEnoughTime calls try with ever longer waits, until the machine is fast enough for one.
func withEnoughTime(try func(id string, wait time.Duration) bool) {
	for wait := 2 * time.Second; !try(wait.String(), wait); {
		wait *= 2
	}
}

func mailStoredBeforeATimerComesFirst(s site) {
	c := s.newClient()
	withEnoughTime(func(id string, wait time.Duration) bool {
		deadline, isWaiting := c.abandonBuyer(id, wait)
		if !isWaiting {
			return false
		}
		c.sendTip(id)
		if time.Until(deadline) < clockError {
			return false
		}
		time.Sleep(time.Until(deadline) + clockError)
		c.wantBuyerOutcome(id, errands.BuyerOutcomeTip)
		return true
	})
}

func aTimerComesBeforeMailStoredLater(s site) {
	c := s.newClient()
	withEnoughTime(func(id string, wait time.Duration) bool {
		deadline, isWaiting := c.abandonBuyer(id, wait)
		if !isWaiting {
			return false
		}
		time.Sleep(time.Until(deadline) + clockError)
		c.sendTip(id)
		c.wantBuyerOutcome(id, errands.BuyerOutcomeTimeout)
		return true
	})
}
