package backendtest

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

const defaultPrefix = "lcc"

// A site is one test and its place to store things.
type site struct {
	*testing.T
	// ctx ends if the test hangs.
	ctx    context.Context
	driver Driver
	config Config
	server Server
}

func newSite(t *testing.T, d Driver) site {
	address, server := d.Start(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*Patience)
	t.Cleanup(cancel)
	return site{t, ctx, d, Config{address, defaultPrefix, slog.New(slog.DiscardHandler)}, server}
}

func (s site) withPrefix(prefix string) site {
	s.config.Prefix = prefix
	return s
}

// A process is what one process has of a backend.
type process struct {
	backend.Network
	backend.Store
}

func (s site) open() process {
	s.Helper()
	network, store, err := s.driver.Open(s.ctx, s.config)
	s.check(err)
	s.Cleanup(func() { network.Close() })
	return process{network, store}
}

func (s site) newNode(opts ...lcc.Option) *lcc.Node {
	s.Helper()
	node, err := s.driver.NewNode(s.ctx, s.config, opts...)
	s.check(err)
	s.Cleanup(func() { node.Close() })
	return node
}

func (s site) join(p process, agent lcc.ID) backend.Member {
	s.Helper()
	m, err := p.Join(protocol, agent, func() {})
	s.check(err)
	return m
}

// serve joins and listens, in the order in which a node does.
func (s site) serve(p process, agent lcc.ID) (backend.Member, Inbox) {
	s.Helper()
	return s.join(p, agent), Listen(s, p, agent)
}

// serveWatching also returns a channel that is signalled whenever the member is told of a change.
func (s site) serveWatching(p process, agent lcc.ID) (backend.Member, Inbox, <-chan struct{}) {
	s.Helper()
	changes := make(chan struct{}, 1)
	m, err := p.Join(protocol, agent, func() { signal(changes) })
	s.check(err)
	return m, Listen(s, p, agent), changes
}

// restartServer kills the server and starts it again, if there is one.
func (s site) restartServer() {
	s.Helper()
	if s.server != nil {
		s.server.Restart(s)
	}
}

func (s site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// ok checks a call whose first result is not needed.
func (s site) ok(_ any, err error) {
	s.Helper()
	s.check(err)
}

func (s site) wantError(doing string, got, want error) {
	s.Helper()
	if !errors.Is(got, want) {
		s.Errorf("%s: got %v, want %v", doing, got, want)
	}
}

// wantWait checks that a call does not return until its context ends.
func (s site) wantWait(doing string, call func(context.Context) error) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, moment)
	defer cancel()
	s.wantError(doing, call(ctx), context.DeadlineExceeded)
}

// wantNoMail checks that a new process finds no packet for an agent. All others must have closed.
func (s site) wantNoMail(agent lcc.ID) {
	s.Helper()
	m, in := s.serve(s.open(), agent)
	s.check(m.Drain(s.ctx))
	if len(in) > 0 {
		s.Errorf("%.20q has come again", in.Next(s).Packet().Data)
	}
}
