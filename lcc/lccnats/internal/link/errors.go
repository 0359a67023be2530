package link

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrUndecided asks for another attempt, which will see how a race has ended.
var ErrUndecided = errors.New("another write is in flight")

// Codes of the server that the client does not name.
const (
	codeAccountFull     jetstream.ErrorCode = 10002
	codeNotLeader       jetstream.ErrorCode = 10009
	codeServerFull      jetstream.ErrorCode = 10023
	codeStoreFailed     jetstream.ErrorCode = 10077
	codeStreamOffline   jetstream.ErrorCode = 10118
	codeConsumerOffline jetstream.ErrorCode = 10119
)

// Transient reports whether an error comes of an outage, an election or a full stream.
func Transient(err error) bool {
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
		nats.ErrConnectionReconnecting, nats.ErrReconnectBufExceeded, ErrUndecided,
		jetstream.ErrNoStreamResponse, jetstream.ErrAsyncPublishTimeout, jetstream.ErrTooManyStalledMsgs,
	} {
		if errors.Is(err, passing) {
			return true
		}
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken
}

// HasCode reports whether err is an answer of JetStream with one of the codes.
func HasCode(err error, codes ...jetstream.ErrorCode) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode)
}

// IsFull reports whether a stream, the account or the server had no room.
func IsFull(err error) bool { return HasCode(err, codeStoreFailed, codeAccountFull, codeServerFull) }
