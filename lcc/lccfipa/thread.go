package lccfipa

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
	"github.com/lccgen/lccgen/lcc/machine"
)

// nameParameter, on the wire X-lcc-message, tells apart the messages of a protocol that have one performative.
const nameParameter = "lcc-message"

// A thread is what one local and one foreign agent say to each other in one conversation.
type thread struct {
	*Platform
	link  *gateway.Link
	key   threadKey
	token string
	label string // the reply-with of the latest message sent; the platform's lock guards it

	state     sync.Mutex
	heard     map[machine.Kind]*acl.Message // the latest of each kind
	question  string                        // the reply-with that the next message answers
	cancel    string                        // that of a cancel which is yet to be answered
	cancelled string                        // that of the cancel that was sent
	awaitsBid bool                          // a cfp has been sent and not answered
	verdict   *acl.Message                  // a rejection that waits for its proposal
	rejected  bool                          // it has been sent a rejection
	replyBy   time.Time                     // of the latest message heard
	overdue   *time.Timer                   // fails the link if that is not answered in time
}

func isNamedAsAct(m gateway.MessageSpec) bool {
	name, _, _ := strings.Cut(m.Name, "/")
	return strings.ReplaceAll(name, "_", "-") == m.Act
}

func (t *thread) Send(ctx context.Context, spec gateway.MessageSpec, fields []lcc.Field) error {
	if spec.Act == "" {
		return transport{t.Platform}.Admit(t.key.foreign, []gateway.MessageSpec{spec})
	}
	m := t.newMessage(t.key, spec.Act)
	m.Protocol, m.ReplyWith = t.token, "R"+rand.Text()
	if !isNamedAsAct(spec) {
		m.Extra = map[string]string{nameParameter: spec.Name}
	}
	deadline, content := splitDeadline(fields)
	if deadline != nil {
		m.ReplyBy = *deadline
	}
	if len(content) > 0 {
		var err error
		if m.Content, err = t.config.Codec.Encode(spec.Name, content); err != nil {
			return fmt.Errorf("the content of %s: %w", spec.Name, err)
		}
		m.Language, m.Ontology = t.config.Language, t.config.Ontology
	}
	if !t.sequence(m, spec) {
		return nil
	}
	t.mu.Lock()
	delete(t.byLabel, t.label)
	t.label, t.byLabel[m.ReplyWith] = m.ReplyWith, t
	t.mu.Unlock()
	return t.post(ctx, m)
}

// sequence says what m is in reply to, and reports whether to send it now.
func (t *thread) sequence(m *acl.Message, spec gateway.MessageSpec) bool {
	t.state.Lock()
	defer t.state.Unlock()
	if t.overdue != nil && time.Now().Before(t.replyBy) {
		t.overdue.Stop()
	}
	if m.InReplyTo = t.question; t.cancel != "" && !isNamedAsAct(spec) {
		m.InReplyTo, t.cancel = t.cancel, ""
	}
	switch m.Act {
	case "cfp":
		t.awaitsBid, t.rejected = true, false
	case "cancel":
		t.cancelled = m.ReplyWith
	case "reject-proposal":
		t.rejected = true
		// A bidder ignores a verdict that does not answer its own proposal, so one for a silent bidder must wait.
		if t.awaitsBid {
			t.verdict = m
			return false
		}
	}
	return true
}

// hear passes a message on to the local agent, and returns an answer that was kept for it, if any.
func (t *thread) hear(m *acl.Message, candidates []gateway.MessageSpec) (answer *acl.Message, err error) {
	t.state.Lock()
	defer t.state.Unlock()
	candidates = t.rank(m, candidates)
	if len(candidates) == 0 && m.Act == "not-understood" {
		t.link.Fail(errors.New("it did not understand a message: " + m.Content))
		return nil, nil
	}
	if len(candidates) == 0 {
		return nil, fmt.Errorf("%s has no place in %s", m.Act, t.token)
	}
	if verdict := t.verdict; verdict != nil {
		if t.verdict, t.awaitsBid = nil, false; m.Act != "propose" {
			return nil, nil
		}
		verdict.InReplyTo = m.ReplyWith
		return verdict, nil
	}
	for _, spec := range candidates {
		if err = t.link.Offer(spec.Kind, func(fields []lcc.Field) error { return t.fill(spec, fields, m) }); err == nil {
			t.note(spec, m)
			break
		}
	}
	if errors.Is(err, gateway.ErrLinkClosed) {
		return nil, nil // it is of the protocol, and merely late
	}
	return nil, err
}

