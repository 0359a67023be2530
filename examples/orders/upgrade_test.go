package main

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o testdata/next testdata/next/orders.lcc
//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o testdata/prepaid testdata/prepaid/orders.lcc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/examples/orders/fake"
	"github.com/lccgen/lccgen/examples/orders/protocol"
	"github.com/lccgen/lccgen/examples/orders/shop"
	"github.com/lccgen/lccgen/examples/orders/testdata/next"
	"github.com/lccgen/lccgen/examples/orders/testdata/prepaid"
	"github.com/lccgen/lccgen/lcc"
)

// A spot is a state of one agent. Its text is the id of the order that is stopped there.
type spot struct {
	agent lcc.ID
	state string
}

func (s spot) String() string { return string(s.agent) + "-" + s.state }

// allSpots lists every state of every role, from the generated code.
func allSpots() []spot {
	return slices.Concat(
		spotsOf(cast.Coordinator, protocol.CoordinatorStateEnded), spotsOf(cast.Inventory, protocol.InventoryStateEnded),
		spotsOf(cast.Payment, protocol.PaymentStateEnded), spotsOf(cast.Shipping, protocol.ShippingStateEnded))
}

func spotsOf[State interface {
	~int
	fmt.Stringer
}](agent lcc.ID, last State) (spots []spot) {
	for state := State(0); state <= last; state++ {
		spots = append(spots, spot{agent, state.String()})
	}
	return spots
}

// A machine is stored when it is submitted, when it waits, after a send, after a slow handler and at its end.
// This one state is reached in none of those ways, and no message can still come that would cut the step short there.
var neverStored = spot{cast.Coordinator, protocol.CoordinatorStateUndoBothReturning.String()}

// storyThrough returns an order that passes a spot.
func storyThrough(at spot) story {
	s := story{name: at.String(), order: orderNamed(at.String()), want: protocol.CoordinatorOutcomeShipped, wantShipped: true}
	switch {
	case at.state == "approval":
		s.order.Cents = largeOrder
		s.send = protocol.SendApprove
	case strings.HasPrefix(at.state, "undo_stock"):
		s.order.Card = fake.DeclinedCard
		s.want, s.wantShipped = protocol.CoordinatorOutcomeDeclined, false
	case strings.Contains(at.state, "both") || at.state == "after_hold":
		s.order.Cents = largeOrder
		s.send = protocol.SendReject
		s.want, s.wantShipped = protocol.CoordinatorOutcomeRejected, false
	}
	return s
}

func orderNamed(id string) shop.Order {
	return shop.Order{Item: "tea", Quantity: 1, Cents: 900, Card: "card of " + id, Address: "address of " + id}
}

// A brake stops each order just as its agent leaves the spot. By then the handlers of that state have had their effects, which are not committed.
type brake struct {
	// stopped counts the orders that have yet to stop.
	stopped sync.WaitGroup
	// closing is closed once the node can commit nothing more.
	closing chan struct{}
	states  sync.Map // the last that was entered, by the id of an order
}

func (b *brake) Observe(e lcc.Event) {
	if e.Kind != lcc.Entered || !strings.HasPrefix(e.Conversation, string(e.Agent)+"-") {
		return
	}
	left, _ := b.states.Swap(e.Conversation, e.State)
	if left == strings.TrimPrefix(e.Conversation, string(e.Agent)+"-") && left != e.State {
		b.stopped.Done()
		<-b.closing
	}
}

// inCall is the order that stops in a handler, whose context tells when the node is closing.
const inCall = "in-a-call"

// intercept makes each call slow, so that the state after it is stored.
func (b *brake) intercept(ctx context.Context, call lcc.Call, next func(context.Context) error) error {
	err := next(ctx)
	if call.Conversation == inCall && call.Method == "ChargeCard" {
		b.stopped.Done()
		<-ctx.Done()
		close(b.closing)
		return ctx.Err()
	}
	time.Sleep(20 * time.Millisecond)
	return err
}

// A business is the data that outlasts the deployments of a test.
type business struct {
	*testing.T
	ctx    context.Context // ends if the test hangs
	dir    string
	ledger *fake.Ledger
	client *lcc.Node
	told   sync.Map // the parcels that customers have been told of
}

func newBusiness(t *testing.T, dir string) *business {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	b := &business{T: t, ctx: ctx, dir: dir}
	var err error
	b.ledger, err = fake.Open(filepath.Join(b.dir, "ledger"))
	check(t, err)
	b.client = b.newNode()
	return b
}

func (b *business) newNode(opts ...lcc.Option) *lcc.Node {
	node, err := openNode(b.ctx, config{dir: b.dir}, append(opts, lcc.WithLogger(slog.New(slog.DiscardHandler)))...)
	check(b, err)
	b.Cleanup(func() { node.Close() })
	return node
}

