package lcc

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/manual"
	"github.com/lccgen/lccgen/lcc/machine"
)

// ErrNotEnded is returned by [Manual.Result] while the machine is live.
var ErrNotEnded = errors.New("lcc: the machine has not ended")

// A Manual drives one machine by hand. It has no goroutine, lock or clock: the
// caller feeds it messages and the time, and collects what it sends. Each generated
// machine type embeds one, and adds the methods Receive and State. It is not
// safe for concurrent use.
//
// A handler's context has the values of the context that is passed to Step or Run, and ends when that
// or the machine does.
//
// The [Limits] apply, by the times that the caller passes. Receive refuses a message that is too
// large, or for which the mailbox has no room.
type Manual[R any] struct{ driver *manual.Driver }

// NewManual builds a machine to be driven by hand. A fault in the cast or the
// options fails its first step. Generated constructors call this.
func NewManual[R any](p *machine.Protocol, role machine.Role, id ID, cast []machine.Part, build machine.Factory, opts []Option) *Manual[R] {
	return &Manual[R]{manual.New(p, role, id, cast, build, opts)}
}

// Step runs the machine at the time now until it next yields: at the latest,
// before the first handler call that follows a send. A machine that waits asks
// its goals and timers again. Step returns the machine's error if it has failed.
//
// The limit on age counts from the time of the first step. That on idleness fails a step that finds
// nothing to do and no reason to wait, if it comes more than Idle after the machine last moved or was given a message.
func (m *Manual[R]) Step(ctx context.Context, now time.Time) error { return m.driver.Step(ctx, now) }

// Run takes steps until the machine waits or ends. It also returns, with the
// machine still [Runnable], if a mailbox's worth of messages is uncollected.
func (m *Manual[R]) Run(ctx context.Context, now time.Time) error { return m.driver.Run(ctx, now) }

// Sent yields each message that the machine has sent, with its receiver,
// oldest first. A message is yielded only once.
func (m *Manual[R]) Sent() iter.Seq2[ID, Message] { return m.driver.Sent }

// Status says what the machine needs next.
func (m *Manual[R]) Status() Status { return m.driver.Status() }

// Deadline returns the time at which a waiting machine wants its next step, if
// it has a timer.
func (m *Manual[R]) Deadline() (time.Time, bool) {
	if at, ok := m.driver.Machine.Deadline(); ok {
		return at, true
	}
	return time.Time{}, false
}

// PeerEnded tells the machine that another agent has finished or failed. Feed
// it all of that agent's messages first.
func (m *Manual[R]) PeerEnded(id ID, failed bool) error { return m.driver.PeerEnded(id, failed) }

// Stop ends the machine with err, if it has not ended. With a nil error an
// [Idle] machine finishes, and any other fails with [context.Canceled].
// If a handler of the machine calls it, it takes effect once the current state has run.
func (m *Manual[R]) Stop(ctx context.Context, err error) { m.driver.Stop(ctx, err) }

// Result returns the result and the error of a machine that has ended, and
// [ErrNotEnded] before then.
func (m *Manual[R]) Result() (R, error) {
	if !m.Status().Ended() {
		return resultOf[R](nil, ErrNotEnded)
	}
	return resultOf[R](m.driver.Logic, m.driver.Machine.Status().Err)
}
