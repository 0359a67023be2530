package lccfipa

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
)

// Send implements [gateway.Foreigner].
func (t *thread) Send(ctx context.Context, spec gateway.MessageSpec, fields []lcc.Field) error {
	m, err := t.compose(spec, fields)
	if m == nil {
		return err
	}
	err = t.post(ctx, m, t.config.Timeout)
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && ctx.Err() == nil {
		t.left = isOutOfReach(err)
	}
	if err != nil && isClosedCall(m) {
		t.link.Fail(err)
		return nil
	}
	if err == nil && m.Act == "cancel" && t.opener == "subscribe" {
		t.silence = t.after(t.config.Grace, func() { t.assumeCancelled(m) })
	}
	return err
}

// compose returns the ACL for a message of the local agent, or nil if that is not to be sent now.
func (t *thread) compose(spec gateway.MessageSpec, fields []lcc.Field) (*acl.Message, error) {
	if spec.Act == "" {
		return nil, noPerformative(spec)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	to, opens := t.answered, t.isNew()
	if t.theirCancel != nil && !isNamedAsAct(spec) {
		to, t.theirCancel = t.theirCancel, nil
	}
	m := t.reply(to, spec.Act)
	if !isNamedAsAct(spec) {
		m.Extra[nameParameter] = spec.Name
	}
	if err := t.dialect.write(m, spec.Name, fields, opens); err != nil {
		return nil, fmt.Errorf("the content of %s is %w: %w", spec.Name, lcc.ErrNotPortable, err)
	}
	if opens {
		t.opener = m.Act
	}
	if time.Now().Before(to.ReplyBy) {
		stop(t.overdue)
	}
	switch m.Act {
	case "cancel":
		t.ourCancel = m.ReplyWith
	case "cfp":
		t.bid = bid{called: true}
	case "accept-proposal":
		t.bid.proposal = nil
	case "reject-proposal":
		t.bid.proposal, t.bid.dismissed = nil, true
		if t.bid.called {
			t.bid.rejection = m
			return nil, nil
		}
	}
	return m, nil
}

// assumeCancelled answers the cancel of a subscription in the place of a publisher which, like JADE's, just stops.
func (t *thread) assumeCancelled(cancel *acl.Message) {
	answers := slices.DeleteFunc(withAct(t.link.Accepts, "inform"), isNamedAsAct)
	if t.offer(&acl.Message{Act: "inform", InReplyTo: cancel.ReplyWith}, answers) != nil {
		t.leave(errors.New("it has said nothing since its subscription was cancelled"))
	}
}

// Unread implements [gateway.Foreigner].
func (t *thread) Unread(ctx context.Context, spec gateway.MessageSpec) {
	t.mu.Lock()
	m, hasVerdict := t.heard[spec.Kind], t.bid.dismissed || t.heard[spec.Kind] == t.bid.proposal && t.canReject()
	t.mu.Unlock()
	if !hasVerdict && m.Sender.Name != "" { // one that has no sender was assumed
		t.notUnderstood(ctx, string(t.link.Local), m, fmt.Errorf("%s was not expected here", m.Act))
	}
}

// Close implements [gateway.Foreigner].
func (t *thread) Close(ctx context.Context, abandoned bool) {
	for _, m := range t.lastWords(abandoned) {
		t.answer(ctx, m)
	}
	time.AfterFunc(t.config.Linger, func() { t.threads.remove(t) })
}

// lastWords returns the messages without which the peer would wait for ever. They do not say why, which is for the agent's owner to know.
func (t *thread) lastWords(abandoned bool) (words []*acl.Message) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stop(t.overdue, t.silence, t.missed)
	switch {
	case t.left:
		return nil
	case !abandoned || t.bid.dismissed:
	case t.opener != "":
		words = append(words, t.reply(t.answered, "cancel"))
	case len(t.heard) > 0:
		failure := t.reply(t.answered, "failure")
		t.dialect.explain(failure, "the agent has stopped")
		words = append(words, failure)
	}
	if t.bid.proposal != nil && t.canReject() {
		words = append(words, t.rejection(t.bid.proposal))
	}
	// The thread lingers, so it lets go of what may be large.
	clear(t.heard)
	t.answered, t.theirCancel, t.bid.proposal = &acl.Message{ReplyTo: t.answered.ReplyTo}, nil, nil
	return words
}

func (t *thread) canReject() bool { return len(withAct(t.link.Sends, "reject-proposal")) > 0 }

// rejection returns the one that the local agent has left for a proposal, or else a plain one. The thread must be locked.
func (t *thread) rejection(proposal *acl.Message) *acl.Message {
	m := t.reply(proposal, "reject-proposal")
	if kept := t.bid.rejection; kept != nil {
		m.Content, m.Extra = kept.Content, kept.Extra
	}
	t.bid = bid{dismissed: true}
	return m
}
