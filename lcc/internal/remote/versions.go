package remote

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/version"
)

// Each version of a protocol has an endpoint of its own. On a durable node those are members like any others, which pass a machine
// to whoever offers its version. A volatile network has one listener for an agent, so there the node picks the endpoint.

// kindsOf returns what the endpoint offers by doing a job in its own version, and in all that this follows.
func (e *endpoint) kindsOf(role string, job offer) (kinds []string) {
	for _, fingerprint := range append(fingerprintsOf(e.protocol.Follows), e.protocol.Fingerprint) {
		kinds = append(kinds, kindOf(fingerprint, role, job))
	}
	return kinds
}

// fingerprintsOf returns those of all earlier versions in a list.
func fingerprintsOf(predecessors []version.Predecessor) (all []string) {
	for _, old := range predecessors {
		all = slices.Concat(all, []string{old.Fingerprint}, fingerprintsOf(old.Follows))
	}
	return all
}

// awaitEarlierVersions lets the endpoints of one protocol and agent open one at a time,
// because a backend takes a call of Listen to be for the member that has joined last.
func (e *endpoint) awaitEarlierVersions() {
	all := e.node.endpointsOf(e.agent)
	for _, earlier := range all[:max(slices.Index(all, e), 0)] {
		if earlier.protocol.Name == e.protocol.Name {
			<-earlier.opened
		}
	}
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
	return slices.MinFunc(all, func(x, y *endpoint) int { return x.distance(a) - y.distance(a) })
}

// distance is least for the endpoint that can best join the conversation of a packet. One that has only callers cannot.
func (e *endpoint) distance(a *inbound.Packet) int {
	for role := range e.services {
		if e.joins(machine.Role(role)) {
			return int(e.authorOf(a))
		}
	}
	return math.MaxInt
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
func (r *record) otherVersion(a *inbound.Packet, author wire.Author) error {
	if r.volatile || r.unversioned || author != wire.OtherVersion {
		return nil
	}
	return r.session.endpoint.wrongVersion(wire.Headers(a.Headers).Version().Writer())
}

func (e *endpoint) wrongVersion(fingerprint string) error {
	return rules.OtherVersion(e.protocol.Name, fingerprint, e.protocol.Fingerprint)
}

// leaveToOtherVersion is for a packet that would begin a durable machine, and that has a refusal if its opening cannot
// be read. It keeps the packet if another version may do better, and returns an error if it knows which versions those are.
func (s *session) leaveToOtherVersion(a *inbound.Packet) error {
	e, v := s.endpoint, wire.Headers(a.Headers).Version()
	author := e.authorOf(a)
	switch {
	case author == wire.OtherVersion || author == wire.LinkedVersion && a.Refusal != nil:
		// These kinds must not include one that this endpoint offers, or replicas would pass the packet round for ever.
		unable, role := &unableError{cause: e.wrongVersion(v.Writer())}, wire.RoleIn(a.Opening, e.agent)
		if author == wire.LinkedVersion {
			unable.kinds = []string{kindOf(v.Writer(), role, joiningItself)}
			return unable
		}
		unable.kinds = []string{kindOf(v.Writer(), role, joining)}
		for _, followed := range v.Followed() {
			unable.kinds = append(unable.kinds, kindOf(followed, role, joiningItself))
		}
		return unable
	case a.Refusal != nil && v.Writer() != e.protocol.Fingerprint && wire.RoleIn(a.Opening, e.agent) != "" && wire.RoleIn(a.Opening, a.From) != "":
		s.record.holdUnreadable(a)
	}
	return nil
}
