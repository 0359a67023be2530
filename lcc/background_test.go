package lcc_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	assistant "github.com/lccgen/lccgen/examples/recipes/streaming"
	"github.com/lccgen/lccgen/lcc"
)

// A model answers with whatever its function does in the background.
type model struct {
	assistant.ModelHooks
	work func(context.Context, assistant.ModelAnswer) (assistant.ModelAnswerMove, error)
}

func (m model) Answer(_ context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
	return s.Background(func(ctx context.Context) (assistant.ModelAnswerMove, error) { return m.work(ctx, s) }), nil
}

// A reader has had enough after a number of tokens.
type reader struct {
	assistant.UserHooks
	wanted int
	tokens []string
}

func (r *reader) Enough(context.Context) (bool, error) { return len(r.tokens) == r.wanted, nil }

func (r *reader) OnToken(_ context.Context, _ lcc.ID, msg assistant.Token) error {
	r.tokens = append(r.tokens, msg.Token)
	return nil
}

func serveModel(t *testing.T, node *lcc.Node, m model, opts ...lcc.Option) {
	t.Helper()
	if _, err := assistant.ServeModel(t.Context(), node, "model", m, opts...); err != nil {
		t.Fatal(err)
	}
}

func (r *reader) ask(ctx context.Context, node *lcc.Node, opts ...lcc.Option) error {
	_, err := assistant.RunUser(ctx, node, "user", r, assistant.Cast{Model: "model"}, "a b c", opts...)
	return err
}

// words returns a model that says the words of the prompt, and notes the key of each call.
func words(keys *[]string) model {
	return model{work: func(ctx context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
		*keys = append(*keys, lcc.Info(ctx).CallKey())
		if words := strings.Fields(s.Prompt); len(*keys) <= len(words) {
			return s.Token(words[len(*keys)-1]), nil
		}
		return s.Done(), nil
	}}
}

func TestBackgroundWorkReturnsTheMove(t *testing.T) {
	onAll(t, func(w *world) {
		var keys []string
		serveModel(w.T, w.node, words(&keys))
		r := &reader{wanted: -1}
		w.want(r.ask(w.Context(), w.node), nil)
		if slices.Sort(keys); strings.Join(r.tokens, "") != "abc" || len(slices.Compact(keys)) != 4 {
			w.Errorf("got the tokens %q, and the keys %q", r.tokens, keys)
		}
	})
}

func TestLeavingTheStateCancelsBackgroundWork(t *testing.T) {
	onConcurrent(t, func(w *world) {
		var started, cancelled atomic.Int32
		serveModel(w.T, w.node, model{work: func(ctx context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
			if started.Add(1) == 1 {
				return s.Token("first"), nil
			}
			<-ctx.Done()
			time.Sleep(time.Second)
			cancelled.Add(1)
			return s.Token("too late"), ctx.Err()
		}})
		// The reader's stop comes when the second function has begun.
		pause := lcc.WithInterceptor(lcc.InterceptorFunc(func(ctx context.Context, call lcc.Call, next func(context.Context) error) error {
			if call.Method == "OnToken" {
				time.Sleep(time.Hour)
			}
			return next(ctx)
		}))
		r := &reader{wanted: 1}
		w.want(r.ask(w.Context(), w.node, pause), nil)
		w.want(w.node.Shutdown(w.Context()), nil)
		if !slices.Equal(r.tokens, []string{"first"}) || started.Load() != 2 || cancelled.Load() != 1 {
			w.Errorf("got the tokens %q from %d functions, of which %d were cancelled and waited for", r.tokens, started.Load(), cancelled.Load())
		}
	})
}

func TestBackgroundWorkThatFailsIsRepeatedOrFailsItsMachine(t *testing.T) {
	for times := range 2 {
		onAll(t, func(w *world) {
			calls := 0
			serveModel(w.T, w.node, model{work: func(_ context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
				calls++
				if calls == 1 {
					panic("oops")
				}
				return s.Done(), nil
			}}, lcc.WithRetry(lcc.Retry{Times: times}))
			r := &reader{wanted: -1}
			ctx, cancel := context.WithTimeout(w.Context(), time.Hour)
			defer cancel()
			// The user's goal could still come true, so only a message or its context ends its wait.
			if err := r.ask(ctx, w.node); (err == nil) != (times > 0) || calls != times+1 {
				w.Errorf("with %d retries there were %d calls, and the error %v", times, calls, err)
			}
		})
	}
}

