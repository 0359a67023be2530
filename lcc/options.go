package lcc

import (
	"log/slog"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
)

// Limits bound what a conversation may use. Passing one gives the error that is named below, which also
// matches [ErrLimit]. A zero field keeps the value that applied before.
//
//	Field          Type           Default    Error                    Bounds
//	Mailbox        int            65,536     ErrMailboxFull           the unread messages of one agent
//	Stack          int            1,000,000  ErrStackDepth            the depth of role calls that are not tail calls
//	MessageSize    int            4 MiB      ErrMessageSize           the bytes of strings, lists and the like in one message
//	Conversations  int            1,000,000  ErrTooManyConversations  the live conversations on the node
//	Age            time.Duration  30 days    ErrTooOld                how long a conversation lasts
//	Idle           time.Duration  24 hours   ErrIdleTooLong           the time with no timer pending and no step beginning or ending
//
// What a machine sends in one step is always delivered. If that takes a mailbox over its limit, the sender
// is held back until the receiver has caught up. The sender fails only if the receiver cannot catch up: it
// waits with its mailbox still over the limit, or is itself held back by that sender.
//
// The defaults of Age and Idle are there to end what is stuck, so they count only from the last time that the
// conversation had a reason to wait. A pending timer is such a reason. So is a receive from an outside role,
// and a goal or a decision that a wake could ask again. Nothing is a reason once an agent has failed, and a wake
// is none while a peer on a network has never answered. Values that you set count all time.
//
// [NewNode] checks Age and Idle periodically, and may be late by a sixteenth of the shorter one. On an inline
// node Age is in virtual time, Idle is never reached, and timers cease to be a reason after a million of them.
type Limits = rules.Limits

// An Option configures a node, a conversation, a served role or a machine
// driven by hand. Those of a node are the defaults of its conversations. An
// option given where it does not apply is an error. This is where each applies:
//
//	Option              Node  Run, Start, Submit  Serve, Host  By hand
//	WithAttach                Run and Start
//	WithCancelPeers     yes   yes                 yes
//	WithConversation          yes                              yes
//	WithHeader          yes   yes                              yes
//	WithInterceptor     yes   yes                 yes          yes
//	WithLimits          yes   yes                              yes
//	WithLogger          yes   yes                 yes
//	WithObserver        yes   yes                              yes
//	WithPatience        yes
//	WithRetention       yes
//	WithRetry           yes   yes                 yes
//	WithStartTime       yes   yes
//	WithTrace           yes   yes                              yes
//
// [WithIdempotencyKey] applies only to the generated Send functions.
type Option = driver.Option

// WithConversation chooses the id of a conversation. It is an error if a live
// conversation on the node has the same. The default id is unique across
// processes and restarts.
//
// On a durable node a conversation with a chosen id outlives its caller: the context
// bounds only the call, and [Handle.Cancel] is what cancels it.
func WithConversation(id string) Option {
	return driver.NewOption("WithConversation", driver.OnStart|driver.OnManual, func(c *driver.Config) {
		c.Conversation = id
		c.ChoosesID = true
	})
}

// WithAttach makes Run or Start on a networked node join the conversation named by
// [WithConversation], if this agent began it earlier. The cast and the role's inputs
// are then those it began with. If the machine has ended and a durable node still
// keeps it, its result is returned. Otherwise the conversation starts as usual.
func WithAttach() Option {
	return driver.NewOption("WithAttach", driver.OnStart, func(c *driver.Config) { c.Attach = true })
}

// WithPatience sets the time within which a volatile networked node fails a
// conversation with [ErrLost] after a packet or a peer is lost. A networked node of
// either kind notices a deadlock after a quarter of it. Give all nodes the same.
// The default is 30 seconds.
func WithPatience(d time.Duration) Option {
	return driver.NewOption("WithPatience", driver.OnNode, func(c *driver.Config) { c.Patience = d })
}

// WithRetention sets how long a durable node remembers a machine that has ended:
// to drop repeats of its packets, to keep its conversation's id taken, and for
// [WithAttach]. It must outlast any outage. The default is 7 days.
func WithRetention(d time.Duration) Option {
	return driver.NewOption("WithRetention", driver.OnNode, func(c *driver.Config) { c.Retention = d })
}

// WithCancelPeers cancels served machines when the starter of their
// conversation is cancelled. By default they go on, and see it as a failed
// peer. Given to a served role, it applies to that role's machines only.
func WithCancelPeers() Option {
	return driver.NewOption("WithCancelPeers", driver.OnNode|driver.OnStart|driver.OnServe, func(c *driver.Config) { c.CancelPeers = true })
}

// WithLimits changes the limits whose fields are not zero. It does not apply
// to a served role, which lives by the limits of each conversation.
func WithLimits(l Limits) Option {
	return driver.NewOption("WithLimits", driver.OnNode|driver.OnStart|driver.OnManual, func(c *driver.Config) {
		c.Limits = rules.Override(c.Limits, l)
	})
}

// WithLogger says where the failures of served machines are logged. The
// default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return driver.NewOption("WithLogger", driver.OnNode|driver.OnStart|driver.OnServe, func(c *driver.Config) { c.Logger = logger })
}

// WithStartTime sets the virtual time at which a conversation starts on an
// inline node. The default is the real time. Other nodes keep to the real time.
func WithStartTime(t time.Time) Option {
	return driver.NewOption("WithStartTime", driver.OnNode|driver.OnStart, func(c *driver.Config) { c.StartTime = t })
}
