package durable

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/group"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/mail"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/value"
)

// A forwarded packet is a question, and the answer says how the other member has settled it.
// Until then the delivery from JetStream stays unsettled, so a crash of either loses nothing.

const (
	kindPacket = "packet"
	kindDone   = "done"
	kindRetry  = "retry"  // the body is the delay
	kindReject = "reject" // the body is the reason

	storedHeader = "Lcc-Stored"

	forwardTimeout = 4 * time.Second
	// forwardPause keeps a packet from going round in a tight loop while its owner is coming or going.
	forwardPause = 20 * time.Millisecond
)

func (m *member) Forward(d backend.Delivery, to backend.MemberID) {
	mail.PassOn(d)
	client := m.backend.Client
	p := d.Packet()
	question := m.group.Question(to, kindPacket)
	question.Data = p.Data
	question.Header.Set(names.FromHeader, names.Escape(string(p.From)))
	question.Header.Set(storedHeader, strconv.FormatInt(client.Clock.ToServer(p.Stored).UnixNano(), 10))
	frames.AttachHeaders(question, p.Headers, int(client.Conn.MaxPayload()))
	m.group.Ask(to, question, forwardTimeout, func(answer *nats.Msg) { settleAsAnswered(d, answer) })
}

func settleAsAnswered(d backend.Delivery, answer *nats.Msg) {
	if answer == nil {
		d.Retry(forwardPause)
		return
	}
	switch group.KindOf(answer) {
	case kindDone:
		d.Done()
	case kindReject:
		d.Reject(errors.New(string(answer.Data)))
	default:
		delay, err := time.ParseDuration(string(answer.Data))
		if err != nil {
			delay = forwardPause
		}
		d.Retry(delay)
	}
}

func (m *member) onForwarded(question *nats.Msg) {
	client := m.backend.Client
	from, badFrom := names.Unescape(question.Header.Get(names.FromHeader))
	stored, badTime := strconv.ParseInt(question.Header.Get(storedHeader), 10, 64)
	if err := errors.Join(badFrom, badTime); err != nil {
		client.Warn("read a forwarded packet", err)
		return
	}
	d := &forwarded{member: m, question: question, packet: backend.Packet{
		Protocol: m.endpoint.Protocol, From: value.ID(from), To: m.endpoint.Agent, Data: question.Data,
		Stored: client.Clock.ToLocal(time.Unix(0, stored)), Headers: frames.ReadHeaders(question.Header).At(0),
	}}
	if l := m.listener.Load(); l == nil || !l.Receive(d) {
		d.Retry(forwardPause)
	}
}

// A forwarded is the delivery of a packet that another member holds.
type forwarded struct {
	member   *member
	question *nats.Msg
	packet   backend.Packet
}

func (d *forwarded) Packet() backend.Packet    { return d.packet }
func (d *forwarded) Done()                     { d.answer(kindDone, "") }
func (d *forwarded) Retry(after time.Duration) { d.answer(kindRetry, after.String()) }
func (d *forwarded) Reject(reason error) {
	d.answer(kindReject, fmt.Sprintf("%.*v", frames.MaxReason, reason))
}

func (d *forwarded) answer(kind, body string) {
	if err := d.member.group.Answer(d.question, kind, body); err != nil {
		d.member.backend.Client.Warn("answer for a forwarded packet", err)
	}
}
