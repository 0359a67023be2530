package link

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
)

// The pause between two attempts doubles from the first to the longest.
const (
	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
)

// Persist calls try until it succeeds, fails for good, or ctx or the link ends.
func (l *Link) Persist(ctx context.Context, doing string, try func() error) error {
	var cause error
	wasFull := false
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// Attempts during an outage would pile up in the connection's buffer.
		err := nats.ErrConnectionReconnecting
		if l.Life.Err() == nil && !l.Conn.IsReconnecting() {
			err = try()
		}
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && !Transient(err) {
			return fmt.Errorf("lccnats: %s: %w", doing, err)
		}
		// An attempt that ctx has cut short says less than the one before it.
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		if IsFull(err) && !wasFull {
			wasFull = true
			l.roomWaits.add(err)
			defer l.roomWaits.done()
		}
		if pause == longestPause || IsFull(err) {
			l.Warn(doing, cause)
		}
		if err := l.Sleep(ctx, pause/2+rand.N(pause)); err != nil {
			return fmt.Errorf("lccnats: %s: %w (last error: %v)", doing, err, cause)
		}
	}
}

// SetUp is Persist for a limited time, with a limit on each attempt.
func (l *Link) SetUp(ctx context.Context, doing string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, SetupTimeout)
	defer cancel()
	return l.Persist(ctx, doing, func() error {
		ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
		defer cancel()
		return try(ctx)
	})
}
