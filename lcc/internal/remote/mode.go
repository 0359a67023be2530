package remote

import (
	"context"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/inbound"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A mode is all that differs between a volatile endpoint and a durable one.
type mode interface {
	// open is called before the endpoint listens, and close when it has stopped and no turn is left.
	open() error
	close()
	// listen has the network's packets routed to the endpoint's sessions.
	listen() (stop func(), err error)
	// servicesChanged says that a role has begun or ceased to be served.
	servicesChanged()
	// wake is [Node.Wake].
	wake(conversation string) bool
	// flush returns when the store shows the mail that this process holds for a machine, unless that is full or the context ends.
	flush(ctx context.Context, conversation string)
	// publish sends a packet that no snapshot accounts for.
	publish(backend.Packet) error

	// These three are called with the endpoint's lock held.

	// newStorage returns that of a new session, or nil.
	newStorage(conversation string) *storage
	// arrived is shown each packet before it joins a session's inbox, and may deal with it alone.
	arrived(*session, *inbound.Packet) (settled bool)
	// needsGrace reports whether a closing node should wait for a session whose starter has succeeded.
	needsGrace(*session) bool

	// A turn calls the rest, in this order.

	// acquire gives the session a record that this process may work on.
	acquire(*session) error
	// claim comes before the first call of a handler, and makes sure that no other process calls it too.
	claim(*session) error
	// catchUp returns once each packet that was stored by a time has reached its session.
	catchUp(wire.Instant) error
	// commit makes a step final, and publishes what it has sent.
	commit(*session) error
	// ended follows OnEnd, and reports whether the callers may have the result, and what to add to its error.
	ended(*session) (ready bool, lost, err error)
	// rest settles what can be settled. It returns when the session, whose own time is due, should next look.
	rest(s *session, due wire.Instant) (wire.Instant, error)
	// setBack follows a turn that has ended in an error.
	setBack(*session, error)
}
