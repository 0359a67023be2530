package backendtest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
)

var (
	crashNets     = flag.Int("crash.nets", testutil.Size(100, 1000), "contract nets in the crash test")
	crashKills    = flag.Int("crash.kills", testutil.Size(6, 12), "agent processes that the crash test kills")
	crashRestarts = flag.Int("crash.restarts", testutil.Size(1, 3), "times that the crash test kills and restarts a single server")
	crashSeed     = flag.Uint64("crash.seed", 1, "seeds the bids and the order of the kills")
)

var netsInFlight = testutil.Size(32, 256)

// An agentProcess is an agent's child, and each that takes its place.
type agentProcess struct {
	*child
	config childConfig
	// running holds the nets that a manager was given and has not returned from.
	running map[int]bool
}

// A fleet is the agents' processes, and all that they have recorded.
type fleet struct {
	t         *testing.T
	processes []*agentProcess
	records   chan record
	ledger    ledger
}

func startFleet(t *testing.T, address string) *fleet {
	f := &fleet{t: t, records: make(chan record, 1<<16), ledger: newLedger()}
	// The manager and one bidder are each served by two processes.
	for _, id := range append([]lcc.ID{managerID, managerID, bidderIDs[0]}, bidderIDs...) {
		config := childConfig{Config{Address: address, Prefix: defaultPrefix}, agentJob, id, *crashSeed}
		p := &agentProcess{config: config, running: map[int]bool{}}
		f.processes = append(f.processes, p)
		f.start(p)
	}
	return f
}

func (f *fleet) start(p *agentProcess) {
	p.child = startChild(f.t, p.config, f.records)
	for net := range p.running {
		f.assign(p, net)
	}
}

func (f *fleet) assign(p *agentProcess, net int) {
	p.running[net] = true
	_, err := fmt.Fprintln(p.input, net)
	if err != nil {
		f.t.Fatal(err)
	}
}

// collect waits for one record, and reports whether it came.
func (f *fleet) collect() bool {
	select {
	case r := <-f.records:
		f.ledger.add(r)
		if r.Call == "return" {
			for _, p := range f.processes {
				delete(p.running, r.Net)
			}
		}
		return true
	case <-time.After(Patience):
		return false
	}
}

// Crash runs contract nets among six processes, while it kills them and the server, if there is one, with SIGKILL.
// It checks that each net ends as planned on both sides, and that a call which is run again has the same key.
func Crash(t *testing.T, d Driver) {
	address, server := d.Start(t)
	if server == nil {
		CrashAt(t, address, 0, nil)
		return
	}
	CrashAt(t, address, *crashRestarts, func() { server.Restart(t) })
}

// CrashAt is like [Crash], with servers that the caller has started. It calls killServer so many times, at even intervals.
func CrashAt(t *testing.T, address string, times int, killServer func()) {
	nets := *crashNets
	began := time.Now()
	f := startFleet(t, address)
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	victims := random.Perm(len(f.processes))

	// Harm is paced by progress and not by time, so that it always meets work in flight.
	ends := nets * (1 + len(bidderIDs))
	var started, kills, serverKills int
	for f.ledger.count["end"] < ends || f.ledger.count["return"] < nets {
		for ; started < min(nets, f.ledger.count["return"]+netsInFlight); started++ {
			f.assign(f.processes[started%2], started)
		}
		if !f.collect() {
			t.Errorf("nothing has happened for %v", Patience)
			break
		}
		if kills < *crashKills && f.ledger.count["end"] > ends*(kills+1)/(*crashKills+1) {
			victim := f.processes[victims[kills%len(victims)]]
			victim.kill(t)
			f.start(victim)
			kills++
		}
		if serverKills < times && f.ledger.count["end"] > ends*(serverKills+1)/(times+1) {
			killServer()
			serverKills++
		}
	}
	took := time.Since(began)
	for _, p := range f.processes {
		p.kill(t)
	}
	for len(f.records) > 0 {
		f.collect()
	}

	var faults []string
	for net := range nets {
		faults = append(faults, f.ledger.audit(net, planOf(*crashSeed, net))...)
	}
	for _, fault := range faults[:min(len(faults), 20)] {
		t.Error(fault)
	}
	t.Logf("%d nets in %v: %d agents and %d servers killed, %d distinct calls, %d run again, %d faults",
		nets, took.Round(100*time.Millisecond), kills, serverKills, len(f.ledger.calls), f.ledger.reruns, len(faults))
}
