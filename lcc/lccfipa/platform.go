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
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/internal/gateway"
)

// A Config says where a platform is and whom it talks to.
type Config struct {
	// Address is the URL at which peers reach the platform's handler.
	Address string
	// Peers holds the URL of each agent, by its whole name or by what follows the @ in it. Case does not matter.
	// Nothing is sent to any other URL, and no message is taken from any other agent.
	Peers map[string]string
	// Client makes the requests, and so holds TLS and credentials. It never follows a redirect here.
	Client *http.Client
	// Codec, if it is set, turns the arguments of every message into its content and back.
	// By default a lone term is written and read as SL if that is the language, and all else by [Text].
	Codec Codec
	// Language and Ontology are those of a conversation that has none of its own. See [WithLanguage].
	Language, Ontology string

	// MaxRequest is the most bytes in a request. The default is 1 MiB.
	MaxRequest int64
	// Timeout bounds the reading of one request, and all the attempts to send one. The default is 30 seconds.
	Timeout time.Duration
	// Grace is how long a peer that may never speak again is waited for: after its reply-by
	// was missed, after a message of it was refused, and after its subscription was cancelled. The default is 5 seconds.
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
	peers   peers
	node    *lcc.Node
	gateway *gateway.Gateway

	opening sync.Mutex // held while a message from outside starts a conversation
	threads threads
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
	peers, err := newPeers(config.Peers)
	if err != nil {
		return nil, err
	}
	config.Client, config.Logger = cmp.Or(config.Client, http.DefaultClient), cmp.Or(config.Logger, slog.Default())
	config.MaxRequest, config.Timeout = cmp.Or(config.MaxRequest, 1<<20), cmp.Or(config.Timeout, 30*time.Second)
	config.Grace, config.Linger = cmp.Or(config.Grace, 5*time.Second), cmp.Or(config.Linger, 5*time.Minute)
	p := &Platform{config: config, peers: peers, threads: threads{latest: map[threadKey]*thread{}, byID: map[string]*thread{}}}
	defaults := []lcc.Option{lcc.WithLimits(lcc.Limits{Idle: time.Hour}), lcc.WithLogger(config.Logger)}
	p.gateway = gateway.New(transport{p}, append(defaults, opts...))
	p.node = (*lcc.Node)(p.gateway.Node.Opaque())
	return p, nil
}

// Node returns the node on which to serve and run roles.
func (p *Platform) Node() *lcc.Node { return p.node }

// CanReach reports whether an agent may be put in a cast: it is served on the node, or [Config.Peers] has its address.
func (p *Platform) CanReach(agent lcc.ID) bool {
	return p.peers.address(string(agent)) != "" || len(p.gateway.Node.Services.Of(agent)) > 0
}

// transport keeps the methods that only the node calls off the platform.
type transport struct{ *Platform }

func (p transport) Admit(link *gateway.Link) error {
	if p.peers.address(string(link.Foreign)) == "" {
		return fmt.Errorf("%q is not served here, and Config.Peers has no address for it", string(link.Foreign))
	}
	for _, m := range slices.Concat(link.Sends, link.Accepts) {
		if m.Act == "" {
			return noPerformative(m)
		}
	}
	return nil
}

func noPerformative(m gateway.MessageSpec) error {
	return fmt.Errorf("the message %s has no performative: give it one with act= in a //lcc:message directive", m.Name)
}

func (p transport) Connect(link *gateway.Link) gateway.Foreigner {
	t := p.newThread(link, link.Conversation, link.Token)
	p.threads.add(t)
	return t
}
