// Package stored reaches the machines of a durable node without owning them. It reads the store, and
// sends a machine's own agent the packets that ask its owner to act. So it needs that agent's rights, or an operator's.
package stored

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// An Operator is the [driver.Operator] of a durable node.
type Operator struct {
	Network backend.Network
	Store   backend.Store
	Clock   func() time.Time
	// Closed is closed when the node is.
	Closed <-chan struct{}
	// Flush has the node put in the store the mail that it has been given for a machine that is at work.
	Flush func(ctx context.Context, at backend.Endpoint, conversation string)
}

// mostLoads bounds the loads that one call makes at a time.
const mostLoads = 32

// An address names a machine.
type address struct {
	backend.Endpoint
	conversation string
}

// loadAll returns the machines that exist at some addresses, in their order.
func (o *Operator) loadAll(ctx context.Context, addresses []address) ([]*machineRecord, error) {
	records, errs := make([]*machineRecord, len(addresses)), make([]error, len(addresses))
	var loading sync.WaitGroup
	slots := make(chan struct{}, mostLoads)
	for i, at := range addresses {
		slots <- struct{}{}
		loading.Go(func() {
			records[i], errs[i] = o.load(ctx, at)
			<-slots
		})
	}
	loading.Wait()
	return slices.DeleteFunc(records, func(r *machineRecord) bool { return r == nil }), cmp.Or(errs...)
}

// Find implements [driver.Operator].
func (o *Operator) Find(ctx context.Context, conversation string, agents []value.ID) (found []driver.Found, _ error) {
	if slices.Contains(agents, "") {
		return nil, nil
	}
	if len(agents) == 0 {
		agents = []value.ID{""}
	}
	var addresses []address
	for _, agent := range agents {
		endpoints, err := o.endpoints(ctx, agent)
		if err != nil {
			return nil, err
		}
		for _, endpoint := range endpoints {
			o.Flush(ctx, endpoint, conversation)
			addresses = append(addresses, address{endpoint, conversation})
		}
	}
	records, err := o.loadAll(ctx, addresses)
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		found = append(found, driver.Found{Info: r.describe(), Signal: func(ctx context.Context, signal driver.Signal) error {
			return o.signal(ctx, r, signal)
		}})
	}
	return found, nil
}

// endpoints returns those of an agent or, for "", of all, in a fixed order.
func (o *Operator) endpoints(ctx context.Context, agent value.ID) ([]backend.Endpoint, error) {
	if err := o.usable(ctx); err != nil {
		return nil, err
	}
	endpoints, err := o.Store.Endpoints(ctx, agent)
	slices.SortFunc(endpoints, compareEndpoints)
	return endpoints, err
}

func compareEndpoints(a, b backend.Endpoint) int {
	return cmp.Or(cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.Agent, b.Agent))
}

func (o *Operator) usable(ctx context.Context) error {
	select {
	case <-o.Closed:
		return rules.ErrClosed
	default:
		return rules.ContextError(ctx)
	}
}

// packet returns one from the machine's agent to itself.
func (at address) packet(began wire.Instant, body *wire.Envelope) backend.Packet {
	return backend.Packet{Protocol: at.Protocol, From: at.Agent, To: at.Agent, Data: body.Whole(at.conversation, began)}
}

// A cursor is the place in the store's listings at which a page begins.
type cursor struct {
	backend.Endpoint
	State backend.State
	Store string
}

// listed holds the states that a store lists, in the order of their numbers.
var listed = []backend.State{backend.Waiting, backend.Active, backend.Parked}

// List implements [driver.Operator].
func (o *Operator) List(ctx context.Context, filter driver.Filter) (page driver.Page, _ error) {
	from, err := parseCursor(filter.Cursor)
	if err != nil {
		return page, err
	}
	endpoints, err := o.endpoints(ctx, filter.Agent)
	if err != nil {
		return page, err
	}
	for _, endpoint := range endpoints {
		for _, state := range listed {
			at := cursor{Endpoint: endpoint, State: state}
			order := cmp.Or(compareEndpoints(endpoint, from.Endpoint), cmp.Compare(state, from.State))
			if order < 0 || !filter.Admits(endpoint.Protocol, endpoint.Agent) || filter.Parked && state != backend.Parked {
				continue
			}
			if order == 0 {
				at = from
			}
			if err := o.fill(ctx, &page, at, filter); err != nil || page.Next != "" {
				return page, err
			}
		}
	}
	return page, nil
}

// fill adds the rest of one of the store's listings to a page. If the page fills up first, it sets Next.
func (o *Operator) fill(ctx context.Context, page *driver.Page, at cursor, filter driver.Filter) error {
	for len(page.Machines) < driver.PageSize {
		entries, next, err := o.Store.Open(at.Protocol, at.Agent).List(ctx, at.State, at.Store)
		if err != nil {
			return err
		}
		addresses := make([]address, len(entries))
		for i, entry := range entries {
			addresses[i] = address{at.Endpoint, entry.Conversation}
		}
		records, err := o.loadAll(ctx, addresses)
		for _, r := range records {
			info := r.describe()
			switch {
			case r.state == backend.Ended, at.State == backend.Parked && r.state != backend.Parked: // it has moved since it was listed
			case filter.Ended || !info.Status.Ended():
				page.Add(info)
			}
		}
		if err != nil || next == "" {
			return err
		}
		at.Store = next
	}
	text, err := json.Marshal(at)
	page.Next = base64.RawURLEncoding.EncodeToString(text)
	return err
}

func parseCursor(text string) (at cursor, _ error) {
	if text == "" {
		return at, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(text)
	if cmp.Or(err, json.Unmarshal(data, &at)) != nil {
		return at, fmt.Errorf("the cursor %.40q is %w: use the Next of a page", text, rules.ErrNotFound)
	}
	return at, nil
}