func (b *business) place(s story) {
	_, err := protocol.SubmitCoordinator(b.ctx, b.client, cast.Coordinator, cast, s.order, time.Hour, lcc.WithConversation(s.name))
	check(b, err)
	if s.send != nil {
		check(b, s.send(b.ctx, b.client, s.name, cast.Coordinator))
	}
}

func (b *business) until(id string, agent lcc.ID, holds func(lcc.MachineInfo) bool) {
	b.Helper()
	for ; ; time.Sleep(10 * time.Millisecond) {
		machines, err := b.client.Inspect(b.ctx, id, agent)
		if err == nil && holds(machines[0]) {
			return
		}
		if err != nil && !errors.Is(err, lcc.ErrNotFound) {
			b.Fatalf("waiting for %s in %s: %v", agent, id, err)
		}
	}
}

func hasEnded(m lcc.MachineInfo) bool { return m.Status.Ended() }

// wantEndings waits until nothing is left to do for the orders, and audits them.
func (b *business) wantEndings(stories []story) {
	b.Helper()
	var endings []ending
	for _, s := range stories {
		b.until(s.name, cast.Coordinator, hasEnded)
		result, err := next.AwaitCoordinator(b.ctx, b.client, s.name, cast.Coordinator)
		parcel, _ := result.Parcel()
		if err != nil || string(result.Outcome) != string(s.want) || (parcel != "") != s.wantShipped {
			b.Errorf("%s: got %+v and %v, want %s", s.name, result, err, s.want)
		}
		b.until(s.name, cast.Inventory, hasEnded)
		b.until(s.name, cast.Payment, hasEnded)
		endings = append(endings, ending{s.order, s.wantShipped})
	}
	audit(b, b.ledger, endings)
}

// The goals of the example's handlers fit the other versions too. Only the hooks differ.
type (
	coordinatorGoals interface {
		NeedsApproval(context.Context, shop.Order) (bool, error)
	}
	inventoryGoals interface {
		ReserveStock(context.Context, shop.Order) (string, bool, error)
		ReleaseStock(context.Context, string) error
	}
	paymentGoals interface {
		ChargeCard(context.Context, shop.Order) (string, bool, error)
		RefundCard(context.Context, string) error
	}
	shippingGoals interface {
		BookParcel(context.Context, shop.Order) (string, bool, error)
	}
)

type nextCoordinator struct {
	next.CoordinatorHooks
	coordinatorGoals
	told *sync.Map
}

func (c nextCoordinator) TellCustomer(ctx context.Context, parcel string) error {
	c.told.Store(lcc.Info(ctx).Conversation, parcel)
	return nil
}

func (b *business) serveNext(node *lcc.Node) *lcc.Node {
	_, badCoordinator := next.HostCoordinator(b.ctx, node, cast.Coordinator, nextCoordinator{coordinatorGoals: coordinator{}, told: &b.told})
	_, badInventory := next.ServeInventory(b.ctx, node, cast.Inventory, struct {
		next.InventoryHooks
		inventoryGoals
	}{inventoryGoals: inventory{warehouse: b.ledger}})
	_, badPayment := next.ServePayment(b.ctx, node, cast.Payment, struct {
		next.PaymentHooks
		paymentGoals
	}{paymentGoals: payment{processor: b.ledger}})
	_, badShipping := next.ServeShipping(b.ctx, node, cast.Shipping, struct {
		next.ShippingHooks
		shippingGoals
	}{shippingGoals: shipping{carrier: b.ledger}})
	check(b, errors.Join(badCoordinator, badInventory, badPayment, badShipping))
	return node
}

func (b *business) servePrepaid(node *lcc.Node) *lcc.Node {
	_, badCoordinator := prepaid.HostCoordinator(b.ctx, node, cast.Coordinator, prepaid.CoordinatorHooks{})
	_, badCashier := prepaid.ServeCashier(b.ctx, node, cast.Payment, struct {
		prepaid.CashierHooks
		paymentGoals
	}{paymentGoals: payment{processor: b.ledger}})
	check(b, errors.Join(badCoordinator, badCashier))
	return node
}

func (b *business) serveFirst(node *lcc.Node, agents ...lcc.ID) *lcc.Node {
	for _, id := range agents {
		check(b, serveAgent(b.ctx, node, id, b.ledger))
	}
	return node
}

var allAgents = []lcc.ID{cast.Coordinator, cast.Inventory, cast.Payment, cast.Shipping}

