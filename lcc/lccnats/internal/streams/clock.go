package streams

import (
	"context"
	"sync/atomic"
	"time"
)

// clockGap is the time between two readings of the server's clock.
const clockGap = 30 * time.Second

// A Clock converts between the time of the server and that of this process.
type Clock struct {
	ahead atomic.Int64 // the nanoseconds by which the server is ahead
}

// observe takes the time that the server gave in answer to a request. That was read at some
// moment of the round trip, so a difference within half of the round trip proves nothing.
func (c *Clock) observe(asked, answered, server time.Time) {
	if server.IsZero() {
		return
	}
	doubt := answered.Sub(asked) / 2
	ahead := server.Sub(asked.Add(doubt))
	switch {
	case (ahead - time.Duration(c.ahead.Load())).Abs() <= doubt:
	case ahead.Abs() <= doubt:
		c.ahead.Store(0)
	default:
		c.ahead.Store(int64(ahead))
	}
}

// ToServer returns what the server's clock shows when that of this process shows t.
func (c *Clock) ToServer(t time.Time) time.Time { return t.Add(time.Duration(c.ahead.Load())) }

// ToLocal undoes [Clock.ToServer].
func (c *Clock) ToLocal(t time.Time) time.Time { return t.Add(-time.Duration(c.ahead.Load())) }

// FollowClock reads the server's clock from time to time, until the link ends.
func (c *Client) FollowClock() {
	for c.Sleep(c.Life, clockGap) == nil {
		if err := c.ReadClock(c.Life); err != nil && c.Life.Err() == nil {
			c.Warn("read the server's clock", err)
		}
	}
}

// ReadClock asks the leader of the shared stream, whose clock stamps the messages.
func (c *Client) ReadClock(ctx context.Context) error {
	_, err := c.ensureMessages(ctx)
	return err
}
