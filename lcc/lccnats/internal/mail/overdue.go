package mail

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// If the store is full when a schedule falls due, the server drops the message that it makes, and does not try
// again until it restarts. The schedule stays stored, so a listener looks for those that are overdue and writes
// them again. Their subjects spell out when they are due, so that it need not read any that are still pending.

const (
	periodLength = 8 * time.Second
	// periodDigits is enough hex digits for [lastSchedule].
	periodDigits = 8
	// A listener mostly looks only at the period that has just ended. But a write that had
	// to wait can land in an earlier one, so now and then it looks at all of the past.
	wholeSearchGap = 10 * time.Minute
)

// A period is a span of the server's time, counted from 1970.
type period int64

func periodOf(t time.Time) period {
	return period(min(t.Unix(), lastSchedule.Unix()) / int64(periodLength/time.Second))
}

// tokens returns the first hex digits of the period, each with a dot after it.
func (p period) tokens(digits int) string {
	text := make([]byte, 0, 2*periodDigits)
	for _, digit := range fmt.Appendf(nil, "%0*x", periodDigits, int64(p))[:digits] {
		text = append(text, digit, '.')
	}
	return string(text)
}

// filtersOf returns the fewest ends of subjects that match the periods from one up to, but not including, another.
func filtersOf(from, to period) (filters []string) {
	for from < to {
		digits, width := periodDigits, period(1)
		for from%(16*width) == 0 && from+16*width <= to {
			digits--
			width *= 16
		}
		filters = append(filters, from.tokens(digits)+">")
		from += width
	}
	return filters
}

// watchOverdue runs until the listener stops.
func (l *Listener) watchOverdue() {
	var from period
	for wholeSearch := time.Now(); ; {
		to := periodOf(l.client.Clock.ToServer(time.Now()))
		found, err := l.rewriteOverdue(from, to)
		switch {
		case err != nil && l.life.Err() == nil:
			l.client.Warn("look for overdue timers", err)
		case time.Since(wholeSearch) > wholeSearchGap:
			from = 0
			wholeSearch = time.Now()
		case !found:
			// A schedule that has been written again may be dropped again.
			from = to
		}
		if l.client.Sleep(l.life, periodLength) != nil {
			return
		}
	}
}

// rewriteOverdue waits for room, and reports whether some periods had any schedule.
func (l *Listener) rewriteOverdue(from, to period) (found bool, _ error) {
	h := l.home.Load()
	route := h.WaitingTimers(l.endpoint.Protocol)
	if from == 0 {
		// All of the past takes dozens of filters, which an agent with no timers is spared.
		first, err := h.Read(l.life, route+">", 1)
		if err != nil || first.Sequence == 0 {
			return false, err
		}
	}
	var writes []streams.Write
	for _, filter := range filtersOf(from, to) {
		err := h.Scan(l.life, route+filter, 0, func(msg *jetstream.RawStreamMsg) bool {
			header := nats.Header{dueHeader: msg.Header[dueHeader], scheduleHeader: msg.Header[scheduleHeader], targetHeader: msg.Header[targetHeader]}
			writes = append(writes, streams.Write{Msg: nats.Msg{Subject: msg.Subject, Header: header, Data: msg.Data}, Home: h})
			return true
		})
		if err != nil {
			return false, err
		}
	}
	return len(writes) > 0, l.client.Store(l.life, "store an overdue timer again", writes)
}
