package inbound

import (
	"context"
	"sync"
	"time"
)

// HoldTime is how long a delivery may stay unsettled, give or take a quarter.
const HoldTime = time.Second

// Overdue finds the deliveries that have been unsettled for [HoldTime]. An S is a session.
type Overdue[S comparable] struct {
	// Lock is held during each call of Add and of Found.
	Lock sync.Locker
	// Found is given the overdue packets of one session, oldest first. They are no longer watched.
	Found func(S, []*Packet)
	// Ctx ends the watch.
	Ctx context.Context

	entries []overdueEntry[S] // oldest first
	armed   bool
}

type overdueEntry[S comparable] struct {
	session S
	packet  *Packet
	since   time.Time
}

// Add watches a packet from now on.
func (q *Overdue[S]) Add(session S, p *Packet) {
	q.entries = append(q.entries, overdueEntry[S]{session, p, time.Now()})
	if !q.armed {
		q.armed = true
		time.AfterFunc(HoldTime, q.check)
	}
}

func (q *Overdue[S]) check() {
	q.Lock.Lock()
	defer q.Lock.Unlock()
	overdue := make(map[S][]*Packet)
	var sessions []S
	for len(q.entries) > 0 && (time.Since(q.entries[0].since) >= HoldTime || !q.entries[0].packet.Unsettled()) {
		if entry := q.entries[0]; entry.packet.Unsettled() {
			if overdue[entry.session] == nil {
				sessions = append(sessions, entry.session)
			}
			overdue[entry.session] = append(overdue[entry.session], entry.packet)
		}
		q.entries[0] = overdueEntry[S]{}
		q.entries = q.entries[1:]
	}
	for _, s := range sessions {
		q.Found(s, overdue[s])
	}
	q.armed = len(q.entries) > 0 && q.Ctx.Err() == nil
	if q.armed {
		time.AfterFunc(HoldTime/4, q.check)
	}
}
