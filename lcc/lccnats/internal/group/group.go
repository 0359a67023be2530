// Package group lets the processes that serve one endpoint know of each other. They talk over core NATS:
//
//	ROOT.all.FROM      heartbeats and goodbyes
//	ROOT.to.ID.ask     questions for one member
//	ROOT.to.ID.NUMBER  answers to its own questions
package group

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/value"
)

// peerHeader says what kind of message one member sends another.
const peerHeader = "Lcc-Peer"

const (
	kindBeat    = "beat"
	kindHello   = "hello" // a heartbeat that asks for those of the others
	kindGoodbye = "goodbye"
	kindProbe   = "probe" // a question whose answer is a heartbeat
)

// A Kind keeps the groups of durable and of volatile nodes apart, which have nothing to do with each other.
type Kind string

// These are the kinds of node.
const (
	Durable  Kind = "durable"
	Volatile Kind = "volatile"
)

const (
	beatGap = time.Second
	// lookTimeout ends the search for other members if the server cannot say that there are none.
	lookTimeout = 500 * time.Millisecond
	// probePause is the time between two probes of a member whose silence proves nothing yet.
	probePause = 100 * time.Millisecond
)

// A heartbeat says that a member is live.
type heartbeat struct {
	ID backend.MemberID `json:"id"`
	// Offers are escaped, since JSON would change text that is not UTF-8.
	Offers []string `json:"offers,omitempty"`
}

// A Group is one member's view of the others.
type Group struct {
	link    *link.Link
	agent   value.ID
	id      backend.MemberID
	root    string
	changed func()
	// onQuestion takes the questions other than probes.
	onQuestion func(*nats.Msg)

	leases    *leases
	questions questions
	subs      []*nats.Subscription
	left      chan struct{}

	// mu also keeps heartbeats in order, and before the goodbye.
	mu     sync.Mutex
	offers []string
}

// New returns a member that has yet to join. It calls changed when another has joined, has gone or has
// changed its offer, and when this one has been cut off. It passes onQuestion what others send with [Group.Ask].
func New(l *link.Link, kind Kind, e backend.Endpoint, changed func(), onQuestion func(*nats.Msg)) *Group {
	return &Group{
		link: l, agent: e.Agent, root: l.Names.Peers(e.Agent) + string(kind) + "." + names.Token(e.Protocol) + ".",
		id:      backend.MemberID(fmt.Sprintf("%011x", time.Now().UnixMilli()) + rand.Text()[:12]),
		changed: changed, onQuestion: onQuestion, leases: newLeases(time.Now()), left: make(chan struct{}),
	}
}

// ID returns the name of this member. An older member has a lesser one.
func (g *Group) ID() backend.MemberID { return g.id }

// Left returns a channel that is closed when this member has left.
func (g *Group) Left() <-chan struct{} { return g.left }

func (g *Group) everyone() string                   { return g.root + "all." + string(g.id) }
func (g *Group) inboxOf(id backend.MemberID) string { return g.root + "to." + string(id) + "." }

// Join makes this member known. If look is set, it first learns of another member, if there is one.
func (g *Group) Join(look bool) error {
	reconnected := g.link.NextReconnect()
	inbox := g.inboxOf(g.id)
	err := g.subscribe(inbox, g.onDirect)
	if err == nil && look {
		// This must come before the next subscription, which would count as a responder.
		_, err = g.probe(g.link.Life, g.everyone(), lookTimeout)
	}
	if err == nil {
		err = g.subscribe(g.root+"all.", g.onBroadcast)
	}
	if err == nil {
		g.beat(kindHello)
		err = g.link.RoundTrip(g.link.Life)
	}
	if err == nil {
		err = errors.Join(g.link.Refusal(g.everyone()), g.link.Refusal(inbox+"*"), g.link.Refusal(g.root+"all.*"))
		if err != nil {
			err = fmt.Errorf("lccnats: the user must be allowed to publish and subscribe to %s>, as lccnats.Permissions says: %w", g.link.Names.Peers(g.agent), err)
		}
	}
	if err != nil {
		g.Leave()
		return err
	}
	go g.keepBeating(reconnected)
	return nil
}

// subscribe passes on only what a member can have sent. NATS does not check permissions on reply
// subjects, so any user can have the server send something here. But an answer of the server has
// no peerHeader, and a stored message has either its first subject or the mark of a copy.
func (g *Group) subscribe(route string, handle func(*nats.Msg)) error {
	sub, err := g.link.Conn.Subscribe(route+"*", func(msg *nats.Msg) {
		marked := msg.Header.Get(peerHeader) != "" || isNoResponders(msg)
		if marked && strings.HasPrefix(msg.Subject, route) && !names.IsStoredCopy(msg.Header) {
			handle(msg)
		}
	})
	if err == nil {
		g.subs = append(g.subs, sub)
		err = sub.SetPendingLimits(-1, link.MaxHeldBytes)
	}
	if err != nil {
		return fmt.Errorf("lccnats: subscribe: %w", err)
	}
	return nil
}

func (g *Group) keepBeating(reconnected <-chan struct{}) {
	ticker := time.NewTicker(beatGap)
	defer ticker.Stop()
	for {
		select {
		case <-g.left:
			return
		case <-g.link.Life.Done():
			return
		case <-reconnected:
			reconnected = g.link.NextReconnect()
			g.leases.renewAll(time.Now())
			g.beat(kindHello)
			g.changed()
		case <-ticker.C:
			g.beat(kindBeat)
			if g.link.Conn.Opts.NoEcho && g.link.Conn.IsConnected() {
				g.onOwnBeat()
			}
		}
	}
}

