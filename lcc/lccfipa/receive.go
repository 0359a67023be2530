package lccfipa

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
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
		p.noteLoss(fault)
	case err != nil:
	case p.peers.address(m.Sender.Name) == "":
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
		answer, err := p.deliver(r.Context(), receiver.Name, m)
		// The answer is due even if the peer has stopped waiting for the response.
		if ctx := context.WithoutCancel(r.Context()); err != nil {
			p.notUnderstood(ctx, receiver.Name, m, err)
		} else if answer != nil {
			p.answer(ctx, answer)
		}
	}
	mtp.Acknowledge(w)
}

// performative matches the first word of a message.
var performative = regexp.MustCompile(`[[:alpha:]-]+`)

// noteLoss tells the conversation for which a refused message was meant.
// If the message was cut off before it named one, it may have been for any between its two agents that can go on with its performative.
func (p *Platform) noteLoss(fault *mtp.Error) {
	if fault.Status == http.StatusRequestTimeout || p.peers.address(fault.From.Name) == "" { // after a timeout it may be sent again
		return
	}
	act := strings.ToLower(string(performative.Find(fault.Payload)))
	live := slices.DeleteFunc(p.threads.between(fault.To, fault.From), func(t *thread) bool { return !t.claims(&acl.Message{Act: act}, false) })
	named := slices.DeleteFunc(slices.Clone(live), func(t *thread) bool {
		return !bytes.Contains(fault.Payload, []byte(t.id)) && !bytes.Contains(fault.Payload, []byte(":conversation-id "+t.key.conversation))
	})
	if len(named) == 0 && fault.Status == http.StatusRequestEntityTooLarge {
		named = live
	}
	for _, t := range named {
		t.miss(act, fmt.Errorf("a message of it was refused: %s", fault.Text))
	}
}

// deliver gives a message to its conversation, which it may open. It returns an answer that is due at once, if any.
func (p *Platform) deliver(ctx context.Context, local string, m *acl.Message) (*acl.Message, error) {
	t, err := p.route(local, m)
	if t == nil {
		return nil, err
	}
	// Holding the response back slows the sender. Half the timeout leaves the sender time to see it.
	ctx, cancel := context.WithTimeout(ctx, p.config.Timeout/2)
	defer cancel()
	if err := t.link.WaitForRoom(ctx); err != nil {
		t.link.Fail(err) // or the next message would leave a gap
		return nil, err
	}
	return t.hear(m, t.link.Accepts)
}

// route returns the thread that is to hear a message, or nil if the message has been dealt with.
func (p *Platform) route(local string, m *acl.Message) (*thread, error) {
	// Two messages of one new conversation must not both open it.
	p.opening.Lock()
	defer p.opening.Unlock()
	answered, t := p.threads.find(local, m)
	sender := fold(m.Sender.Name)
	isReply := answered != nil && answered.addresses(func(name string) bool { return fold(name) == sender })
	if isReply {
		t = answered // a reply need not repeat the conversation-id
	}
	switch {
	case t == nil && sender == amsOf(sender) && m.Act == "failure":
		p.undeliverable(answered, m)
		return nil, nil
	case t != nil && t.claims(m, isReply):
		return t, nil
	}
	err := p.open(local, m)
	if t != nil && errors.Is(err, lcc.ErrNotServed) {
		return t, nil
	}
	return nil, err
}

// undeliverable acts on a platform's notice that it has no agent for a message of the thread, which may be nil.
func (p *Platform) undeliverable(t *thread, notice *acl.Message) {
	if t == nil || !t.addresses(func(name string) bool { return amsOf(name) == fold(notice.Sender.Name) }) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.link.Closed() {
		p.config.Logger.Warn("lccfipa: a platform could not deliver a message", "to", string(t.link.Foreign), "reason", notice.Content)
	}
	t.leave(errors.New("its platform could not deliver a message: " + notice.Content))
}

func (p *Platform) open(local string, m *acl.Message) error {
	call := gateway.Call{From: lcc.ID(m.Sender.Name), To: lcc.ID(local), Act: m.Act, Token: m.Protocol, Headers: map[string]string{}}
	for name, text := range map[string]string{LanguageHeader: m.Language, OntologyHeader: m.Ontology} {
		if text != "" {
			call.Headers[name] = text
		}
	}
	var t *thread
	err := p.gateway.Accept(call, func(link *gateway.Link, opening []gateway.MessageSpec) (gateway.Foreigner, error) {
		// If the peer gives no conversation id, its answers find their thread by in-reply-to.
		t = p.newThread(link, cmp.Or(m.ConversationID, "C"+rand.Text()), cmp.Or(m.Protocol, link.Token))
		t.mu.Lock()
		defer t.mu.Unlock()
		return t, t.offer(m, t.rank(m, opening))
	})
	if err == nil {
		p.threads.add(t)
	}
	return err
}
