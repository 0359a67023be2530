//go:build unix

package main

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/examples/orders/fake"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc"
)

var (
	orderCount = flag.Int("orders", 55, "how many orders the crash test places")
	seed       = flag.Uint64("seed", 1, "seeds the orders and the faults")
	store      = flag.String("store", "sqlite", "where the crash test stores orders: sqlite, postgres or nats")
)

const ordersInFlight = 55

// A fleet is the example as eight processes. Neither API process runs an agent.
type fleet struct {
	dir      string
	api      *process
	hastyAPI *process
	all      []*process
	operator *lcc.Node
}

// startStore starts the server that -store needs, and returns the example's flags for it.
func startStore(t *testing.T) []string {
	switch *store {
	case "sqlite":
		return nil
	case "postgres":
		return []string{"-postgres", pgtest.Start(t).URL()}
	case "nats":
		return []string{"-nats", natstest.Start(t).URL()}
	}
	t.Fatalf("got -store %q, want sqlite, postgres or nats", *store)
	return nil
}

func startFleet(t *testing.T) *fleet {
	f := &fleet{dir: t.TempDir()}
	shared := append(startStore(t), "-dir", f.dir, "-port", "0")
	start := func(parts string, args ...string) *process {
		name := fmt.Sprint(parts, "#", len(f.all))
		p := startProcess(t, name, slices.Concat(shared, args, []string{"-run", parts})...)
		f.all = append(f.all, p)
		return p
	}
	f.api = start("api")
	f.hastyAPI = start("api", "-approval", "100ms")
	for range 2 {
		start("coordinator")
		start("payment")
	}
	start("inventory")
	start("shipping")

	node, err := openNode(t.Context(), parseFlags(shared))
	check(t, err)
	t.Cleanup(func() { check(t, node.Close()) })
	f.operator = node
	return f
}

func TestCrashesLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	began := time.Now()
	f := startFleet(t)
	plans := makePlans(*seed, *orderCount)
	for _, p := range plans {
		if p.trap != "" {
			check(t, os.WriteFile(p.trap.file(f.dir, p.id, p.method), nil, 0o600))
		}
	}

	f.driveAll(t, plans)
	// No process is restarted from here on, so nothing but the resume can move a parked order.
	for _, p := range plans {
		if p.trap == trapOutage {
			check(t, f.resume(p))
		}
	}

	var endings []ending
	tally := map[status]int{}
	for _, p := range plans {
		s, err := f.api.await(p.id, statusEnded)
		check(t, err)
		shipped := s.Status == "shipped"
		if !slices.Contains(p.want, s.Status) || shipped != (s.Tracking != "") {
			t.Errorf("%s: got %+v, want %v", p.id, s, p.want)
		}
		endings = append(endings, ending{p.order, shipped})
		tally[s.Status]++
	}
	ledger, err := fake.Open(filepath.Join(f.dir, "ledger"))
	check(t, err)
	audit(t, ledger, endings)
	check(t, f.api.awaitPage("/", "None."))
	check(t, f.api.awaitPage("/?parked", "None."))

	unsprung, err := filepath.Glob(filepath.Join(f.dir, "order-*"))
	if err != nil || len(unsprung) > 0 {
		t.Errorf("got the unsprung traps %v and %v, want none", unsprung, err)
	}
	for _, p := range f.all {
		kills, terminations := p.stops()
		t.Logf("%s: %d SIGKILL, %d SIGTERM", p.name, kills, terminations)
	}
	t.Logf("%d orders in %v: %v", len(plans), time.Since(began).Round(100*time.Millisecond), tally)
}

// driveAll drives many orders at once, and ends the test if any has gone wrong.
func (f *fleet) driveAll(t *testing.T, plans []plan) {
	var group sync.WaitGroup
	slots := make(chan struct{}, ordersInFlight)
	for _, p := range plans {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			if err := f.drive(p); err != nil {
				t.Errorf("%s: %v", p.id, err)
			}
		})
	}
	group.Wait()
	if t.Failed() {
		t.FailNow()
	}
}

// drive takes an order to its end, or to where it is parked.
func (f *fleet) drive(p plan) error {
	if err := f.place(p); err != nil {
		return err
	}
	if p.action != "" {
		if err := f.act(p); err != nil {
			return err
		}
	}
	want := statusEnded
	if p.trap == trapOutage {
		want = statusParked
	}
	_, err := f.api.await(p.id, want)
	return err
}

// place posts an order twice. For some it stops the API in between, under the requests of other orders.
func (f *fleet) place(p plan) error {
	api := f.api
	if p.hasty {
		api = f.hastyAPI
	}
	if _, err := api.request("POST", "/orders/"+p.id, p.order, http.StatusAccepted); err != nil {
		return err
	}
	if p.stopAPI != nil {
		if err := api.stop(p.stopAPI); err != nil {
			return err
		}
	}
	_, err := api.request("POST", "/orders/"+p.id, p.order, http.StatusAccepted)
	return err
}

func (f *fleet) act(p plan) error {
	if !p.early {
		if _, err := f.api.await(p.id, statusAwaitingApproval); err != nil {
			return err
		}
	}
	if p.action == abort {
		return f.operator.Cancel(f.api.t.Context(), p.id, cast.Coordinator)
	}
	// A request that had to be repeated may find that its first copy has already moved the order on.
	_, err := f.api.request("POST", "/orders/"+p.id+"/"+string(p.action), nil, http.StatusAccepted, http.StatusConflict)
	return err
}

func (f *fleet) resume(p plan) error {
	if _, err := f.api.await(p.id, statusParked); err != nil {
		return err
	}
	if err := f.api.awaitPage("/?parked", ">"+p.id+"<"); err != nil {
		return err
	}
	if err := os.Remove(trapOutage.file(f.dir, p.id, p.method)); err != nil {
		return err
	}
	_, err := f.api.request("POST", "/orders/"+p.id+"/resume", nil, http.StatusAccepted)
	return err
}
