// Package link keeps a connection to NATS alive, and repeats what fails during an outage.
package link

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
)

const (
	// HeaderRoom is kept free in each message, since headers count towards max_payload.
	HeaderRoom = 4096

	// RequestTimeout is how long an answer may take before the request is made again.
	RequestTimeout = 4 * time.Second
	// SetupTimeout bounds the finding or making of a stream, consumer or subscription.
	SetupTimeout = time.Minute

	// MaxHeldBytes bounds the memory of the input that one receiver holds.
	MaxHeldBytes = 256 << 20

	warningGap = 10 * time.Second
)

// Config holds the settings that every kind of node has.
type Config struct {
	Names  names.Prefix
	Logger *slog.Logger
	// PingGap is the time between pings, and the time that each has for its answer.
	PingGap time.Duration
}

// A Link is a connection to NATS, with what the durable and the volatile network share.
type Link struct {
	Config
	Conn *nats.Conn
	// Life ends when the link is released.
	Life context.Context

	owned      bool
	end        context.CancelFunc
	background sync.WaitGroup
	lastWarned atomic.Int64
	roomWaits  roomWaits
	// reconnect is closed and replaced each time that the connection has been made anew.
	reconnect atomic.Pointer[chan struct{}]
}

// Borrow returns a link that leaves conn open when it is released.
func Borrow(conn *nats.Conn, c Config) (*Link, error) {
	if conn == nil {
		return nil, fmt.Errorf("lccnats: %w", nats.ErrInvalidConnection)
	}
	return newLink(conn, c, false), nil
}

// Dial returns a link on a connection of its own, which never gives up reconnecting.
func Dial(url string, c Config, opts []nats.Option) (*Link, error) {
	persistent := []nats.Option{
		nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond),
		// The client would give up after two equal refusals, which a server that is being reconfigured can give.
		nats.IgnoreAuthErrorAbort(),
		// A write that is stuck holds the connection's lock, and so keeps a ping from being sent.
		nats.FlusherTimeout(2 * c.PingGap),
	}
	conn, err := nats.Connect(url, append(persistent, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("lccnats: connect: %w", err)
	}
	return newLink(conn, c, true), nil
}

func newLink(conn *nats.Conn, c Config, owned bool) *Link {
	l := &Link{Config: c, Conn: conn, owned: owned}
	l.Life, l.end = context.WithCancel(context.Background())
	l.watch()
	return l
}

// Go runs a loop that ends with the link's life. Release waits for it.
func (l *Link) Go(loop func()) { l.background.Go(loop) }

// MaxPacket is the most bytes of data that the server takes in one message.
func (l *Link) MaxPacket() int { return int(l.Conn.MaxPayload()) - HeaderRoom }

// Release sends what is still buffered, and closes the connection if it is the link's own.
func (l *Link) Release() {
	l.end()
	l.background.Wait()
	if l.Conn.IsConnected() {
		if err := l.Conn.FlushTimeout(RequestTimeout); err != nil {
			l.Warn("flush", err)
		}
	}
	if l.owned {
		l.Conn.Close()
	}
}

// Warn logs trouble that the link rides out, sparingly, since an outage meets every conversation.
func (l *Link) Warn(doing string, err error) {
	now, last := time.Now().UnixNano(), l.lastWarned.Load()
	if now-last > int64(warningGap) && l.lastWarned.CompareAndSwap(last, now) {
		l.Logger.Warn("lccnats: trouble with NATS", "doing", doing, "error", err)
	}
}

// Sleep returns an error if ctx or the link ends first.
func (l *Link) Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
	case <-l.Life.Done():
	}
	return l.Ended(ctx)
}

// Ended returns the reason why work under ctx must stop, or nil.
func (l *Link) Ended(ctx context.Context) error {
	if l.Life.Err() != nil {
		return lcc.ErrClosed
	}
	return ctx.Err()
}

// RoundTrip returns once the server has seen all that was sent before.
func (l *Link) RoundTrip(ctx context.Context) error {
	return l.SetUp(ctx, "reach the server", func(ctx context.Context) error {
		err := l.Conn.FlushWithContext(ctx)
		if errors.Is(err, nats.ErrConnectionClosed) && !l.Conn.IsClosed() {
			return nats.ErrDisconnected
		}
		return err
	})
}

// Unsubscribe ends a subscription, unless it has ended.
func (l *Link) Unsubscribe(sub *nats.Subscription) {
	if !sub.IsValid() {
		return
	}
	if err := sub.Unsubscribe(); err != nil {
		l.Warn("unsubscribe", err)
	}
}
