package lcc

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/machine"
)

// An Observer has one method, Observe([Event]), by which it is told what happens in conversations.
// It is called by the machine concerned, so it must be quick and safe for concurrent use. On a
// durable node a step that is run again after a crash is observed again.
type Observer = machine.Observer

// ObserverFunc makes an [Observer] of a function.
type ObserverFunc func(Event)

// Observe calls f.
func (f ObserverFunc) Observe(e Event) { f(e) }

// An Event is one thing that an agent does. Its fields are Kind, Protocol, Conversation, Agent, Role
// and State and, as the kind needs them, Peer, Message and Err. The message's maps, slices and
// pointers are its receiver's once the observer returns.
type Event = machine.Event

// An EventKind says what an [Event] is.
type EventKind = machine.EventKind

// The kinds of event.
const (
	Sent      = machine.Sent      // Message, to Peer, who cannot see it yet
	Received  = machine.Received  // Message, from Peer, is taken from the mailbox
	Entered   = machine.Entered   // the machine is in State, which it was not before
	Ended     = machine.Ended     // with Err, which is nil unless it failed
	SetAside  = machine.SetAside  // input from Peer on the network is refused, for the reason Err
	Discarded = machine.Discarded // Message, from Peer, is stale and no receive matches it
)

// A Transition is one way out of a state. Its fields are Protocol, Role, State and Branch.
type Transition = machine.Transition

// WithObserver adds an observer. With none, observing costs nothing.
func WithObserver(o Observer) Option { return observe("WithObserver", o) }

func observe(option string, o Observer) Option {
	return driver.NewOption(option, driver.OnNode|driver.OnStart|driver.OnManual, func(c *driver.Config) {
		if o != nil {
			c.Observers = append(slices.Clip(c.Observers), o)
		}
	})
}

// LogObserver returns an observer that logs failures and refused input as warnings,
// and all else at the debug level. It logs the names of messages, not their content.
func LogObserver(logger *slog.Logger) Observer {
	return ObserverFunc(func(e Event) {
		ctx, level := context.Background(), slog.LevelDebug
		if e.Err != nil {
			level = slog.LevelWarn
		}
		if !logger.Enabled(ctx, level) {
			return
		}
		attrs := []slog.Attr{
			slog.String("protocol", e.Protocol), slog.String("conversation", e.Conversation),
			slog.String("agent", string(e.Agent)), slog.String("state", e.State),
		}
		if e.Peer != "" {
			attrs = append(attrs, slog.String("peer", string(e.Peer)))
		}
		if e.Message != nil {
			attrs = append(attrs, slog.String("message", e.Message.Term().Name()))
		}
		if e.Err != nil {
			attrs = append(attrs, slog.Any("error", e.Err))
		}
		logger.LogAttrs(ctx, level, "lcc: "+e.Kind.String(), attrs...)
	})
}

// A Trace is one message as it is sent.
type Trace struct {
	Conversation string
	From, To     ID
	Message      Message
}

// String returns the trace as "from -> to: message".
func (t Trace) String() string {
	return fmt.Sprintf("%s -> %s: %s", string(t.From), string(t.To), t.Message)
}

// WithTrace adds an observer that calls f for each message, before its receiver can see it.
// The calls are made one at a time, so f needs no lock and should be quick.
func WithTrace(f func(Trace)) Option {
	if f == nil {
		return Option{}
	}
	var mu sync.Mutex
	return observe("WithTrace", ObserverFunc(func(e Event) {
		if e.Kind == Sent {
			mu.Lock()
			defer mu.Unlock()
			f(Trace{e.Conversation, e.Agent, e.Peer, e.Message})
		}
	}))
}
