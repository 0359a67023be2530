package lccfipa

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
)

// maxReceivers bounds the answers that one request can cause.
const maxReceivers = 1024

// ServeHTTP takes one message. As in all of FIPA's transport, 200 means that it
// was received: one that fits no conversation is answered with not-understood.
func (p *Platform) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A server that cannot set the deadline has its own, or none by its owner's choice.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(p.config.Timeout))
	r.Body = http.MaxBytesReader(w, r.Body, p.config.MaxRequest)
	m, receivers, err := mtp.ReadRequest(r)
	status := http.StatusBadRequest
	switch fault, known := errors.AsType[*mtp.Error](err); {
	case known:
		status = fault.Status
	case err != nil:
	case p.address(lcc.ID(m.Sender.Name)) == "":
		status, err = http.StatusForbidden, errors.New("the sender is not a known peer")
	case len(receivers) > maxReceivers:
		err = errors.New("the message has too many receivers")
	}
	if err != nil {
		p.config.Logger.Warn("lccfipa: refused a request", "status", status, "error", err)
		http.Error(w, err.Error(), status)
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	for _, receiver := range receivers {
		key := threadKey{lcc.ID(receiver.Name), lcc.ID(m.Sender.Name), m.ConversationID}
		answer, err := p.deliver(key, m)
		if err != nil {
			p.notUnderstood(r.Context(), key, m, err)
		} else if answer != nil {
			p.answer(r.Context(), answer)
		}
	}
	mtp.Acknowledge(w)
}

// deliver gives a message to its conversation, which it may open. It returns an answer that is due at once, if any.
func (p *Platform) deliver(key threadKey, m *acl.Message) (*acl.Message, error) {
	// Two messages of one new conversation must not both open it.
	p.opening.Lock()
	p.mu.Lock()
	t, answered := p.threads[key], p.byLabel[m.InReplyTo]
	p.mu.Unlock()
	if answered != nil && answered.key.local != key.local {
		answered = nil
	}
	if t == nil && answered != nil && answered.key.foreign == key.foreign {
		t = answered // a reply need not repeat the conversation-id
	}
	fromPlatform := string(key.foreign) == "ams@"+platformOf(key.foreign) && m.Act == "failure"
	if t == nil && !fromPlatform {
		defer p.opening.Unlock()
		return nil, p.open(key, m)
	}
	p.opening.Unlock()
	if t != nil {
		return t.hear(m, t.link.Accepts)
	}
	if answered != nil && platformOf(answered.key.foreign) == platformOf(key.foreign) {
		answered.link.Fail(errors.New("its platform could not deliver a message: " + m.Content))
	}
	return nil, nil
}

func (p *Platform) open(key threadKey, m *acl.Message) error {
	if key.conversation == "" { // the answers then find their conversation by in-reply-to
		key.conversation = "C" + rand.Text()
	}
	var t *thread
	err := p.gateway.Accept(key.local, key.foreign, m.Protocol, m.Act, func(link *gateway.Link, opening []gateway.MessageSpec) (gateway.Foreigner, error) {
		t = &thread{Platform: p, link: link, key: key, token: cmp.Or(m.Protocol, link.Token)}
		_, err := t.hear(m, opening)
		return t, err
	})
	if err == nil {
		p.remember(t)
	}
	return err
}

// notUnderstood answers a message that fits nowhere, unless it is itself such an answer.
func (p *Platform) notUnderstood(ctx context.Context, key threadKey, m *acl.Message, reason error) {
	p.config.Logger.Warn("lccfipa: a message fits no conversation", "act", m.Act, "from", string(key.foreign), "to", string(key.local), "error", reason)
	if m.Act == "not-understood" {
		return
	}
	answer := p.newMessage(key, "not-understood")
	answer.Protocol, answer.InReplyTo, answer.Content = m.Protocol, m.ReplyWith, reason.Error()
	p.answer(ctx, answer)
}

// answer sends a message for which no machine waits.
func (p *Platform) answer(ctx context.Context, m *acl.Message) {
	if err := p.post(ctx, m); err != nil {
		p.config.Logger.Warn("lccfipa: an answer was not sent", "act", m.Act, "to", m.Receivers[0].Name, "error", err)
	}
}
