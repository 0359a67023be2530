package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	cnet "github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/internal/e2e/versions"
	"github.com/lccgen/lccgen/lcc"
)

// hostile holds what a terminal obeys: an escape sequence, its one-character form, bidi controls, an invisible tag and a new line.
const hostile = "x\x1b[2J\u009b\u202e\u2066\U000e0041\x7f\r\nforged"

// patience only turns a hang into a failure.
const patience = time.Minute

// A store is the backend of a world.
type store interface {
	// open returns a node on the store, and sets the variables that name the store to a script.
	open(t testing.TB, env *testscript.Env, opts ...lcc.Option) (*lcc.Node, error)
	// setAside has bob set aside, sooner or later, a packet of the protocol request from the agent "Eve\x1b".
	setAside(ctx context.Context, data []byte) error
	countRejected(ctx context.Context) (int, error)
	// contents changes if anything is created or a message is sent.
	contents(ctx context.Context) ([]string, error)
}

var silent = slog.New(slog.DiscardHandler)

// A world is a store, and the node that the commands of a script use.
// In its conversations ann asks bob for something, and bob waits until the world is mended.
type world struct {
	t      testing.TB
	store  store
	node   *lcc.Node
	mended atomic.Bool
	// contents is what the last use of unchanged saw.
	contents []string
}

type worldKey struct{}

func inWorld(command func(*world, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(command(ts.Value(worldKey{}).(*world), args))
	}
}

func newWorld(s store, env *testscript.Env) (*world, error) {
	t := env.T().(testing.TB)
	node, err := s.open(t, env, lcc.WithRetry(lcc.Retry{Times: 2, First: time.Millisecond}))
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { node.Close() })
	return &world{t: t, store: s, node: node}, nil
}

// An asker fails until the world is mended, in a conversation whose id begins with "broken".
type asker struct {
	request.InitiatorHooks
	*world
}

func (a asker) WantsToCancel(ctx context.Context) (bool, error) {
	cause, broken := strings.CutPrefix(lcc.Info(ctx).Conversation, "broken")
	if broken && !a.mended.Load() {
		return false, errors.New("the ledger is down" + cause)
	}
	return false, nil
}

type doer struct {
	request.ParticipantHooks
	*world
}

func (d doer) Consider(_ context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	if d.mended.Load() {
		return s.Inform(s.Task), nil
	}
	return s.Wait(), nil
}

func (doer) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Wait(), nil
}

func (doer) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

type manager struct{ cnet.ManagerHooks }

func (manager) Choose(context.Context, lcc.Term, []cnet.Bid) ([]lcc.ID, error) { return nil, nil }
func (manager) WantsToCancel(context.Context) (bool, error)                    { return false, nil }

// serve runs "serve".
func (w *world) serve([]string) error {
	_, badAnn := request.ServeInitiator(w.t.Context(), w.node, "ann", asker{world: w}, lcc.Term{})
	_, badBob := request.ServeParticipant(w.t.Context(), w.node, "bob", doer{world: w})
	return errors.Join(badAnn, badBob)
}

// submit runs "submit CONVERSATION [TEXT]". The text is the task and a header.
func (w *world) submit(args []string) error {
	text := append(args, "paint")[1]
	_, err := request.SubmitInitiator(w.t.Context(), w.node, "ann", request.Cast{Participant: "bob"}, lcc.String(text),
		lcc.WithConversation(args[0]), lcc.WithHeader("tenant", text))
	return err
}

// fill runs "fill N", which submits so many conversations.
func (w *world) fill(args []string) error {
	n, err := strconv.Atoi(args[0])
	for i := 0; i < n && err == nil; i++ {
		err = w.submit([]string{fmt.Sprint("c", i)})
	}
	return err
}

// auction runs "auction CONVERSATION", in which max waits an hour for bidders that nobody serves.
func (w *world) auction(args []string) error {
	if _, err := cnet.ServeManager(w.t.Context(), w.node, "max", manager{}, lcc.Term{}, time.Time{}); err != nil {
		return err
	}
	_, err := cnet.SubmitManager(w.t.Context(), w.node, "max", cnet.Cast{Bidder: []lcc.ID{"ada", "ben"}},
		lcc.String("roof"), time.Now().Add(time.Hour), lcc.WithConversation(args[0]))
	return err
}

var versionNamed = map[string]*versions.Version{"v1": versions.V1, "v2": versions.V2, "other": versions.Other}

// build runs "build VERSION CONVERSATION [MESSAGE...]", which submits one of that protocol and sends it messages.
func (w *world) build(args []string) error {
	v := versionNamed[args[0]]
	_, err := v.Submit(w.t.Context(), w.node, args[1])
	for _, message := range args[2:] {
		err = errors.Join(err, v.Sends[message](w.t.Context(), w.node, args[1], versions.Builder))
	}
	return err
}

// deploy runs "deploy BUILDER SUPPLIER", which serves those two roles in the named versions.
func (w *world) deploy(args []string) error {
	log := new(versions.Log)
	_, badBuilder := versionNamed[args[0]].HostBuilder(w.t.Context(), w.node, log)
	_, badSupplier := versionNamed[args[1]].ServeSupplier(w.t.Context(), w.node, log)
	return errors.Join(badBuilder, badSupplier)
}

// mend runs "mend".
func (w *world) mend([]string) error {
	w.mended.Store(true)
	return nil
}

// await runs "await CONVERSATION AGENT STATUS [UNREAD]".
func (w *world) await(args []string) error {
	return eventually(func() error {
		machines, err := w.node.Inspect(w.t.Context(), args[0], lcc.ID(args[1]))
		if err == nil && (machines[0].Status.String() != args[2] || len(args) > 3 && strconv.Itoa(len(machines[0].Unread)) != args[3]) {
			return fmt.Errorf("got %+v", machines[0])
		}
		return err
	})
}

// listed runs "listed N", which waits until a listing has so many machines, all at rest.
func (w *world) listed(args []string) error {
	return eventually(func() error {
		page, err := w.node.List(w.t.Context(), lcc.Filter{})
		moving := slices.ContainsFunc(page.Machines, func(m lcc.MachineInfo) bool { return m.Status == lcc.Runnable || m.Status == lcc.Retrying })
		if err == nil && (moving || strconv.Itoa(len(page.Machines)) != args[0]) {
			return fmt.Errorf("got %+v", page.Machines)
		}
		return err
	})
}

// garble runs "garble N TEXT", which sends bob so many messages of a text with Go's escapes, and waits until he has set them aside.
func (w *world) garble(args []string) error {
	n, badCount := strconv.Atoi(args[0])
	text, badText := strconv.Unquote(`"` + args[1] + `"`)
	before, badStore := w.store.countRejected(w.t.Context())
	if err := errors.Join(badCount, badText, badStore); err != nil {
		return err
	}
	for range n {
		if err := w.store.setAside(w.t.Context(), []byte(text)); err != nil {
			return err
		}
	}
	return eventually(func() error {
		got, err := w.store.countRejected(w.t.Context())
		if err == nil && got != before+n {
			return fmt.Errorf("%d are set aside, want %d", got, before+n)
		}
		return err
	})
}

// unchanged runs "unchanged". After its first use, it fails if anything has been created in the store, or a message sent.
func (w *world) unchanged([]string) error {
	now, err := w.store.contents(w.t.Context())
	if err != nil {
		return err
	}
	slices.Sort(now)
	if w.contents != nil && !slices.Equal(w.contents, now) {
		return fmt.Errorf("the store had %q, and has %q", w.contents, now)
	}
	w.contents = now
	return nil
}

func eventually(check func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := check()
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}