func TestAWakeDuringBackgroundWorkIsKept(t *testing.T) {
	onConcurrent(t, func(w *world) {
		var calls atomic.Int32
		serveModel(w.T, w.node, model{work: func(_ context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
			if calls.Add(1) > 1 {
				return s.Done(), nil
			}
			w.node.Wake("c", "model")
			time.Sleep(time.Second)
			return s.Wait(), nil
		}})
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		w.want((&reader{wanted: -1}).ask(ctx, w.node, lcc.WithConversation("c")), nil)
	})
}

func TestBackgroundWorkByHandRunsInALaterStep(t *testing.T) {
	var keys []string
	m := assistant.NewModelMachine("model", words(&keys), assistant.Cast{User: "user"})
	if err := errors.Join(m.Receive("user", assistant.NewAsk("a b")), m.Step(t.Context(), time.Now())); err != nil || m.Status() != lcc.Runnable || keys != nil {
		t.Fatalf("after a step the machine is %v, with the calls %q and the error %v", m.Status(), keys, err)
	}
	if err := m.Run(t.Context(), time.Now()); err != nil {
		t.Fatal(err)
	}
	var sent []string
	for _, msg := range m.Sent() {
		sent = append(sent, msg.String())
	}
	if got := strings.Join(sent, " "); got != `token("a") token("b") done` {
		t.Errorf("it has sent %s", got)
	}
}

func TestANewOwnerStartsBackgroundWorkAgainWithItsKey(t *testing.T) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		var mu sync.Mutex
		var keys []string
		m := model{work: func(ctx context.Context, s assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
			mu.Lock()
			keys = append(keys, lcc.Info(ctx).CallKey())
			first := len(keys) == 1
			mu.Unlock()
			if first {
				<-ctx.Done()
			}
			return s.Done(), ctx.Err()
		}}
		first := r.start()
		serveModel(t, first.Node, m)
		h, err := assistant.StartUser(t.Context(), r.start().Node, "user", &reader{wanted: -1}, assistant.Cast{Model: "model"}, "")
		wantError(t, err, nil)
		r.pass(time.Hour) // which a machine with nothing in the background would not spend in memory
		first.crash()
		serveModel(t, r.start().Node, m)
		_, err = h.Wait(t.Context())
		if len(keys) != 2 || keys[0] != keys[1] || err != nil {
			t.Errorf("got the keys %q, and the error %v", keys, err)
		}
		r.wantClean()
	})
}

func TestAMachineStillHearsWhileItsBackgroundWorkFails(t *testing.T) {
	for _, parked := range []bool{false, true} {
		onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
			p, enough := r.start(), new(atomic.Bool)
			serveModel(t, p.Node, model{work: func(context.Context, assistant.ModelAnswer) (assistant.ModelAnswerMove, error) {
				return assistant.ModelAnswerMove{}, errBlip
			}})
			h, err := assistant.StartUser(t.Context(), r.start().Node, "user", impatient{enough: enough}, assistant.Cast{Model: "model"}, "")
			wantError(t, err, nil)
			want := lcc.Retrying
			for second := range 100 {
				r.pass(time.Second)
				if parked && second == 99 {
					r.pass(time.Hour)
					want = lcc.Parked
				}
				if machines, err := p.Inspect(t.Context(), h.Conversation(), "model"); err != nil || machines[0].Status != want {
					t.Fatalf("after %d s got %+v, %v", second+1, machines, err)
				}
			}
			enough.Store(true)
			h.Wake()
			_, err = h.Wait(t.Context())
			wantError(t, err, nil)
			r.wantClean()
		})
	}
}

type impatient struct {
	assistant.UserHooks
	enough *atomic.Bool
}

func (i impatient) Enough(context.Context) (bool, error) { return i.enough.Load(), nil }
