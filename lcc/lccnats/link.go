package lccnats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
)

const (
	// headerRoom is kept free in each message, since headers count towards max_payload.
	headerRoom = 4096

	// requestTimeout is how long an answer may take before the request is made again.
	requestTimeout = 4 * time.Second
	// setupTimeout bounds the finding or making of a stream, consumer or subscription.
	setupTimeout = time.Minute

	firstPause   = 10 * time.Millisecond
	longestPause = 500 * time.Millisecond
	warningGap   = 10 * time.Second
)

// A link is a connection to NATS, with what the durable and the volatile network share.
type link struct {
	config
	conn  *nats.Conn
	owned bool

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup
	lastWarned atomic.Int64
}

func newLink(conn *nats.Conn, c config, owned bool) *link {
	l := &link{config: c, conn: conn, owned: owned}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

func (l *link) MaxPacket() int { return int(l.conn.MaxPayload()) - headerRoom }

// release sends what is still buffered, and closes the connection if it is the link's own.
func (l *link) release() {
	l.end()
	l.background.Wait()
	if l.conn.IsConnected() {
		if err := l.conn.FlushTimeout(requestTimeout); err != nil {
			l.warn("flush", err)
		}
	}
	if l.owned {
		l.conn.Close()
	}
}

// warn logs trouble that the link rides out, sparingly, since an outage meets every conversation.
func (l *link) warn(doing string, err error) {
	now, last := time.Now().UnixNano(), l.lastWarned.Load()
	if now-last > int64(warningGap) && l.lastWarned.CompareAndSwap(last, now) {
		l.logger.Warn("lccnats: trouble with NATS", "doing", doing, "error", err)
	}
}

// persist calls try until it succeeds, fails for good, or ctx or the link ends.
func (l *link) persist(ctx context.Context, doing string, try func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		// Attempts during an outage would pile up in the connection's buffer.
		err := nats.ErrConnectionReconnecting
		if l.life.Err() == nil && !l.conn.IsReconnecting() {
			err = try()
		}
		if err == nil {
			return nil
		}
		if ctx.Err() == nil && !transient(err) {
			return fmt.Errorf("lccnats: %s: %w", doing, err)
		}
		if pause == longestPause {
			l.warn(doing, err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
			continue
		case <-ctx.Done():
		case <-l.life.Done():
		}
		if l.life.Err() != nil {
			return fmt.Errorf("lccnats: %s: %w", doing, lcc.ErrClosed)
		}
		return fmt.Errorf("lccnats: %s: %w (last error: %v)", doing, ctx.Err(), err)
	}
}

// setUp is persist for a limited time, with a limit on each attempt.
func (l *link) setUp(ctx context.Context, doing string, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	return l.persist(ctx, doing, func() error {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return try(ctx)
	})
}

// refusal returns the server's refusal of a subject that ends as given, if that is the
// connection's last error. It arrives in no other way.
func (l *link) refusal(subjectEnd string) error {
	last := l.conn.LastError()
	if errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), subjectEnd+`"`) {
		return last
	}
	return nil
}

// explain replaces a timeout by the refusal that caused it, if there is one.
func (l *link) explain(err error, subjectEnd string) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout) {
		return cmp.Or(l.refusal(subjectEnd), err)
	}
	return err
}

// errUndecided asks for another attempt, which will see how a race has ended.
var errUndecided = errors.New("another write is in flight")

// Codes of the server that the client does not name.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeNotLeader       jetstream.ErrorCode = 10009
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeStreamOffline   jetstream.ErrorCode = 10118
	codeConsumerOffline jetstream.ErrorCode = 10119
	codeWriteInFlight   jetstream.ErrorCode = 10164
)

// transient reports whether an error comes of an outage, an election or a full stream.
func transient(err error) bool {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount:
			return false
		case codeAccountFull, codeNotLeader, codeStreamOffline, codeConsumerOffline:
			return true
		}
		return api.Code == http.StatusTooManyRequests || api.Code == http.StatusServiceUnavailable
	}
	for _, passing := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrDisconnected,
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, errUndecided,
		jetstream.ErrNoStreamResponse, jetstream.ErrAsyncPublishTimeout, jetstream.ErrTooManyStalledMsgs,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken
}
