package lccsqlite

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/sqlitedb"
)

// ErrLocked means that a call has done nothing, because another connection kept the file locked for 10 seconds.
// That happens if the caller is itself inside a transaction on the file. It is safe to make the call again.
var ErrLocked = sqlitedb.ErrLocked

// A guard keeps a call from waiting for ever for a transaction of its own caller. Each call that writes first
// sees the file unlocked, and so fails before it has had any effect. The work that follows, and all
// work in the background, waits out any transaction, since no caller can then be inside that one.
type guard struct {
	file   *sqlitedb.Backend
	node   *driver.Node
	logger *slog.Logger
}

func guardCalls(node *lcc.Node, file *sqlitedb.Backend, logger *slog.Logger) {
	n := (*driver.Opaque)(node).Node()
	g := guard{file, n, logger}
	n.Driver = guardedDriver{n.Driver, g}
	n.Operator = guardedOperator{n.Operator, g}
}

// wakeLater reports whether the file is locked, and then leaves a wake to the background. A wake has no way to fail.
func (g guard) wakeLater(conversation string, wake func()) bool {
	err := g.file.AwaitUnlocked(context.Background())
	if err != nil {
		g.logger.Warn("lccsqlite: a wake will be stored when the file is unlocked", "conversation", conversation, "error", err)
		go wake()
	}
	return err != nil
}

type guardedDriver struct {
	driver.Driver
	guard guard
}

func (d guardedDriver) Run(r driver.Request) (driver.Outcome, error) {
	if err := d.guard.file.AwaitUnlocked(r.Ctx); err != nil {
		return nil, err
	}
	return d.Driver.Run(r)
}

func (d guardedDriver) Start(r driver.Request) (driver.Handle, error) {
	if err := d.guard.file.AwaitUnlocked(r.Ctx); err != nil {
		return nil, err
	}
	h, err := d.Driver.Start(r)
	return guardedHandle{h, d.guard}, err
}

func (d guardedDriver) Serve(s *driver.Service) error {
	if err := d.guard.file.AwaitUnlocked(s.Ctx); err != nil {
		return err
	}
	return d.Driver.Serve(s)
}

func (d guardedDriver) Wake(conversation string, agent lcc.ID) bool {
	if !d.guard.wakeLater(conversation, func() { d.Driver.Wake(conversation, agent) }) {
		return d.Driver.Wake(conversation, agent)
	}
	found, _ := d.guard.node.Find(context.Background(), conversation, []lcc.ID{agent})
	return slices.ContainsFunc(found, func(f driver.Found) bool { return !f.Info.Status.Ended() })
}

type guardedHandle struct {
	driver.Handle
	guard guard
}

func (h guardedHandle) Wake() {
	if !h.guard.wakeLater(h.ConversationID(), h.Handle.Wake) {
		h.Handle.Wake()
	}
}

type guardedOperator struct {
	driver.Operator
	guard guard
}

func (o guardedOperator) Submit(r driver.Request) (string, error) {
	if err := o.guard.file.AwaitUnlocked(r.Ctx); err != nil {
		return "", err
	}
	return o.Operator.Submit(r)
}

func (o guardedOperator) Send(ctx context.Context, conversation string, message *driver.Outside) error {
	if err := o.guard.file.AwaitUnlocked(ctx); err != nil {
		return err
	}
	return o.Operator.Send(ctx, conversation, message)
}

// Find only reads. The signals that it returns share one wait, so that a call signals all its machines or none.
func (o guardedOperator) Find(ctx context.Context, conversation string, agents []lcc.ID) ([]driver.Found, error) {
	found, err := o.Operator.Find(ctx, conversation, agents)
	awaitUnlocked := sync.OnceValue(func() error { return o.guard.file.AwaitUnlocked(ctx) })
	for i, f := range found {
		found[i].Signal = func(ctx context.Context, signal driver.Signal) error {
			if err := awaitUnlocked(); err != nil {
				return err
			}
			return f.Signal(ctx, signal)
		}
	}
	return found, err
}