// stopEverywhere leaves an order of the example's version in each spot, and no process.
func (b *business) stopEverywhere() []story {
	brake := &brake{closing: make(chan struct{})}
	stories := []story{{name: inCall, order: orderNamed(inCall), want: protocol.CoordinatorOutcomeShipped, wantShipped: true}}
	brake.stopped.Add(1)
	spots := slices.DeleteFunc(allSpots(), func(at spot) bool { return at == neverStored })
	for _, at := range spots {
		stories = append(stories, storyThrough(at))
		if at.state != "ended" {
			brake.stopped.Add(1)
		}
	}
	for _, s := range stories {
		b.place(s)
	}
	node := b.serveFirst(b.newNode(lcc.WithObserver(brake), lcc.WithInterceptor(lcc.InterceptorFunc(brake.intercept))), allAgents...)
	brake.stopped.Wait()
	for _, agent := range allAgents {
		b.until(spot{agent, "ended"}.String(), agent, hasEnded)
	}
	check(b, node.Close())
	return stories
}

// storedState returns "start" for a served agent that has only its first message, since it is not stored before its first step.
func (b *business) storedState(at spot) string {
	machines, err := b.client.Inspect(b.ctx, at.String(), at.agent)
	switch {
	case errors.Is(err, lcc.ErrNotFound):
		return "start"
	case err != nil:
		b.Fatal(err)
	case machines[0].Variables == nil:
		return "start"
	}
	return strings.Trim(string(machines[0].Variables["@state"]), `"`)
}

// TestDeployments gives each its own copy of a shop that has an order stopped in every state.
func TestDeployments(t *testing.T) {
	t.Parallel()
	original := newBusiness(t, t.TempDir())
	stories := original.stopEverywhere()
	for _, at := range allSpots() {
		if got := original.storedState(at); got != at.state && at != neverStored {
			t.Errorf("the order %s is stored in %s", at, got)
		}
	}
	check(t, original.client.Close())
	for name, deploy := range map[string]func(*business, []story){
		"in place": upgradeInPlace, "side by side": serveSideBySide, "rolled back": rollBack,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			check(t, os.CopyFS(dir, os.DirFS(original.dir)))
			deploy(newBusiness(t, dir), stories)
		})
	}
}

func upgradeInPlace(b *business, stories []story) {
	waived := story{name: "waived", order: orderNamed("waived"), send: next.SendWaive, want: protocol.CoordinatorOutcomeShipped, wantShipped: true}
	waived.order.Cents = largeOrder
	b.place(waived)

	b.serveNext(b.newNode())
	b.wantEndings(append(stories, waived))
	for id, want := range map[string]bool{"coordinator-start": true, "coordinator-dispatch_after_dispatched": true, "coordinator-ended": false} {
		if _, told := b.told.Load(id); told != want {
			b.Errorf("%s: the added step was taken: %t, want %t", id, told, want)
		}
	}
}

func (b *business) placePrepaid(id string) {
	_, err := prepaid.SubmitCoordinator(b.ctx, b.client, cast.Coordinator, prepaid.Cast{Cashier: cast.Payment}, orderNamed(id), lcc.WithConversation(id))
	check(b, err)
}

func (b *business) wantPrepaid(id string) {
	b.Helper()
	b.until(id, cast.Coordinator, hasEnded)
	result, err := prepaid.AwaitCoordinator(b.ctx, b.client, id, cast.Coordinator)
	check(b, err)
	entries, err := b.ledger.Entries()
	check(b, err)
	entries = slices.DeleteFunc(entries, func(e fake.Entry) bool { return e.Subject != orderNamed(id).Card })
	if result.Outcome != prepaid.CoordinatorOutcomePaid || len(entries) != 1 {
		b.Errorf("%s: got %+v and the entries %+v, want it paid by one charge", id, result, entries)
	}
}

func serveSideBySide(b *business, stories []story) {
	b.placePrepaid("before")
	b.serveNext(b.servePrepaid(b.newNode()))
	b.placePrepaid("after")
	b.wantEndings(stories)
	b.wantPrepaid("before")
	b.wantPrepaid("after")
}

func rollBack(b *business, stories []story) {
	bad := b.servePrepaid(b.newNode())
	// These are the two agents that the bad version has, and each is given the mail that the first had not acknowledged.
	for _, at := range allSpots() {
		if (at.agent == cast.Coordinator || at.agent == cast.Payment) && at.state != "ended" && at != neverStored {
			b.until(at.String(), at.agent, isParked)
		}
	}
	b.placePrepaid("meanwhile")
	b.wantPrepaid("meanwhile")
	check(b, bad.Close())

	b.serveFirst(b.newNode(), allAgents...)
	b.wantEndings(stories)
}
