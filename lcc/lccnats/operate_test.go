package lccnats

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
)

func submit(t *testing.T, node *lcc.Node, agent lcc.ID, conversation string, opts ...lcc.Option) error {
	opts = append(opts, lcc.WithConversation(conversation))
	_, err := request.SubmitInitiator(t.Context(), node, agent, request.Cast{Participant: "bob"}, lcc.Atom("paint"), opts...)
	return err
}

// An asker never cancels.
type asker struct{ request.InitiatorHooks }

func (asker) WantsToCancel(context.Context) (bool, error) { return false, nil }

// An echo answers with the conversation's header "trace", or waits if there is none.
type echo struct{ request.ParticipantHooks }

func (echo) Consider(ctx context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	trace, found := lcc.Info(ctx).Headers()["trace"]
	if !found {
		return s.Wait(), nil
	}
	return s.Inform(lcc.String(trace)), nil
}

func (echo) Work(_ context.Context, s request.ParticipantWork) (request.ParticipantWorkMove, error) {
	return s.Wait(), nil
}

func (echo) Abandon(context.Context, lcc.Term) (bool, error) { return true, nil }

// operate does all that can be done to an agent's conversations from outside, and returns the error of each.
func operate(t *testing.T, node *lcc.Node, agent lcc.ID, conversation string) map[string]error {
	errs := map[string]error{"submit": submit(t, node, agent, conversation)}
	_, errs["inspect"] = node.Inspect(t.Context(), conversation, agent)
	_, errs["list"] = node.List(t.Context(), lcc.Filter{Agent: agent})
	errs["wake"] = node.WakeContext(t.Context(), conversation, agent)
	errs["resume"] = node.Resume(t.Context(), conversation, agent)
	errs["cancel"] = node.Cancel(t.Context(), conversation, agent)
	return errs
}

func TestAnAgentOperatesItselfAndAnOperatorAll(t *testing.T) {
	t.Parallel()
	g := startGuardedFor(t, "request")
	conn := g.as(t, "ann")
	ann := openNode(t, conn)
	eve := openNode(t, g.as(t, "eve"))
	operator := openNode(t, g.Connect(t, nats.UserInfo("operator", "secret")))
	for conversation, node := range map[string]*lcc.Node{"by ann": ann, "by the operator": operator} {
		for doing, err := range operate(t, node, "ann", conversation) {
			if err != nil {
				t.Errorf("%s %s: %v", doing, conversation, err)
			}
		}
	}
	for doing, err := range operate(t, eve, "ann", "by ann") {
		if !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("%s by eve: got %v, want a refusal", doing, err)
		}
	}
	_, err := eve.Inspect(t.Context(), "by ann")
	wantError(t, err, "name the agent")
	_, err = eve.List(t.Context(), lcc.Filter{Agent: "ann"})
	wantError(t, err, "name the agent")
	_, err = Rejected(t.Context(), g.as(t, "eve"), RejectedFilter{Agent: "eve"})
	wantError(t, err, "only an operator")
	page := must(operator.List(t.Context(), lcc.Filter{}))
	if len(page.Machines) != 2 {
		t.Errorf("the operator lists %+v, want two machines", page.Machines)
	}

	must(request.ServeInitiator(t.Context(), ann, "ann", asker{}, lcc.Term{}))
	for _, conversation := range []string{"by ann", "by the operator"} {
		if _, err := request.AwaitInitiator(t.Context(), ann, conversation, "ann"); !errors.Is(err, context.Canceled) {
			t.Errorf("%s ended with %v, want it cancelled", conversation, err)
		}
	}
	if err := errors.Join(conn.Flush(), conn.LastError()); err != nil {
		t.Error(err)
	}
}

func TestHeadersThatANodeWouldRefuseLoseNoMessage(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	node := openNode(t, conn)
	d := openDurable(t, conn)
	in := make(inbox, 16)
	stop := must(d.Listen("request", "bob", func(got lcc.Delivery) { in <- got }))
	must(request.ServeInitiator(t.Context(), node, "ann", asker{}, lcc.Term{}))
	if err := submit(t, node, "ann", "c"); err != nil {
		t.Fatal(err)
	}
	opening := in.Next(t)
	stop()
	opening.Done()
	d.Close()
	publish(t, openDurable(t, conn), withHeaders(opening.Packet(), map[string]string{"": "\xff", "\xfe": ""}))
	must(request.ServeParticipant(t.Context(), node, "bob", echo{}))
	eventually(t, "bob has taken the message", func() bool {
		machines, err := node.Inspect(t.Context(), "c", "bob")
		return err == nil && machines[0].Status == lcc.Waiting
	})
}

func TestAnOperatorWhoOnlyLooksNeedsThreeSubjects(t *testing.T) {
	t.Parallel()
	server := natstest.StartWith(t, `authorization { users: [{user: operator, password: secret}, {user: viewer, password: secret, permissions: {
		publish: ["$JS.API.STREAM.NAMES", "$JS.API.STREAM.INFO.*", "$JS.API.STREAM.MSG.GET.*"], subscribe: "_INBOX.>"}}]}`)
	if err := submit(t, openNode(t, server.Connect(t, nats.UserInfo("operator", "secret"))), "ann", "c"); err != nil {
		t.Fatal(err)
	}
	conn := server.Connect(t, nats.UserInfo("viewer", "secret"))
	viewer := openNode(t, conn, WithoutCreatingStreams())
	must(viewer.Inspect(t.Context(), "c"))
	must(Rejected(t.Context(), conn, RejectedFilter{}))
	page := must(viewer.List(t.Context(), lcc.Filter{}))
	if len(page.Machines) != 1 {
		t.Errorf("listed %+v, want one machine", page.Machines)
	}
}