func (g *Group) beat(kind string) { g.sendBeat(g.everyone(), kind) }

func (g *Group) sendBeat(subject, kind string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if link.IsClosed(g.left) {
		return
	}
	if kind == kindGoodbye {
		close(g.left)
	}
	data, err := json.Marshal(heartbeat{g.id, g.offers})
	if err == nil {
		err = g.send(&nats.Msg{Subject: subject, Header: nats.Header{peerHeader: {kind}}, Data: data})
	}
	if err != nil && g.link.Conn.IsConnected() {
		g.link.Warn("send a heartbeat", err)
	}
}

// send buffers nothing during an outage, as it would be out of date when it arrived.
func (g *Group) send(msg *nats.Msg) error {
	if g.link.Conn.IsReconnecting() {
		return nats.ErrConnectionReconnecting
	}
	return g.link.Conn.PublishMsg(msg)
}

func (g *Group) onBroadcast(msg *nats.Msg) {
	from := backend.MemberID(names.LastToken(msg.Subject))
	switch kind := msg.Header.Get(peerHeader); {
	case from == g.id:
		g.onOwnBeat()
	case kind == kindProbe:
		g.answerProbe(msg)
	case kind == kindGoodbye:
		g.drop(from)
	case kind == kindHello:
		g.beat(kindBeat)
		g.onBeat(msg)
	case kind == kindBeat:
		g.onBeat(msg)
	}
}

func (g *Group) onDirect(msg *nats.Msg) {
	switch last := names.LastToken(msg.Subject); {
	case last != askToken:
		g.questions.finish(last, msg)
	case msg.Header.Get(peerHeader) == kindProbe:
		g.answerProbe(msg)
	default:
		g.onQuestion(msg)
	}
}

func (g *Group) answerProbe(msg *nats.Msg) {
	if msg.Reply != "" {
		g.sendBeat(msg.Reply, kindBeat)
	}
}

func (g *Group) onBeat(msg *nats.Msg) {
	var beat heartbeat
	if err := json.Unmarshal(msg.Data, &beat); err != nil {
		g.link.Warn("read a heartbeat", err)
		return
	}
	if g.leases.renew(beat, time.Now()) {
		g.changed()
	}
}

func (g *Group) onOwnBeat() {
	expired, wasCutOff := g.leases.expire(time.Now())
	for _, id := range expired {
		g.questions.abandon(g.inboxOf(id))
	}
	if wasCutOff || len(expired) > 0 {
		g.changed()
	}
}

// drop counts a member as gone.
func (g *Group) drop(id backend.MemberID) {
	wasLive := g.leases.end(id, time.Now())
	g.questions.abandon(g.inboxOf(id))
	if wasLive {
		g.changed()
	}
}

// IsLive reports whether a member holds its lease. It asks one that it has never heard of.
func (g *Group) IsLive(ctx context.Context, id backend.MemberID) (bool, error) {
	if id == g.id {
		return true, nil
	}
	for {
		live, known := g.leases.status(id)
		if known {
			return live, nil
		}
		if link.IsClosed(g.left) {
			return false, errors.New("lccnats: the member has left")
		}
		asked := time.Now()
		answered, err := g.probe(ctx, g.inboxOf(id)+askToken, leaseTime)
		switch {
		case err != nil:
			return false, err
		case answered:
			return true, nil
		case g.link.Conn.IsConnected() && g.leases.trustsSilence(asked, time.Now()):
			g.leases.endIfUnknown(id, time.Now())
		default:
			if err := g.link.Sleep(ctx, probePause); err != nil {
				return false, err
			}
		}
	}
}

// probe reports whether a member answers on a subject, and takes the answer as its heartbeat.
func (g *Group) probe(ctx context.Context, subject string, timeout time.Duration) (answered bool, _ error) {
	answers := make(chan *nats.Msg, 1)
	question := &nats.Msg{Subject: subject, Header: nats.Header{peerHeader: {kindProbe}}}
	g.ask(question, timeout, func(answer *nats.Msg) { answers <- answer })
	select {
	case answer := <-answers:
		if answer == nil || isNoResponders(answer) {
			return false, nil
		}
		g.onBeat(answer)
		return true, nil
	case <-ctx.Done():
	case <-g.link.Life.Done():
	}
	return false, g.link.Ended(ctx)
}

// Offer says which kinds of work this member takes, in place of what it said before.
func (g *Group) Offer(kinds []string) {
	offers := make([]string, len(kinds))
	for i, kind := range kinds {
		offers[i] = names.Escape(kind)
	}
	slices.Sort(offers)
	g.mu.Lock()
	g.offers = offers
	g.mu.Unlock()
	g.beat(kindBeat)
}

// Find returns the oldest other live member that offers a kind, or "".
func (g *Group) Find(kind string) backend.MemberID {
	kind = names.Escape(kind)
	return g.leases.oldest(func(offers []string) bool { return slices.Contains(offers, kind) })
}

// Oldest returns the oldest other live member, or "".
func (g *Group) Oldest() backend.MemberID {
	return g.leases.oldest(func([]string) bool { return true })
}

// Leave says goodbye, so that the others need not wait for the lease to end.
func (g *Group) Leave() {
	for _, sub := range g.subs {
		g.link.Unsubscribe(sub)
	}
	g.beat(kindGoodbye)
	g.questions.abandon("")
}
