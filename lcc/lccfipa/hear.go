package lccfipa

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
)

// claims reports whether m is surely of this thread. If not it may begin a conversation, though the id is the same.
func (t *thread) claims(m *acl.Message, isReply bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	candidates := t.rank(m, t.link.Accepts)
	continues := slices.ContainsFunc(candidates, func(c gateway.MessageSpec) bool { return !c.First })
	sameProtocol := m.Protocol == "" || strings.EqualFold(m.Protocol, t.token)
	if isReply {
		return continues || len(candidates) == 0 && sameProtocol
	}
	// In a conversation that began here, the peer's first message is still to come.
	return sameProtocol && !t.link.Closed() && (continues || len(candidates) > 0 && len(t.heard) == 0)
}

// hear passes a message on to the local agent as one of the candidates, and returns an answer that is due at once, if any.
func (t *thread) hear(m *acl.Message, candidates []gateway.MessageSpec) (answer *acl.Message, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	candidates = t.rank(m, candidates)
	if len(candidates) == 0 {
		if isComplaint(m.Act) {
			t.leave(fmt.Errorf("it answered %s: %.500s", m.Act, m.Content))
			return nil, nil
		}
		return nil, fmt.Errorf("%s has no place in %s", m.Act, t.token)
	}
	if m.Act == "propose" && t.bid.called && t.canReject() && (t.bid.rejection != nil || t.link.Closed()) {
		return t.rejection(m), nil
	}
	err = t.offer(m, candidates)
	if err == nil || errors.Is(err, gateway.ErrLinkClosed) { // it is then of the protocol, and merely late
		return nil, nil
	}
	t.link.Fail(err)        // or the local agent would wait for this message, or miss it in a stream
	t.left = t.opener == "" // not-understood ends the wait of an initiator, but does not stop a responder
	return nil, err
}

// miss deals with a message that was refused. Its sender may try again in another form, but JADE never does, so it is waited
// for only a little. In a stream the next message would leave a gap, so there it is not waited for at all.
func (t *thread) miss(act string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, m := range t.heard {
		if m.Act == act {
			t.link.Fail(cause)
		}
	}
	stop(t.missed)
	t.missed = t.after(t.config.Grace, func() { t.link.Fail(cause) })
}

// isComplaint reports whether a performative says that its sender will not do what was asked.
func isComplaint(act string) bool {
	return act == "not-understood" || act == "failure" || act == "refuse" || act == "reject-proposal"
}

// offer gives the local agent the first of the candidates that the content of m fits.
func (t *thread) offer(m *acl.Message, candidates []gateway.MessageSpec) error {
	if m.Act == "propose" && t.bid.called { // it needs its verdict even if it cannot be read
		t.bid.called, t.bid.proposal = false, m
	}
	err := errors.New("it is no message of the protocol")
	for _, spec := range candidates {
		err = t.link.Offer(spec, func(fields []lcc.Field) error {
			if err := t.dialect.read(m, spec.Name, fields, t.isNew()); err != nil {
				return fmt.Errorf("the content does not fit %s: %w", spec.Name, err)
			}
			return nil
		})
		if err == nil {
			t.note(spec, m)
			break
		}
	}
	return err
}

// rank returns the candidates that m may be.
func (t *thread) rank(m *acl.Message, all []gateway.MessageSpec) []gateway.MessageSpec {
	candidates := withAct(all, m.Act)
	// FIPA's protocols, and so most specs, lack two answers that JADE's classes give.
	switch {
	case m.Act == "refuse" && len(candidates) == 0:
		candidates = withAct(all, "reject-proposal")
	case m.Act == "failure" && t.bid.called && !t.link.AwaitsEither("propose", "failure"):
		candidates = withAct(all, "refuse")
	}
	if name := parameter(m, nameParameter); name != "" {
		return slices.DeleteFunc(candidates, func(c gateway.MessageSpec) bool { return c.Name != name })
	}
	// The answer to a cancel is not the answer to the request, although its performative is the same.
	answersCancel := t.ourCancel != "" && (m.InReplyTo == t.ourCancel || m.InReplyTo == "" && m.Content == "")
	likeliest := slices.DeleteFunc(slices.Clone(candidates), func(c gateway.MessageSpec) bool { return isNamedAsAct(c) == answersCancel })
	if len(likeliest) > 0 {
		return likeliest
	}
	return candidates
}

// maxWait keeps the sum of two durations from overflowing.
const maxWait = 365 * 24 * time.Hour

// note keeps what the answers to m need of it.
func (t *thread) note(spec gateway.MessageSpec, m *acl.Message) {
	t.heard[spec.Kind] = m
	t.dialect.follow(m)
	if m.Act == "cancel" {
		t.theirCancel = m
	} else {
		t.answered = m
	}
	t.bid.called = false
	if t.silence != nil {
		t.silence.Reset(t.config.Grace)
	}
	stop(t.missed)
	// A peer that has stopped waiting does not say so.
	stop(t.overdue)
	if !m.ReplyBy.IsZero() {
		t.overdue = t.after(min(max(time.Until(m.ReplyBy), 0), maxWait)+t.config.Grace, func() {
			t.leave(errors.New("it was not answered by its reply-by, and has said nothing since"))
		})
	}
}
