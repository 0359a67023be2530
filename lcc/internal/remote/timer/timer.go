// Package timer wakes a session at the earliest of the times that it has asked for.
package timer

import (
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A Timer is only ever moved to an earlier time, since most turns ask for a later time than it has, and one too many is harmless.
// Its lock must be held during each call of a method.
type Timer struct {
	lock  sync.Locker
	ring  func()
	timer *time.Timer
	at    wire.Instant
}

// New returns a timer that calls ring with a lock held.
func New(lock sync.Locker, ring func()) *Timer { return &Timer{lock: lock, ring: ring} }

// At returns the time for which it is set, or zero.
func (t *Timer) At() wire.Instant { return t.at }

// RingBy sets it for a time, unless that is zero or it is set for an earlier one.
func (t *Timer) RingBy(at, now wire.Instant) {
	switch {
	case at == 0 || t.at != 0 && t.at <= at:
		return
	case t.timer == nil:
		t.timer = time.AfterFunc(at.Since(now), t.fire)
	default:
		t.timer.Reset(at.Since(now))
	}
	t.at = at
}

func (t *Timer) fire() {
	t.lock.Lock()
	defer t.lock.Unlock()
	t.at = 0
	t.ring()
}

// Stop unsets it.
func (t *Timer) Stop() {
	if t.timer != nil {
		t.timer.Stop()
	}
	t.at = 0
}
