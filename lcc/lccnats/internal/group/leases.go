package group

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
)

const (
	// leaseTime is how long a member counts as live after its last heartbeat.
	leaseTime = 3 * time.Second
	// A member that has not heard its own heartbeat for cutOffTime may have missed those of the others too.
	cutOffTime = leaseTime - beatGap
	// goneMemory is how long a member that has gone is remembered, to spare probes.
	goneMemory = 10 * time.Minute
)

// leases holds what one member knows of the others. It does no I/O, and is told the time.
type leases struct {
	mu   sync.Mutex
	live map[backend.MemberID]lease
	gone map[backend.MemberID]time.Time
	// echo is when this member last heard its own heartbeat.
	echo time.Time
	// Until graceEnd, the others may still be coming back from an outage that this member has met too.
	graceEnd time.Time
}

type lease struct {
	renewed time.Time
	offers  []string
}

func newLeases(now time.Time) *leases {
	return &leases{live: map[backend.MemberID]lease{}, gone: map[backend.MemberID]time.Time{}, echo: now}
}

// renew reports whether the heartbeat is of a new member, or changes an offer.
func (l *leases) renew(beat heartbeat, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	before, known := l.live[beat.ID]
	l.live[beat.ID] = lease{now, beat.Offers}
	delete(l.gone, beat.ID)
	return !known || !slices.Equal(before.offers, beat.Offers)
}

// renewAll gives the others a fresh lease, after a time in which this member could not hear them.
func (l *leases) renewAll(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.echo = now
	l.graceEnd = now.Add(leaseTime)
}

// expire is called when this member hears its own heartbeat, since only then does silence from another mean anything.
func (l *leases) expire(now time.Time) (expired []backend.MemberID, wasCutOff bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wasCutOff = now.Sub(l.echo) > cutOffTime
	l.echo = now
	if wasCutOff {
		l.graceEnd = now.Add(leaseTime)
	}
	for id, lease := range l.live {
		if now.After(l.graceEnd) && now.Sub(lease.renewed) > leaseTime {
			delete(l.live, id)
			l.gone[id] = now
			expired = append(expired, id)
		}
	}
	maps.DeleteFunc(l.gone, func(_ backend.MemberID, since time.Time) bool { return now.Sub(since) > goneMemory })
	return expired, wasCutOff
}

// trustsSilence reports whether a member that did not answer a question has gone, as opposed to this one being cut off.
func (l *leases) trustsSilence(asked, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return asked.After(l.graceEnd) && now.Sub(l.echo) <= cutOffTime
}

// end reports whether the member was live.
func (l *leases) end(id backend.MemberID, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, wasLive := l.live[id]
	delete(l.live, id)
	l.gone[id] = now
	return wasLive
}

// endIfUnknown leaves alone a member whose heartbeat has come while it was being asked.
func (l *leases) endIfUnknown(id backend.MemberID, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, live := l.live[id]; !live {
		l.gone[id] = now
	}
}

func (l *leases) status(id backend.MemberID) (live, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, live = l.live[id]
	_, gone := l.gone[id]
	return live, live || gone
}

// oldest returns the oldest live member whose offers are wanted, or "".
func (l *leases) oldest(wanted func(offers []string) bool) (oldest backend.MemberID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, lease := range l.live {
		if (oldest == "" || id < oldest) && wanted(lease.offers) {
			oldest = id
		}
	}
	return oldest
}
