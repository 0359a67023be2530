package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/lcc"
)

var errBlip = errors.New("the database is away")

func TestOnlyTheCallThatFailsIsRepeated(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.setRecord(func(attempt int) error {
			if attempt == 2 {
				panic("a nil map")
			}
			if attempt < 4 {
				return errBlip
			}
			return nil
		})
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		o.wantPaid(node, "c")
		o.wantCalls("Transfer", 1)
		o.wantCalls("Record", 4)
	}, lcc.WithRetry(lcc.Retry{Times: 3}))
}

func TestAPermanentErrorIsNotRepeated(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.setRecord(func(int) error { return fmt.Errorf("wrapped: %w", lcc.Permanent(errBlip)) })
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		_, err := expenses.AwaitClaim(o.Context(), node, "c", "desk")
		wantError(o.T, err, lcc.ErrPeerFailed)
		o.wantCalls("Record", 1)
	}, lcc.WithRetry(lcc.Retry{Times: 3}))
}

func TestRetriesCanBeTurnedOff(t *testing.T) {
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.setRecord(func(int) error { return errBlip })
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		_, err := expenses.AwaitClaim(o.Context(), node, "c", "desk")
		wantError(o.T, err, lcc.ErrPeerFailed)
		o.wantCalls("Record", 1)
	}, lcc.WithRetry(lcc.Retry{}))
}

// failing is a claim that cannot take a comment.
type failing struct{ expenses.ClaimHooks }

func (failing) OnComment(context.Context, lcc.ID, expenses.Comment) error { return errBlip }

func TestWithoutAStoreAMachineFailsWhenItsRetriesRunOut(t *testing.T) {
	inOffice(t, onBoth, func(o *office, node *lcc.Node) {
		h, err := expenses.StartClaim(o.Context(), node, "other", failing{}, atBank, 42, lcc.WithRetry(lcc.Retry{Times: 2}))
		o.check(err)
		o.check(expenses.SendComment(o.Context(), node, h.Conversation(), "other", "hello"))
		_, err = h.Wait(o.Context())
		if spent, ok := errors.AsType[*lcc.RetryError](err); !ok || spent.Method != "OnComment" || spent.Attempts != 3 || !errors.Is(err, errBlip) {
			o.Errorf("got the error %v", err)
		}
	})
}

func TestResumeCutsAPauseShort(t *testing.T) {
	inOffice(t, onConcurrent, func(o *office, node *lcc.Node) {
		o.setRecord(func(int) error { return errBlip })
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		time.Sleep(time.Minute)
		info := o.inspect(node, "c", "bank")
		if info.Status != lcc.Retrying || info.Method != "Record" || info.Attempts != 1 || info.Error != errBlip.Error() || time.Since(info.Since).Round(time.Second) != time.Minute {
			o.Errorf("got %+v", info)
		}
		o.setRecord(nil)
		resumed := time.Now()
		o.check(node.Resume(o.Context(), "c"))
		o.wantPaid(node, "c")
		if took := time.Since(resumed); took > time.Second {
			o.Errorf("it took %v", took)
		}
	}, lcc.WithRetry(lcc.Retry{Times: 1, First: time.Hour}))
}

// A recorder is an interceptor that logs calls, and gives each conversation a header.
type recorder struct {
	mu    sync.Mutex
	lines []string
}

type recorderKey struct{}

func (*recorder) InterceptStart(ctx context.Context, starter lcc.CallInfo, headers map[string]string) {
	headers["origin"] = fmt.Sprint(starter.Role, " ", ctx.Value(recorderKey{}))
}

func (r *recorder) InterceptCall(ctx context.Context, call lcc.Call, next func(context.Context) error) error {
	err := next(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, fmt.Sprintf("%s %s %s %d %v [%s]", call.Role, call.State, call.Method, call.Attempt, err, call.Headers()["origin"]))
	return err
}

