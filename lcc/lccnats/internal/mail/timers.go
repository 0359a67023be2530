package mail

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
	"github.com/lccgen/lccgen/lcc/value"
)

const (
	dueHeader      = "Lcc-Due"
	scheduleHeader = "Nats-Schedule"
	targetHeader   = "Nats-Schedule-Target"

	// TimerLead is how early the server releases a timer. It looks at its schedules at most
	// four times a second, so the receiving process waits out the rest by its own clock.
	TimerLead = 500 * time.Millisecond
)

// lastSchedule is as late as the server can count, in nanoseconds since 1970.
var lastSchedule = time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)

// timerMsg returns the message for a packet with a due time. Until nearly then it is a
// schedule, which no consumer sees. A repeat replaces it, as it has the same subject.
func timerMsg(h *streams.Home, p *backend.Packet, clock *streams.Clock) nats.Msg {
	key := names.Token(names.Token(p.From) + "~" + stamp(p.Due) + "~" + string(p.Data))
	due := clock.ToServer(p.Due)
	msg := nats.Msg{
		Subject: h.DueTimers(p.Protocol) + key,
		Header:  nats.Header{dueHeader: {stamp(due)}},
		Data:    p.Data,
	}
	if time.Until(p.Due) > TimerLead {
		msg.Header.Set(scheduleHeader, "@at "+stamp(due.Add(-TimerLead)))
		msg.Header.Set(targetHeader, msg.Subject)
		msg.Subject = h.WaitingTimers(p.Protocol) + periodOf(due).tokens(periodDigits) + key
	}
	return msg
}

func stamp(t time.Time) string {
	if t.After(lastSchedule) {
		t = lastSchedule
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// readTimer returns when a timer may be delivered, by the server's clock. It has a sender if it
// is a message that an earlier release moved out of the shared stream.
func readTimer(header nats.Header) (value.ID, time.Time, error) {
	from, badFrom := names.Unescape(header.Get(names.FromHeader))
	due, badDue := time.Parse(time.RFC3339Nano, header.Get(dueHeader))
	return value.ID(from), due, errors.Join(badFrom, badDue)
}
