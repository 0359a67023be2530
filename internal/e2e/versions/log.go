package versions

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc"
)

// A Log holds the calls that the handlers of all processes have answered. Its zero value is empty.
type Log struct {
	// Broken makes the builder's calls of Record fail.
	Broken atomic.Bool

	mu    sync.Mutex
	calls []call
}

type call struct {
	conversation, key, version, text string
	agent                            lcc.ID
}

// Of returns what an agent has recorded in a conversation, and the version that made each of those calls.
func (l *Log) Of(conversation string, agent lcc.ID) (texts, versions []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.calls {
		if c.conversation == conversation && c.agent == agent {
			texts = append(texts, c.text)
			versions = append(versions, c.version)
		}
	}
	return texts, versions
}

// A handler answers the goals of every role in every version.
type handler struct {
	log     *Log
	version string
}

// write ignores a call that has been made before, as a service with idempotency keys does.
func (h handler) write(ctx context.Context, text string) {
	info := lcc.Info(ctx)
	c := call{info.Conversation, info.CallKey(), h.version, text, info.Agent}
	h.log.mu.Lock()
	defer h.log.mu.Unlock()
	if !slices.ContainsFunc(h.log.calls, func(earlier call) bool { return earlier.key == c.key }) {
		h.log.calls = append(h.log.calls, c)
	}
}

func (h handler) Record(ctx context.Context, text string) error {
	if h.log.Broken.Load() {
		return errors.New("the log is broken")
	}
	h.write(ctx, text)
	return nil
}

func (h handler) Roof(ctx context.Context, floor int64) error {
	h.write(ctx, fmt.Sprint("roof ", floor))
	return nil
}

func (h handler) Supply(ctx context.Context, job string, floors int64) (string, error) {
	receipt := fmt.Sprint(floors, " floors of ", job)
	h.write(ctx, receipt)
	return receipt, nil
}
