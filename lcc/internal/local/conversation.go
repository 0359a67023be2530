package local

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A conversation runs the machines of one cast. When it is over its memory goes back to a
// pool, machines and all, since the next conversation mostly has the same cast.
//
// Only the goroutine that its mode lets take turns may use it.
type conversation struct {
	node     *Node
	protocol *machine.Protocol
	pool     *sync.Pool
	mode     mode
	// users counts who still needs the memory: those who take turns as one, and a Run that has yet to read its result.
	users atomic.Int32

	cast   *machine.Cast
	agents []*agent
	shared machine.Shared
	timers timerHeap
	ready  machine.ReadyQueue

	scope      *scope
	config     *driver.Config
	starterErr error          // set when the starter is closed
	busy       int            // steps that are being taken, and links of a simulation
	endsDue    int            // agents that are in the queue for their OnEnd
	open       int            // agents that have not been closed, tasks that have not returned, and links of a simulation
	intercepts bool           // the handler calls of all its agents
	cancelled  bool           // the end of the starter's context has been acted on
	moved      bool           // a turn has ended since the sweeper last looked
	turnsSeen  uint           // by the sweeper
	life       rules.Lifetime // as the sweeper has seen it
	rested     time.Time      // when its last worker left, if it had an id by then

	// host is set if the conversation was submitted. Its starter is then built in its first turn, as a served agent is.
	host         *driver.Service
	buildStarter machine.Factory
}

// An agent is a machine with its place in the conversation.
type agent struct {
	conversation *conversation
	number       int
	role         machine.Role
	service      *driver.Service // nil for the starter
	machine      machine.Machine
	ctx          *machine.Context
	logic        machine.Logic // nil until it is built

	status status
	stop   error // why it has been asked to stop
	built  bool  // or is being built
	failed bool  // as its peers are told; a crash in OnEnd does not count
	logged error // the last failure that was logged

	calls *driver.Calls   // nil unless its handler's calls are intercepted
	keys  map[string]bool // of the outside messages that it has been sent

	timer    timer
	pressure pressure
}

type status uint8

const (
	live   status = iota
	held          // until a receiver has caught up, or a proxy has passed on its last message
	ending        // queued for its OnEnd, or in it
	closed
)

// hasServicesOf reports whether the last conversation in this memory had the same cast, and its services still hold.
func (c *conversation) hasServicesOf(cast *machine.Cast) bool {
	same := c.cast == cast || c.cast != nil && c.cast.Starter == cast.Starter &&
		slices.Equal(c.cast.RoleOf, cast.RoleOf) && sameServed(c.cast, cast)
	if !same {
		return false
	}
	for _, a := range c.agents {
		if a.service != nil && !a.service.Serving() {
			return false
		}
	}
	return true
}

func sameServed(a, b *machine.Cast) bool {
	return slices.Equal(a.IDs[:a.Starter], b.IDs[:a.Starter]) && slices.Equal(a.IDs[a.Starter+1:], b.IDs[a.Starter+1:])
}

// setCast makes an agent for each member of a cast, and keeps those that have the right role.
func (c *conversation) setCast(cast *machine.Cast, services []*driver.Service) {
	for _, a := range c.agents {
		a.service = nil // or one that the new cast leaves out would keep its handler alive
	}
	c.agents = slices.Grow(c.agents[:0], len(cast.IDs))[:len(cast.IDs)]
	for i, role := range cast.RoleOf {
		if c.agents[i] == nil || c.agents[i].role != role {
			a := &agent{conversation: c, number: i, role: role}
			host := c.mode.host(a)
			host.Factory = a.build
			a.machine = machine.New(cast.Spec(i), host)
			c.agents[i] = a
		}
		c.agents[i].service = services[i]
	}
}

// build is the factory of a machine that is built in its first turn.
func (a *agent) build(core *machine.Core) (logic machine.Logic, err error) {
	service, factory := a.conversation.host, a.conversation.buildStarter
	if a.service != nil {
		service, factory = a.service, a.service.Build
	}
	a.built = true
	if a.conversation.intercepts || service.Config.Intercepts() {
		a.intercept(service)
	}
	a.logic, err = factory(core)
	return a.logic, err
}

// intercept applies the options that concern handler calls. The service may be nil.
func (a *agent) intercept(service *driver.Service) {
	a.calls = driver.NewCalls(a.conversation.config, service, rules.Retry{})
	a.machine.UseCaller(a.conversation.mode.caller(a))
}

// begin prepares the machines, and queues those that can move before any message.
func (c *conversation) begin(r driver.Request, h *handle) {
	s := &scope{conversation: c, handle: h, contexts: make([]machine.Context, len(c.agents))}
	s.Scope = machine.Scope{Parent: r.Ctx, Cast: r.Cast, Names: s, Headers: r.Config.Headers}
	c.scope = s
	c.cast = r.Cast
	c.config = r.Config
	c.cancelled = false
	c.intercepts = r.Config.Intercepts()
	c.open = len(c.agents)
	c.mode.begin()
	c.ready.Reset(len(c.agents))
	c.shared.Begin(r.Cast, &r.Config.Limits, r.Config.Observers, c.mode)
	for i, a := range c.agents {
		a.ctx = &s.contexts[i]
		a.status = live
		a.built = a.service == nil
		a.ctx.Init(&s.Scope, i)
		a.machine.Begin(&c.shared, a.ctx)
	}

	starter := c.agents[r.Cast.Starter]
	c.buildStarter = r.Build
	if r.Host != nil {
		c.host = r.Host
		c.buildStarter = r.Factory()
		starter.built = false
	} else {
		if c.intercepts {
			starter.intercept(nil)
		}
		starter.logic = starter.machine.Build(r.Build)
	}
	if h == nil {
		c.users.Store(2)
	} else {
		c.users.Store(1)
		h.scope = s
	}
	starter.machine.Wake()
	if r.Ctx.Err() != nil {
		return
	}
	for _, a := range c.agents {
		if a != starter && (c.protocol.Roles[a.role].Eager || a.service.Proxy) {
			a.machine.Wake()
		}
	}
}

// Result implements [driver.Outcome].
func (c *conversation) Result() (machine.Logic, error) {
	return c.agents[c.cast.Starter].logic, c.starterErr
}

// Release gives up one use of the memory. The last user returns it to the pool.
func (c *conversation) Release() {
	if c.users.Add(-1) > 0 {
		return
	}
	for _, a := range c.agents {
		a.machine.Release(a.service == nil && c.scope.handle != nil)
		a.ctx = nil
		a.logic = nil
		a.stop = nil
		a.logged = nil
		if a.calls != nil || a.keys != nil {
			a.calls = nil
			a.keys = nil
		}
	}
	c.scope = nil
	c.config = nil
	c.rested = time.Time{}
	c.host = nil
	c.buildStarter = nil
	c.starterErr = nil
	c.pool.Put(c)
}
