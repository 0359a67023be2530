package wire

import (
	"cmp"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// An Instant is a time in microseconds since 1970. Zero is no time.
type Instant int64

// InstantOf rounds down.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// NotBefore rounds up, so that a timer is never early.
func NotBefore(t time.Time) Instant {
	return Instant(min(max(t.Add(time.Microsecond-1).UnixMicro(), 1), jsontext.MaxCount))
}

func (t Instant) Add(d time.Duration) Instant   { return t + Instant(d/time.Microsecond) }
func (t Instant) Time() time.Time               { return time.UnixMicro(int64(t)) }
func (t Instant) Since(u Instant) time.Duration { return t.Time().Sub(u.Time()) }

// TimeOrZero returns the zero time for no time.
func (t Instant) TimeOrZero() time.Time {
	if t == 0 {
		return time.Time{}
	}
	return t.Time()
}

// Earlier returns the earlier of two times, of which zero is none.
func Earlier(a, b Instant) Instant { return min(cmp.Or(a, b), cmp.Or(b, a)) }
