// Package driver holds what all kinds of node have in common: their options, the agents that
// they serve, and the interface by which package lcc reaches them.
package driver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Node is the content of an lcc.Node.
type Node struct {
	Config *Config
	// Err says why the node cannot be used, such as a bad option.
	Err      error
	Services Registry
	Driver   Driver
	Operator Operator
}

// NewNode returns a node that has yet to be given its driver.
func NewNode(opts []Option) *Node {
	n := new(Node)
	n.Config, n.Err = Defaults.With(opts, OnNode)
	return n
}

// Opaque is a node with no field in sight. lcc.Node is defined as one, so that the adapters
// under lcc can make an lcc.Node by conversion, with no constructor in the way of applications.
type Opaque struct{ node *Node }

// Opaque hides the node's fields.
func (n *Node) Opaque() *Opaque { return &Opaque{n} }

// Node undoes [Node.Opaque].
func (o *Opaque) Node() *Node { return o.node }

// A Driver runs the conversations of a node. Package lcc documents what the methods promise.
type Driver interface {
	// Run returns when the starter has ended. An error means that the conversation did not start.
	Run(Request) (Outcome, error)
	Start(Request) (Handle, error)
	// Serve is told of a service once it is registered, and Unserve once it has stopped.
	Serve(*Service) error
	Unserve(*Service)
	Wake(conversation string, agent value.ID) bool
	Conversations() int
	Shutdown(context.Context) error
	Close() error
}

// A Request asks for a new conversation.
type Request struct {
	Ctx    context.Context
	Cast   *machine.Cast
	Config *Config
	// Build makes the logic of the starter.
	Build machine.Factory
	// Host is set if the conversation was submitted. Build then gives only the inputs, and the service the handler.
	Host *Service
}

// Factory returns what makes the logic that runs.
func (r *Request) Factory() machine.Factory {
	if r.Host == nil {
		return r.Build
	}
	host, withInputs := r.Host, r.Build
	return func(core *machine.Core) (machine.Logic, error) {
		logic, err := host.Build(core)
		if err == nil {
			inputs, _ := withInputs(new(machine.Core))
			machine.CopyVariables(logic, inputs)
		}
		return logic, err
	}
}

// An Outcome is a starter that has ended.
type Outcome interface {
	// Result returns its logic, which holds the result, and its error.
	Result() (machine.Logic, error)
	// Release says that the logic will not be read again.
	Release()
}

// A Handle is a starter that nobody waits for yet.
type Handle interface {
	// Wait returns the logic and the error of the starter once it has ended. If ctx ends first, the logic is nil.
	Wait(ctx context.Context) (machine.Logic, error)
	Done() <-chan struct{}
	Cancel()
	Wake()
	ConversationID() string
}

// WaitFor waits until done is closed, or else returns the error of ctx.
func WaitFor(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
	case <-ctx.Done():
	}
	select {
	case <-done:
		return nil
	default:
		return rules.ContextError(ctx)
	}
}

var (
	processID = sync.OnceValue(func() string { return "C" + rand.Text()[:15] }) // a letter first makes an id a plain word in ACL
	idsMade   atomic.Uint64
)

// UniqueID returns a conversation id that no process has made before.
func UniqueID() string { return processID() + "-" + strconv.FormatUint(idsMade.Add(1), 10) }

// LogFailure logs the error of a machine that no caller waits for. The service may be nil.
// With cancelled set, somebody has cancelled this machine or its starter, and what follows from that is no fault.
func LogFailure(ctx context.Context, cfg *Config, service *Service, protocol string, err error, cancelled bool) {
	what, level, logger := "lcc: a served machine failed", slog.LevelError, cfg.Logger
	if service != nil {
		logger = cmp.Or(service.Config.Logger, logger)
		if service.Proxy {
			what = "lcc: contact with a foreign agent was lost"
		}
	}
	if cancelled && rules.FollowsFromCancel(err) {
		what, level = "lcc: a machine ended because its conversation was cancelled", slog.LevelDebug
	}
	logError(ctx, logger, level, what, err, slog.String("protocol", protocol))
}

func logError(ctx context.Context, logger *slog.Logger, level slog.Level, what string, err error, attrs ...slog.Attr) {
	attrs = append(attrs, slog.Any("error", err))
	if crash, ok := errors.AsType[*rules.PanicError](err); ok {
		attrs = append(attrs, slog.String("stack", string(crash.Stack)))
	}
	cmp.Or(logger, slog.Default()).LogAttrs(ctx, level, what, attrs...)
}

// CancelsWithStarter reports whether a served machine fails when its starter is cancelled. The service may be nil.
func CancelsWithStarter(cfg *Config, service *Service) bool {
	return cfg.CancelPeers || service != nil && service.Config.CancelPeers
}
