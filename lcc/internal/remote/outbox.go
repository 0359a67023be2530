package remote

import (
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A draft is an envelope that is being written.
type draft struct {
	wire.Envelope
	opens bool
}

func (r *record) draftTo(agent int) *draft {
	l := r.link(agent)
	if l.draft == nil {
		l.draft = r.owner.buffers.blankDraft()
		r.drafted = append(r.drafted, agent)
	}
	return l.draft
}

// itemTo numbers the next item for a peer, and returns the draft that is to hold it.
func (r *record) itemTo(agent int) *draft {
	l, d := r.link(agent), r.draftTo(agent)
	if l.Sent++; d.Seq == 0 {
		d.Seq = l.Sent
	}
	d.opens = d.opens || l.Sent == 1
	return d
}

// Send implements [machine.Interceptor]. It adds a message to the draft for its receiver.
func (r *record) Send(mail machine.AnyEnvelope) (pause bool, _ error) {
	to := mail.Head().To.Agent()
	b := r.owner.buffers
	text, err := wire.AppendMessage(append(b.message[:0], '['), r.opening.Cast, mail)
	b.message = text
	switch {
	case err != nil:
		return false, err
	case len(text) > r.room:
		return false, fmt.Errorf("%w: %s takes %d bytes as JSON, and a packet has room for %d",
			rules.ErrMessageSize, r.opening.Protocol.Messages[mail.Head().Kind], len(text), r.room)
	case r.gone(to):
		return false, nil
	}
	l := r.link(to)
	if l.draft != nil && len(l.draft.Messages)+len(text) > r.room {
		r.sealDraft(to)
	}
	d := r.itemTo(to)
	if len(d.Messages) == 0 {
		d.Messages = append(d.Messages, text...)
	} else {
		d.Messages = append(append(d.Messages, ','), text[1:]...)
	}
	l.Load += max(len(text), lightestMessage)
	r.written += len(text)
	return r.written > halfWindow/2 || l.blocked(), nil
}

// sealDraft moves the draft for a peer, if there is one, to the outbox.
func (r *record) sealDraft(agent int) {
	l := r.links[agent]
	d := l.draft
	if d == nil {
		return
	}
	if len(d.Messages) > 0 {
		d.Messages = append(d.Messages, ']')
		if l.Load >= halfWindow && l.Acked >= l.Asked {
			d.Ask, l.Asked, l.Load = true, l.Sent, 0
		}
	}
	l.draft, r.dirty = nil, true
	opens := d.opens && !l.Heard && agent != r.opening.Starter
	if d.Report != nil && len(d.Messages)+len(d.Report.Append(nil)) > r.room && len(d.Messages) > 0 {
		// The report is true only once the messages have been taken in, which its counts say.
		rest := wire.Envelope{Report: d.Report}
		if d.End != "" {
			rest.Seq, rest.End, d.End = l.Sent, d.End, ""
		}
		d.Report = nil
		defer r.pack(agent, false, rest.AppendBody(nil))
	}
	b := r.owner.buffers
	start := len(b.text)
	b.text = d.AppendBody(b.text)
	r.pack(agent, opens, b.text[start:])
	b.recycleDraft(d)
}

// pack adds an envelope to the outbox. A broadcast is kept once.
func (r *record) pack(agent int, opens bool, body []byte) {
	to := r.opening.IDs[agent : agent+1 : agent+1]
	if n := len(r.outbox); n > 0 && r.outbox[n-1].Opens == opens && slices.Equal(r.outbox[n-1].Body, body) {
		r.outbox[n-1].To = append(r.outbox[n-1].To, to...)
		return
	}
	r.outbox = append(r.outbox, wire.Outgoing{To: to, Opens: opens, Body: body})
}

func (r *record) sealDrafts() {
	for _, agent := range r.drafted {
		r.sealDraft(agent)
	}
	r.drafted, r.written = r.drafted[:0], 0
}

// heldBack reports whether the machine must wait for a receiver to catch up.
func (r *record) heldBack() bool {
	for agent, l := range r.links {
		if l != nil && l.blocked() && !r.gone(agent) {
			return true
		}
	}
	return false
}
