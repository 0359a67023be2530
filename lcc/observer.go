package lcc

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
)

// An Observer is told what happens in conversations. It is called by the machine
// concerned, so it must be quick and safe for concurrent use. On a durable node a
// step that is run again after a crash is observed again.
type Observer interface {
	Observe(Event)
}

// ObserverFunc makes an [Observer] of a function.
type ObserverFunc func(Event)

// Observe calls f.
func (f ObserverFunc) Observe(e Event) { f(e) }

// An EventKind says what an [Event] is.
type EventKind uint8

// The kinds of event.
const (
	Sent     EventKind = iota // Message, to Peer
	Received                  // Message, from Peer, is taken from the mailbox
	Entered                   // the machine is in State, which it was not before
	Ended                     // with Err, which is nil unless it failed
	SetAside                  // input from Peer on the network is refused, for the reason Err
)

func (k EventKind) String() string {
	if k > SetAside {
		return fmt.Sprintf("EventKind(%d)", uint8(k))
	}
	return [...]string{"sent", "received", "entered", "ended", "set aside"}[k]
}

// An Event is one thing that an agent does. The message's maps, slices and
// pointers are its receiver's once the observer returns.
type Event struct {
	Kind         EventKind
	Protocol     string
	Conversation string
	Agent        ID
	Role         string
	State        string
	Peer         ID
	Message      Message
	Err          error
}

// WithObserver adds an observer. With none, observing costs nothing.
func WithObserver(o Observer) Option {
	return Option{"WithObserver", onNode | onStart | onManual, func(c *config) {
		if o != nil {
			c.observers = append(slices.Clip(c.observers), o)
		}
	}}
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
	option := WithObserver(ObserverFunc(func(e Event) {
		if e.Kind == Sent {
			mu.Lock()
			defer mu.Unlock()
			f(Trace{e.Conversation, e.Agent, e.Peer, e.Message})
		}
	}))
	option.name = "WithTrace"
	return option
}

// observe tells the observers of an event of this machine.
func (c *Core[M]) observe(e Event) {
	e.Protocol, e.Conversation = c.protocol.Name, c.agent.scope.id()
	e.Agent, e.Role, e.State = c.Self(), c.stage.roleName(c.self), c.seenState
	for _, o := range c.stage.observers {
		o.Observe(e)
	}
}

func (c *Core[M]) observeMessage(kind EventKind, peer int32, e *Envelope[M]) {
	c.observe(Event{Kind: kind, Peer: c.ids[peer], Message: c.protocol.Unpack(e.Kind, &e.Body)})
}

func (c *Core[M]) observeState() {
	if state := c.machine.StateName(); state != c.seenState {
		c.seenState = state
		c.observe(Event{Kind: Entered})
	}
}
