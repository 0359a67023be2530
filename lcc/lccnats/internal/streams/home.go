package streams

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Home is the stream of one agent's machines and timers. It cannot be shared: whoever may
// schedule a message can copy from and to any subject of the stream, and permissions cannot
// confine a read from the leader to some subjects.
type Home struct {
	client *Client
	stream jetstream.Stream
	agent  value.ID
	// Root begins its subjects. It ends in a random token, which only the agent can look up. Otherwise
	// another could overwrite a snapshot by giving its subject as that of a reply.
	Root string
	// outdated is closed at the next reconnection, since the server may have come back with an empty store.
	outdated <-chan struct{}
	// visited is set if the stream was only looked up, and so must not be made again. It then has no agent.
	visited bool
	// Recorded holds the protocols that are known to have their records in the stream.
	Recorded sync.Map
}

// ErrHomeLost ends work that had begun on an agent's stream which has since been made anew.
var ErrHomeLost = errors.New("the agent's stream has been lost")

// Name returns the name of the stream.
func (h *Home) Name() string { return h.stream.CachedInfo().Config.Name }

// IsOf reports whether the stream is that of an agent.
func (h *Home) IsOf(agent value.ID) bool { return h.client.Names.AgentStream(agent) == h.Name() }

// WaitingTimers is the route of the timers that the server has yet to release.
func (h *Home) WaitingTimers(protocol string) string {
	return h.Root + "timer." + names.Token(protocol) + "."
}

// DueTimers is the route of the timers that the agent's consumer sees.
func (h *Home) DueTimers(protocol string) string {
	return h.Root + "due." + names.Token(protocol) + "."
}

// Home returns an agent's stream, and waits for it through any outage.
func (c *Client) Home(ctx context.Context, agent value.ID) (h *Home, err error) {
	known, found := c.homes.Load(agent)
	if found && !link.IsClosed(known.(*Home).outdated) {
		return known.(*Home), nil
	}
	err = c.Persist(ctx, "open the agent's stream", func() error {
		h, err = c.EnsureHome(ctx, agent)
		return err
	})
	return h, err
}

// EnsureHome asks the server for an agent's stream, and makes it if it is missing.
func (c *Client) EnsureHome(ctx context.Context, agent value.ID) (*Home, error) {
	h, err := c.findOrMakeHome(ctx, agent)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(h.checkUnbounded(), h.checkFeatures()); err != nil {
		return nil, err
	}
	before, found := c.homes.Swap(agent, h)
	if found && before.(*Home).Root != h.Root {
		c.Logger.Error("lccnats: the agent's stream was lost with its conversations, and has been made anew", "stream", h.Name())
		c.OnLoss(agent)
	}
	return h, nil
}

func (c *Client) findOrMakeHome(ctx context.Context, agent value.ID) (*Home, error) {
	outdated := c.NextReconnect()
	stream, err := c.ensureStream(ctx, withHomeFeatures(jetstream.StreamConfig{
		Name:     c.Names.AgentStream(agent),
		Subjects: []string{c.Names.Own(agent) + rand.Text() + ".>"},
		// Only due timers have a consumer, so only they are removed by being read.
		Retention:         jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject: 1,
	}))
	if err != nil {
		return nil, err
	}
	root, err := rootOf(stream)
	if err != nil {
		return nil, err
	}
	return &Home{client: c, stream: stream, agent: agent, Root: root, outdated: outdated}, nil
}

// Visit asks the server for an agent's stream by its name, and returns nil if there is none.
func (c *Client) Visit(ctx context.Context, name string) (*Home, error) {
	stream, err := c.FindStream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		c.visited.Delete(name)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	root, err := rootOf(stream)
	if err != nil {
		return nil, err
	}
	h := &Home{client: c, stream: stream, Root: root, visited: true}
	c.visited.Store(name, h)
	return h, nil
}

// LastVisited returns what [Client.Visit] last returned for a name, or nil.
func (c *Client) LastVisited(name string) *Home {
	known, _ := c.visited.Load(name)
	h, _ := known.(*Home)
	return h
}

func rootOf(stream jetstream.Stream) (string, error) {
	c := stream.CachedInfo().Config
	if len(c.Subjects) != 1 || !strings.HasSuffix(c.Subjects[0], ".>") {
		return "", fmt.Errorf("lccnats: the stream %s has the subjects %q, so it was not made for an agent", c.Name, c.Subjects)
	}
	return strings.TrimSuffix(c.Subjects[0], ">"), nil
}

func withHomeFeatures(c jetstream.StreamConfig) jetstream.StreamConfig {
	c.AllowMsgTTL = true
	c.AllowMsgSchedules = true
	c.AllowRollup = true
	return c
}

func (h *Home) checkFeatures() error {
	if c := h.stream.CachedInfo().Config; c.AllowMsgTTL && c.AllowMsgSchedules && c.AllowRollup {
		return nil
	}
	return fmt.Errorf("lccnats: the stream %s lacks schedules or lifetimes, as when a server before 2.12 made it: call lccnats.Provision on nats-server 2.12 or later", h.Name())
}

// checkUnbounded refuses any bound, since a stream with schedules can only make room by dropping its oldest messages.
func (h *Home) checkUnbounded() error {
	if c := h.stream.CachedInfo().Config; c.MaxBytes <= 0 && c.MaxMsgs <= 0 && c.MaxAge <= 0 {
		return nil
	}
	return fmt.Errorf("lccnats: the stream %s has max_bytes, max_msgs or max_age, and so would drop live snapshots: remove the bound", h.Name())
}

// checkStream makes a stream again if it has gone: h, or the shared ones if h is nil.
func (c *Client) checkStream(ctx context.Context, h *Home) error {
	if h == nil {
		return c.EnsureShared(ctx)
	}
	var now *Home
	var err error
	if h.visited {
		now, err = c.Visit(ctx, h.Name())
	} else {
		now, err = c.EnsureHome(ctx, h.agent)
	}
	if err == nil && (now == nil || now.Root != h.Root) {
		return ErrHomeLost
	}
	return err
}
