package lcc

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"
)

// Limits bound what a conversation may use. Passing one is an error that
// matches [ErrLimit]. A zero field keeps the value that applied before.
type Limits struct {
	// Mailbox is the number of unread messages of one agent beyond which its
	// senders are held back. The default is 65,536.
	Mailbox int
	// Stack is the depth of role calls that are not tail calls. The default is
	// 1,000,000.
	Stack int
	// MessageSize is the bytes of strings, lists and other variable-size
	// content in one message. The default is 4 MiB.
	MessageSize int
	// Conversations is the number that are live on the node. The default is
	// 1,000,000.
	Conversations int
	// Age is how long a conversation may last. The default is 30 days.
	Age time.Duration
	// Idle is how long a conversation may go with no timer pending and no
	// machine moving. The default is 24 hours.
	Idle time.Duration
}

// config is the sum of some options. It is never changed once in use.
type config struct {
	limits       Limits
	conversation string
	cancelPeers  bool
	logger       *slog.Logger
	startTime    time.Time
	observers    []Observer
	scheduler    Scheduler // nil unless the node is simulated
	attach       bool
	patience     time.Duration
	retention    time.Duration
}

var defaultConfig = config{limits: Limits{
	Mailbox:       1 << 16,
	Stack:         1_000_000,
	MessageSize:   4 << 20,
	Conversations: 1_000_000,
	Age:           30 * 24 * time.Hour,
	Idle:          24 * time.Hour,
}, patience: 30 * time.Second, retention: 7 * 24 * time.Hour}

// A place is a set of the calls that take options.
type place uint8

const (
	onNode place = 1 << iota
	onStart
	onServe
	onManual
)

var placeNames = map[place]string{
	onNode:   "a node",
	onStart:  "a conversation",
	onServe:  "a served role",
	onManual: "a machine driven by hand",
}

// An Option configures a node, a conversation, a served role or a machine
// driven by hand. Those of a node are the defaults of its conversations. An
// option given where it does not apply is an error.
type Option struct {
	name   string
	places place
	apply  func(*config)
}

// with returns c changed by the options given at one place.
func (c *config) with(opts []Option, at place) (*config, error) {
	if len(opts) == 0 {
		return c, nil
	}
	changed := *c
	for _, opt := range opts {
		if opt.apply == nil {
			continue
		}
		if opt.places&at == 0 {
			return c, fmt.Errorf("the option %s does not apply to %s", opt.name, placeNames[at])
		}
		opt.apply(&changed)
	}
	if l := changed.limits; min(l.Mailbox, l.Stack, l.MessageSize, l.Conversations) < 0 || min(l.Age, l.Idle) < 0 {
		return c, fmt.Errorf("a limit is negative: %+v", l)
	}
	if min(changed.patience, changed.retention) < time.Millisecond {
		return c, errors.New("WithPatience and WithRetention need at least a millisecond")
	}
	if changed.attach && changed.conversation == "" {
		return c, errors.New("WithAttach needs the id of a conversation: give WithConversation too")
	}
	return &changed, nil
}

// WithConversation chooses the id of a conversation. It is an error if a live
// conversation on the node has the same. The default id is unique across
// processes and restarts.
func WithConversation(id string) Option {
	return Option{"WithConversation", onStart | onManual, func(c *config) { c.conversation = id }}
}

// WithAttach makes Run or Start on a networked node join the conversation named by
// [WithConversation], if this agent began it earlier. The cast and the role's inputs
// are then those it began with. If the machine has ended and a durable node still
// keeps it, its result is returned. Otherwise the conversation starts as usual.
func WithAttach() Option {
	return Option{"WithAttach", onStart, func(c *config) { c.attach = true }}
}

// WithPatience sets the time within which a volatile networked node fails a
// conversation with [ErrLost] after a packet or a peer is lost. A networked node of
// either kind notices a deadlock after a quarter of it. Give all nodes the same.
// The default is 30 seconds.
func WithPatience(d time.Duration) Option {
	return Option{"WithPatience", onNode, func(c *config) { c.patience = d }}
}

// WithRetention sets how long a durable node remembers a machine that has ended:
// to drop repeats of its packets, to keep its conversation's id taken, and for
// [WithAttach]. It must outlast any outage. The default is 7 days.
func WithRetention(d time.Duration) Option {
	return Option{"WithRetention", onNode, func(c *config) { c.retention = d }}
}

// WithCancelPeers cancels served machines when the starter of their
// conversation is cancelled. By default they go on, and see it as a failed
// peer. Given to a served role, it applies to that role's machines only.
func WithCancelPeers() Option {
	return Option{"WithCancelPeers", onNode | onStart | onServe, func(c *config) { c.cancelPeers = true }}
}

// WithLimits changes the limits whose fields are not zero. It does not apply
// to a served role, which lives by the limits of each conversation.
func WithLimits(l Limits) Option {
	return Option{"WithLimits", onNode | onStart | onManual, func(c *config) {
		c.limits = Limits{
			Mailbox:       cmp.Or(l.Mailbox, c.limits.Mailbox),
			Stack:         cmp.Or(l.Stack, c.limits.Stack),
			MessageSize:   cmp.Or(l.MessageSize, c.limits.MessageSize),
			Conversations: cmp.Or(l.Conversations, c.limits.Conversations),
			Age:           cmp.Or(l.Age, c.limits.Age),
			Idle:          cmp.Or(l.Idle, c.limits.Idle),
		}
	}}
}

// WithLogger says where the failures of served machines are logged. The
// default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return Option{"WithLogger", onNode | onStart | onServe, func(c *config) { c.logger = logger }}
}

// WithStartTime sets the virtual time at which a conversation starts on an
// inline node. The default is the real time. Other nodes keep to the real time.
func WithStartTime(t time.Time) Option {
	return Option{"WithStartTime", onNode | onStart, func(c *config) { c.startTime = t }}
}
