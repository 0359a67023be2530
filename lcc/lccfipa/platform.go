// Package lccfipa lets generated agents talk to FIPA agents, such as those of JADE,
// in ACL over FIPA's HTTP transport.
//
// An [lcc.ID] is a FIPA name, such as "ann@shop". A cast may name any agent that
// [Config.Peers] has an address for, and such agents may open conversations with
// the agents that are served on the node. See docs/fipa.md in the repository.
package lccfipa

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
)

// A Config says where a platform is and whom it talks to.
type Config struct {
	// Address is the URL at which peers reach the platform's handler.
	Address string
	// Peers holds the URL of each agent, by its whole name or by what follows the @ in it.
	// Nothing is sent to any other URL, and no message is taken from any other agent.
	Peers map[string]string
	// Client makes the requests, and so holds TLS and credentials. It never follows a redirect here.
	Client *http.Client
	// Codec turns the arguments of a message into its content and back. The default is [Text].
	Codec Codec
	// Language and Ontology are put in every message that has content, if set.
	Language, Ontology string

	// MaxRequest is the most bytes in a request. The default is 1 MiB.
	MaxRequest int64
	// Timeout bounds the reading or the sending of one request. The default is 30 seconds.
	Timeout time.Duration
	// Grace is how long a peer whose reply-by was missed is still waited for. The default is 5 seconds.
	Grace time.Duration
	// Linger is how long an ended conversation is remembered, so that a late message
	// gets the answer that was kept for it and starts nothing. The default is 5 minutes.
	Linger time.Duration
	// Logger is told of refused input and lost answers. The default is [slog.Default].
	Logger *slog.Logger
}

// A Platform is a node, and the [http.Handler] through which FIPA agents reach it.
type Platform struct {
	config  Config
	node    *lcc.Node
	gateway *gateway.Gateway

	opening sync.Mutex // held while a message from outside starts a conversation
	mu      sync.Mutex
	threads map[threadKey]*thread
	byLabel map[string]*thread // by the reply-with of each one's latest message
}

type threadKey struct {
	local, foreign lcc.ID
	conversation   string
}

// New returns a platform whose node has the given options. Since a foreign agent
// sends no notice of its end, the node's idle limit is one hour unless they set it.
func New(config Config, opts ...lcc.Option) (*Platform, error) {
	for _, address := range append(slices.Collect(maps.Values(config.Peers)), config.Address) {
		if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf("lccfipa: the address %q is not an http or https URL", address)
		}
	}
	if min(config.Timeout, config.Grace, config.Linger) < 0 || config.MaxRequest < 0 {
		return nil, errors.New("lccfipa: a limit is negative")
	}
	config.Peers = maps.Clone(config.Peers)
	config.Client, config.Logger = cmp.Or(config.Client, http.DefaultClient), cmp.Or(config.Logger, slog.Default())
	config.MaxRequest, config.Timeout = cmp.Or(config.MaxRequest, 1<<20), cmp.Or(config.Timeout, 30*time.Second)
	config.Grace, config.Linger = cmp.Or(config.Grace, 5*time.Second), cmp.Or(config.Linger, 5*time.Minute)
	if config.Codec == nil {
		config.Codec = Text{}
	}
	p := &Platform{config: config, threads: map[threadKey]*thread{}, byLabel: map[string]*thread{}}
	defaults := []lcc.Option{lcc.WithLimits(lcc.Limits{Idle: time.Hour}), lcc.WithLogger(config.Logger)}
	p.gateway = gateway.New(transport{p}, append(defaults, opts...))
	p.node = (*lcc.Node)(p.gateway.Node.Opaque())
	return p, nil
}

// Node returns the node on which to serve and run roles.
func (p *Platform) Node() *lcc.Node { return p.node }

// address returns the configured URL of an agent, or "".
func (p *Platform) address(agent lcc.ID) string {
	return cmp.Or(p.config.Peers[string(agent)], p.config.Peers[platformOf(agent)])
}

// platformOf returns what follows the @ in a name, or else the name.
func platformOf(agent lcc.ID) string {
	return string(agent[strings.LastIndexByte(string(agent), '@')+1:])
}

// transport keeps the methods that only the node calls off the platform.
type transport struct{ *Platform }

func (g transport) Admit(foreign lcc.ID, messages []gateway.MessageSpec) error {
	if g.address(foreign) == "" {
		return fmt.Errorf("%q is not served here, and Config.Peers has no address for it", string(foreign))
	}
	for _, m := range messages {
		if m.Act == "" {
			return fmt.Errorf("the message %s has no performative: give it one with act= in a //lcc:message directive", m.Name)
		}
	}
	return nil
}

func (g transport) Connect(link *gateway.Link) gateway.Foreigner {
	t := &thread{Platform: g.Platform, link: link, key: threadKey{link.Local, link.Foreign, link.Conversation}, token: link.Token}
	g.remember(t)
	return t
}

func (p *Platform) remember(t *thread) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.threads[t.key] = t
}

func (p *Platform) forget(t *thread) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.threads[t.key] == t {
		delete(p.threads, t.key)
	}
	delete(p.byLabel, t.label)
}
