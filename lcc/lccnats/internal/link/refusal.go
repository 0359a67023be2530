package link

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// refusalGap is the time between two looks for a refusal, of which the client gives no notice.
const refusalGap = 20 * time.Millisecond

// UnlessRefused makes a request on a subject that ends as given. If the server refuses
// the subject, it returns that refusal without waiting for the request to time out.
func (l *Link) UnlessRefused(ctx context.Context, subjectEnd string, request func(context.Context) error) error {
	// Permissions may have changed since an earlier refusal.
	earlier := l.Refusal(subjectEnd)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for l.Sleep(ctx, refusalGap) == nil {
			refusal := l.Refusal(subjectEnd)
			if refusal != nil && refusal != earlier {
				cancel(refusal)
			}
		}
	}()
	err := request(ctx)
	if err != nil && errors.Is(context.Cause(ctx), nats.ErrPermissionViolation) {
		return context.Cause(ctx)
	}
	return l.Explain(err, subjectEnd)
}

// Refusal returns the server's refusal of a subject that ends as given, if that is the
// connection's last error. It arrives in no other way.
func (l *Link) Refusal(subjectEnd string) error {
	last := l.Conn.LastError()
	if errors.Is(last, nats.ErrPermissionViolation) && strings.Contains(last.Error(), subjectEnd+`"`) {
		return last
	}
	return nil
}

// Explain replaces a timeout by the refusal that caused it, if there is one.
func (l *Link) Explain(err error, subjectEnd string) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, jetstream.ErrAsyncPublishTimeout) {
		return cmp.Or(l.Refusal(subjectEnd), err)
	}
	return err
}