// rank returns the candidates that m may be, the likeliest first.
func (t *thread) rank(m *acl.Message, candidates []gateway.MessageSpec) []gateway.MessageSpec {
	name := ""
	for key, value := range m.Extra {
		if strings.EqualFold(key, nameParameter) {
			name = value
		}
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(c gateway.MessageSpec) bool {
		return c.Act != m.Act || name != "" && c.Name != name
	})
	// The answer to a cancel is not the answer to the request, although its performative is the same.
	plain := t.cancelled == "" || m.InReplyTo != t.cancelled
	likeliest := slices.DeleteFunc(slices.Clone(candidates), func(c gateway.MessageSpec) bool { return isNamedAsAct(c) != plain })
	if len(likeliest) > 0 {
		return likeliest
	}
	return candidates
}

// noDeadline stands for a reply-by that is left out, which must not be taken to have passed.
var noDeadline = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

func (t *thread) fill(spec gateway.MessageSpec, fields []lcc.Field, m *acl.Message) error {
	deadline, content := splitDeadline(fields)
	if deadline != nil {
		if *deadline = m.ReplyBy; m.ReplyBy.IsZero() {
			*deadline = noDeadline
		}
	}
	if len(content) == 0 {
		return nil
	}
	if err := t.config.Codec.Decode(spec.Name, m.Content, content); err != nil {
		return fmt.Errorf("the content does not fit %s: %w", spec.Name, err)
	}
	return nil
}

func (t *thread) note(spec gateway.MessageSpec, m *acl.Message) {
	if t.heard == nil {
		t.heard = map[machine.Kind]*acl.Message{}
	}
	t.heard[spec.Kind], t.awaitsBid = m, false
	if m.Act == "cancel" {
		t.cancel = m.ReplyWith
	} else {
		t.question = m.ReplyWith
	}
	if t.overdue != nil {
		t.overdue.Stop()
	}
	// A peer that has stopped waiting does not say so.
	if t.overdue, t.replyBy = nil, m.ReplyBy; !m.ReplyBy.IsZero() {
		t.overdue = time.AfterFunc(min(max(time.Until(m.ReplyBy), 0), 24*365*time.Hour)+t.config.Grace, func() {
			t.link.Fail(errors.New("it was not answered by its reply-by, and has said nothing since"))
		})
	}
}

// splitDeadline takes the first time out of the fields of a message. It travels as reply-by.
func splitDeadline(fields []lcc.Field) (*time.Time, []lcc.Field) {
	for i, field := range fields {
		if deadline, ok := field.Pointer.(*time.Time); ok {
			return deadline, slices.Delete(fields, i, i+1)
		}
	}
	return nil, fields
}

func (t *thread) Unread(ctx context.Context, spec gateway.MessageSpec) {
	t.state.Lock()
	m, answered := t.heard[spec.Kind], t.rejected
	t.state.Unlock()
	if !answered {
		t.notUnderstood(ctx, t.key, m, fmt.Errorf("%s was not expected here", m.Act))
	}
}

func (t *thread) Close(ctx context.Context, abandoned bool) {
	t.state.Lock()
	if t.heard = nil; t.overdue != nil {
		t.overdue.Stop()
	}
	question, dismissed := t.question, t.rejected
	t.state.Unlock()
	t.mu.Lock()
	spoke := t.label != ""
	t.mu.Unlock()
	time.AfterFunc(t.config.Linger, func() { t.forget(t) })

	// The peer would wait for ever. It is not told why, which is for the agent's owner to know.
	var m *acl.Message
	switch began := t.link.Conversation != ""; {
	case !abandoned || dismissed || began && !spoke:
		return
	case began:
		m = t.newMessage(t.key, "cancel")
	default:
		m = t.newMessage(t.key, "failure")
		m.Content = "the agent has stopped"
	}
	m.Protocol, m.InReplyTo = t.token, question
	t.answer(ctx, m)
}

func (p *Platform) newMessage(key threadKey, act string) *acl.Message {
	return &acl.Message{
		Act:            act,
		Sender:         acl.Agent{Name: string(key.local), Addresses: []string{p.config.Address}},
		Receivers:      []acl.Agent{{Name: string(key.foreign), Addresses: []string{p.address(key.foreign)}}},
		ConversationID: key.conversation,
	}
}

// post sends a message that newMessage began, and so only to a configured address.
func (p *Platform) post(ctx context.Context, m *acl.Message) error {
	ctx, cancel := context.WithTimeout(ctx, p.config.Timeout)
	defer cancel()
	to := m.Receivers[0]
	return mtp.Post(ctx, p.config.Client, to.Addresses[0], to, m)
}
