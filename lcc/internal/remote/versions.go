package remote

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/version"
)

// Each version of a protocol has an endpoint of its own. On a durable node those are members like any others, which pass a machine
// to whoever offers its version. A volatile network has one listener for an agent, so there the node picks the endpoint.

// fingerprintsOf returns those of all earlier versions in a list.
func fingerprintsOf(predecessors []version.Predecessor) (all []string) {
	for _, old := range predecessors {
		all = slices.Concat(all, []string{old.Fingerprint}, fingerprintsOf(old.Follows))
	}
	return all
}

// A listener hands the packets for one agent of a volatile node to the endpoints of its versions.
type listener struct {
	// changing is held while the network is asked to begin or to stop.
	changing sync.Mutex
	stop     func()

	endpoints atomic.Pointer[[]*endpoint]
}

// listen has packets passed to an endpoint until stop is called.
func (v *volatile) listen() (stop func(), err error) {
	e := v.endpoint
	l := e.node.lockListener(backend.Endpoint{Protocol: e.protocol.Name, Agent: e.agent})
	defer l.changing.Unlock()
	l.change(func(all []*endpoint) []*endpoint { return append(all, e) })
	if l.stop == nil {
		l.stop, err = e.node.network.Listen(e.protocol.Name, e.agent, l.receive)
	}
	if err != nil {
		l.remove(e)
		return nil, err
	}
	return func() {
		l.changing.Lock()
		defer l.changing.Unlock()
		l.remove(e)
	}, nil
}

// lockListener returns the listener of an agent, with changing held.
func (n *Node) lockListener(key backend.Endpoint) *listener {
	for {
		found, _ := n.listeners.LoadOrStore(key, new(listener))
		l := found.(*listener)
		l.changing.Lock()
		if current, _ := n.listeners.Load(key); current == l {
			return l
		}
		l.changing.Unlock() // its last endpoint has just left
	}
}

// remove needs changing to be held.
func (l *listener) remove(e *endpoint) {
	if all := *l.endpoints.Load(); len(all) > 1 {
		l.change(func(all []*endpoint) []*endpoint {
			return slices.DeleteFunc(all, func(other *endpoint) bool { return other == e })
		})
		return
	}
	if l.stop != nil {
		l.stop()
	}
	e.node.listeners.Delete(backend.Endpoint{Protocol: e.protocol.Name, Agent: e.agent})
}

func (l *listener) change(f func([]*endpoint) []*endpoint) {
	var all []*endpoint
	if current := l.endpoints.Load(); current != nil {
		all = slices.Clone(*current)
	}
	all = f(all)
	l.endpoints.Store(&all)
}

func (l *listener) receive(d backend.Delivery) {
	all := *l.endpoints.Load()
	if a, ok := all[0].parse(d); ok {
		pick(all, a).route(a)
	}
}

// pick returns the endpoint that has the packet's conversation, or else the one whose version is nearest to the packet's.
func pick(all []*endpoint, a *inbound.Packet) *endpoint {
	if len(all) == 1 {
		return all[0]
	}
	for _, e := range all {
		if e.knows(a) {
			return e
		}
	}
	return slices.MinFunc(all, func(x, y *endpoint) int { return int(x.authorOf(a)) - int(y.authorOf(a)) })
}

func (e *endpoint) knows(a *inbound.Packet) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[string(a.Conversation)] != nil || e.closed.Holds(a.Conversation, a.Began, true)
}

func (e *endpoint) authorOf(a *inbound.Packet) wire.Author {
	return wire.Headers(a.Headers).Version().AuthorFor(e.protocol)
}

// otherVersion returns an error if a durable machine must leave a packet to code of another version. A volatile
// one has nobody to leave it to and no place to keep it, and reads it if it can.
func (r *record) otherVersion(a *inbound.Packet) error {
	e := r.session.endpoint
	if r.volatile || e.authorOf(a) != wire.OtherVersion {
		return nil
	}
	return rules.OtherVersion(e.protocol.Name, wire.Headers(a.Headers).Version().Writer(), e.protocol.Fingerprint)
}

// leaveToOtherVersion returns the error of a turn that cannot join the conversation that a packet opens.
func (e *endpoint) leaveToOtherVersion(a *inbound.Packet, cause error) error {
	unable := &unableError{cause: cause}
	for _, fingerprint := range wire.Headers(a.Headers).Version().Fingerprints() {
		unable.kinds = append(unable.kinds, kindOf(fingerprint, wire.RoleIn(a.Opening, e.agent), joining))
	}
	return unable
}
