// This file is compiled beside the fake network of package lcc's tests, and a list of the edits to try.

package lcc_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"

	"scratch/player"
)

// An edit is two versions of a protocol. The first agent begins each conversation.
type edit struct {
	name     string
	agents   []string
	order    []string // the roles that are deployed first
	old, new map[string]player.Maker
}

// A tally is what came of the conversations of one edit.
type tally struct {
	Runs, Takeovers int
	Faults          []string
}

const runsPerMix = 4

func TestRollouts(t *testing.T) {
	tallies := map[string]*tally{}
	for _, e := range edits {
		tallies[e.name] = new(tally)
		for mix := range 1 << len(e.agents) {
			for run := range runsPerMix {
				random := rand.New(rand.NewPCG(uint64(mix), uint64(run)))
				if upgraded, inOrder := e.deployment(mix, random); inOrder {
					onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) { e.roll(t, r, upgraded, random, tallies[e.name]) })
				}
			}
		}
	}
	text, _ := json.Marshal(tallies)
	if err := os.WriteFile("tallies.json", text, 0o666); err != nil {
		t.Fatal(err)
	}
}

func roleOf(agent string) string { return strings.TrimRight(agent, "0123456789") }

// deployment returns the agents of a set in the order in which they are upgraded, and whether the edit's order allows that set.
func (e edit) deployment(mix int, random *rand.Rand) (upgraded []string, inOrder bool) {
	stage := func(agent string) int {
		return slices.Index(append(slices.Clip(e.order), roleOf(agent)), roleOf(agent))
	}
	firstLeft := len(e.order)
	for i, agent := range e.agents {
		if mix&(1<<i) != 0 {
			upgraded = append(upgraded, agent)
		} else {
			firstLeft = min(firstLeft, stage(agent))
		}
	}
	random.Shuffle(len(upgraded), func(i, j int) { upgraded[i], upgraded[j] = upgraded[j], upgraded[i] })
	slices.SortStableFunc(upgraded, func(a, b string) int { return stage(a) - stage(b) })
	return upgraded, !slices.ContainsFunc(upgraded, func(agent string) bool { return stage(agent) > firstLeft })
}

// roll holds one conversation, in which each agent has a process, and replaces some of those after a random number of commits.
func (e edit) roll(t *testing.T, r *fakeNetwork, upgraded []string, random *rand.Rand, result *tally) {
	ctx, cast := t.Context(), map[string][]lcc.ID{}
	agents, processes, makers := map[string]*player.Agent{}, map[string]*process{}, map[string]player.Maker{}
	var faults []error
	start := func(name string, version map[string]player.Maker) {
		processes[name], makers[name] = r.start(), version[roleOf(name)]
		faults = append(faults, makers[name].Serve(ctx, processes[name].Node, agents[name]))
	}
	for _, name := range e.agents {
		cast[roleOf(name)] = append(cast[roleOf(name)], lcc.ID(name))
		agents[name] = player.NewAgent(name, cast, random.Uint64())
		start(name, e.old)
	}
	commits, stored := 0, map[snapshotKey]string{}
	r.locked(func() {
		r.latency = func() time.Duration { return time.Millisecond }
		r.onCommit = func(key snapshotKey, s snapshot) {
			var head struct{ Fingerprint string }
			if json.Unmarshal(s.data, &head) == nil {
				commits++
				if stored[key] != "" && stored[key] != head.Fingerprint {
					result.Takeovers++
				}
				stored[key] = head.Fingerprint
			}
		}
	})
	starter, submitted := e.agents[0], false
	submit := func() {
		if !submitted {
			submitted = true
			faults = append(faults, makers[starter].Submit(ctx, processes[starter].Node, agents[starter], lcc.WithConversation("c")))
		}
	}
	for _, name := range upgraded {
		if wait := random.IntN(8); wait > 0 {
			submit()
			r.awaitCommits(&commits, wait)
		}
		if random.IntN(2) == 0 {
			processes[name].crash()
		} else {
			processes[name].Node.Close()
		}
		start(name, e.new)
	}
	submit()
	faults = append(faults, r.finish(ctx, processes[starter].Node)...)
	// The old code cannot read a result that the new has stored, so the new code asks.
	short, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	faults = append(faults, e.new[roleOf(starter)].Await(short, processes[starter].Node, agents[starter], "c"))
	for _, a := range agents {
		faults = append(faults, a.Failures()...)
	}
	r.locked(func() { faults = slices.Concat(faults, r.setAside, r.rejected) })
	result.Runs++
	if err := errors.Join(faults...); err != nil {
		result.Faults = append(result.Faults, fmt.Sprintf("with %v upgraded: %v", upgraded, err))
	}
}

// awaitCommits returns after n more commits, or when the conversation has come to rest.
func (r *fakeNetwork) awaitCommits(commits *int, n int) {
	var goal, now int
	r.locked(func() { goal = *commits + n })
	for end := time.Now().Add(200 * time.Millisecond); now < goal && time.Now().Before(end); {
		r.pass(time.Millisecond)
		r.locked(func() { now = *commits })
	}
}

// finish wakes the conversation, since a goal may have been false, until no machine of it is left.
func (r *fakeNetwork) finish(ctx context.Context, node *lcc.Node) (faults []error) {
	for range 100 {
		r.pass(10 * time.Second)
		page, err := node.List(ctx, lcc.Filter{})
		faults = []error{err}
		for _, m := range page.Machines {
			faults = append(faults, fmt.Errorf("%s is left %s in %v %s", m.Agent, m.Status, m.Places, m.Error))
			if m.Asking {
				node.Wake("c", m.Agent)
			}
		}
		if len(page.Machines) == 0 {
			break
		}
	}
	return faults
}