func TestInterceptorsSeeEachAttemptAndTheHeaders(t *testing.T) {
	onAll(t, func(w *world) {
		o, r := newOffice(w.T), new(recorder)
		o.setRecord(func(attempt int) error {
			if attempt == 1 {
				panic("oops")
			}
			return nil
		})
		newBank := func(context.Context) (expenses.BankHandler, error) { return bank{office: o}, nil }
		_, err := expenses.ServeBankFunc(w.Context(), w.node, "bank", newBank, lcc.WithInterceptor(r), lcc.WithRetry(lcc.Retry{Times: 1}))
		o.check(err)
		o.host(w.node)
		starts := lcc.WithInterceptor(startOnly{r})
		_, err = expenses.SubmitClaim(context.WithValue(w.Context(), recorderKey{}, "web"), w.node, "desk", atBank, 42, lcc.WithConversation("c"), starts)
		o.check(err)
		time.Sleep(time.Second)
		o.check(o.approve(w.node, "c"))
		o.wantPaid(w.node, "c")
		w.want(w.node.Shutdown(w.Context()), nil)
		want := []string{
			"bank  NewHandler 1 <nil>", "bank start OnPay 1 <nil>", "bank start Transfer 1 <nil>",
			"bank start Record 1 panic: oops", "bank start Record 2 <nil>", "bank ended OnEnd 1 <nil>",
		}
		for i := range want {
			want[i] += " [claim web]"
		}
		if !slices.Equal(r.lines, want) {
			w.Errorf("got the calls\n%s", strings.Join(r.lines, "\n"))
		}
	})
}

// startOnly leaves calls alone.
type startOnly struct{ *recorder }

func (startOnly) InterceptCall(ctx context.Context, _ lcc.Call, next func(context.Context) error) error {
	return next(ctx)
}

func TestAnInterceptorCannotPassASkippedCallOffAsAnAnswer(t *testing.T) {
	skip := lcc.InterceptorFunc(func(context.Context, lcc.Call, func(context.Context) error) error { return nil })
	inOffice(t, onAll, func(o *office, node *lcc.Node) {
		o.submit(node, "c")
		o.check(o.approve(node, "c"))
		_, err := expenses.AwaitClaim(o.Context(), node, "c", "desk")
		wantError(o.T, err, lcc.ErrPeerFailed)
	}, lcc.WithInterceptor(skip))
}

func TestHeadersHaveALimit(t *testing.T) {
	_, err := expenses.SubmitClaim(t.Context(), lcc.NewInline(), "desk", atBank, 42, lcc.WithHeader("big", strings.Repeat("x", 1024)))
	wantError(t, err, lcc.ErrMessageSize)
}

// A counter counts the comments on a claim, in a state that it declares.
type counter struct {
	expenses.ClaimHooks
	lcc.Stored[map[string]int]
	*office
	ended chan<- map[string]int
}

func (c *counter) OnComment(ctx context.Context, _ lcc.ID, msg expenses.Comment) error {
	c.State[msg.Text]++
	if c.called(ctx, msg.Text) == 1 && msg.Text == "fails once" {
		return errBlip
	}
	return nil
}

func (c *counter) OnEnd(context.Context, expenses.ClaimResult, error) { c.ended <- c.State }

func (o *office) hostCounter(node *lcc.Node, ended chan<- map[string]int) {
	o.Helper()
	_, err := expenses.HostClaimFunc(o.Context(), node, "desk", func(context.Context) (expenses.ClaimHandler, error) {
		c := &counter{office: o, ended: ended}
		c.State = make(map[string]int)
		return c, nil
	}, lcc.WithRetry(lcc.Retry{Times: 1}))
	o.check(err)
}

func TestAFailedAttemptLeavesNoTraceInDeclaredState(t *testing.T) {
	onAll(t, func(w *world) {
		o, ended := newOffice(w.T), make(chan map[string]int, 1)
		o.hostCounter(w.node, ended)
		o.serveBank(w.node)
		o.submit(w.node, "c")
		o.check(expenses.SendComment(w.Context(), w.node, "c", "desk", "fails once"))
		time.Sleep(time.Second)
		o.check(o.approve(w.node, "c"))
		_, err := expenses.AwaitClaim(w.Context(), w.node, "c", "desk")
		if state := <-ended; state["fails once"] != 1 || err != nil {
			w.Errorf("got the state %v, and the error %v", state, err)
		}
	})
}

func TestAHandlerWithDeclaredStateCannotBeShared(t *testing.T) {
	_, err := expenses.HostClaim(t.Context(), lcc.NewInline(), "desk", new(counter))
	if err == nil || !strings.Contains(err.Error(), "belongs to one conversation") {
		t.Errorf("got the error %v", err)
	}
}
