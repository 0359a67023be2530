package streams

import (
	"errors"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// Codes of the server that the client does not name.
const (
	codeNoPeers          jetstream.ErrorCode = 10005
	codeTooManyConsumers jetstream.ErrorCode = 10026
	codeNoMemory         jetstream.ErrorCode = 10028
	codeNoStorage        jetstream.ErrorCode = 10047
	codeNotCreated       jetstream.ErrorCode = 10049
	codeBoundRequired    jetstream.ErrorCode = 10113
	codeBoundTooLarge    jetstream.ErrorCode = 10122
	codeWriteInFlight    jetstream.ErrorCode = 10164
)

// cannotReserve reports whether a stream was refused for the size of its bound.
func cannotReserve(err error) bool {
	return link.HasCode(err, codeNoMemory, codeNoStorage, codeBoundTooLarge) ||
		link.HasCode(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage")
}

// cannotStore reports whether the server could not make a stream's files. It cannot while it is removing those of another with that name.
func cannotStore(err error) bool {
	return link.HasCode(err, codeNotCreated) && strings.Contains(err.Error(), "creating store")
}

func isWrongRevision(err error) bool {
	return link.HasCode(err, jetstream.JSErrCodeStreamWrongLastSequence, codeWriteInFlight)
}

// MayBeLost reports whether err could come of a stream that no longer exists.
func MayBeLost(err error) bool {
	return errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, jetstream.ErrStreamNotFound)
}
