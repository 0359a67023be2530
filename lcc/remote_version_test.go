package lcc_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/versions"
	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

func TestVersionsInVirtualTime(t *testing.T) {
	backendtest.RunVersions(t, func(t *testing.T, test func(*testing.T, backendtest.Driver)) {
		onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
			r.latency = r.briefly
			test(t, backendtest.Driver{
				Start: func(testing.TB) (string, backendtest.Server) { return "", nil },
				Open: func(context.Context, backendtest.Config) (backend.Network, backend.Store, error) {
					w := wiring{r.start()}
					return w, w, nil
				},
				NewNode: func(_ context.Context, _ backendtest.Config, opts ...lcc.Option) (*lcc.Node, error) {
					return r.start(opts...).Node, nil
				},
			})
		})
	})
}

// briefly is a latency that gives each message its own time of storing, and with that its place in the order.
func (r *fakeNetwork) briefly() time.Duration {
	return time.Microsecond + time.Duration(r.random.Int64N(int64(time.Millisecond)))
}

func withOwner(t *testing.T, test func(*fakeNetwork, versions.Owner)) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		r.latency = r.briefly
		test(r, versions.Owner{TB: t, Node: r.start().Node, Log: new(versions.Log)})
	})
}

func wantRecords(o versions.Owner, when string, want ...string) {
	o.Helper()
	if got, _ := o.Log.Of("c", versions.Builder); !slices.Equal(got, want) {
		o.Errorf("%s: got %q, want %q", when, got, want)
	}
}

// rewriteVersions gives the packets that are published from now on another version, or none for "".
func (r *fakeNetwork) rewriteVersions(rewrite func(string) string) {
	r.locked(func() {
		r.headers = func(p lcc.Packet) map[string]string {
			headers := map[string]string{}
			maps.Copy(headers, p.Headers)
			delete(headers, backend.VersionHeader)
			if version := rewrite(p.Headers[backend.VersionHeader]); version != "" {
				headers[backend.VersionHeader] = version
			}
			return headers
		}
	})
}

func noVersion(string) string           { return "" }
func sameVersion(version string) string { return version }

// unrelatedVersion makes the writer look like a version that has the same roles and messages, and that nobody follows.
func unrelatedVersion(version string) string { return strings.Repeat("f", len(version)) }

// leaveAt stores a builder at a stop, with all its output published, and no process.
func leaveAt(r *fakeNetwork, o versions.Owner, v *versions.Version, stop int, agents ...lcc.ID) {
	o.Helper()
	old := o.Serve(r.start().Node, v, agents...)
	o.Advance(v, map[string]int{"c": stop})
	r.pass(time.Second)
	o.Check(old.Close())
}

func TestAChangedTimeoutCountsFromWhenTheWaitBegan(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		leaveAt(r, o, versions.V1, versions.InPar)
		r.pass(50 * time.Hour)
		o.Serve(r.start().Node, versions.V2)
		r.pass(46*time.Hour - time.Minute)
		wantRecords(o, "before 96 hours", "roof 1", "roof 2", "raised")
		r.pass(2 * time.Minute)
		wantRecords(o, "after 96 hours", "roof 1", "roof 2", "raised", "unsigned")
	})
}

func TestMailIsInTimeForALongerTimeoutThatNoProcessHasSeen(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		leaveAt(r, o, versions.V2, versions.InLoop)
		r.pass(15 * time.Hour)
		o.Send(versions.V3, "c", versions.V3.Script[versions.InLoop:]...)
		o.Serve(r.start().Node, versions.V3)
		o.WantEnd(versions.V3, "c", versions.V3.Records...)
	})
}

func TestANewTimeoutCountsFromTheTakeoverAlone(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		leaveAt(r, o, versions.V1, versions.InFirstCall)
		r.pass(20 * time.Hour)
		first := o.Serve(r.start().Node, versions.V2)
		r.pass(6 * time.Hour)
		o.Check(first.Close())
		o.Serve(r.start().Node, versions.V3)
		r.pass(14*time.Hour - time.Minute)
		wantRecords(o, "before 20 hours", "roof 1", "roof 2")
		r.pass(2 * time.Minute)
		wantRecords(o, "after 20 hours", "roof 1", "roof 2", "overdue")
	})
}

// A journal keeps mail as it was first written, also when the spec has long ceased to follow that version.
func TestStoredMailIsReadWhateverItsArgumentsAreCalled(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		old := o.Serve(r.start().Node, versions.V1)
		o.Submit(versions.V1, "c")
		notes := slices.Repeat([]string{"note"}, 40)
		o.Send(versions.V1, "c", notes...)
		r.pass(time.Minute)
		o.Check(old.Close())
		r.locked(func() {
			journal := r.snapshots[snapshotKey{"build", versions.Builder, "c"}].journal
			if !bytes.Contains(slices.Concat(journal...), []byte(`"Text"`)) {
				o.Errorf("the journal has no note: %q", journal)
			}
			for i := range journal {
				journal[i] = bytes.ReplaceAll(journal[i], []byte(`"Text"`), []byte(`"Forgotten"`))
			}
		})
		o.Serve(r.start().Node, versions.V1)
		o.Send(versions.V1, "c", versions.V1.Script...)
		o.WantEnd(versions.V1, "c", slices.Concat(versions.V1.Records, notes)...)
	})
}

// A slowToJoin leaves time between a call of Join and the call of Listen that belongs to it.
type slowToJoin struct{ wiring }

func (s slowToJoin) Join(protocol string, agent lcc.ID, changed func()) (backend.Member, error) {
	defer time.Sleep(time.Millisecond)
	return s.wiring.Join(protocol, agent, changed)
}

// The fake network fails the test if both calls of Listen come after both calls of Join.
func TestVersionsThatAreServedAtOnceListenForTheirOwnMembers(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		w := wiring{r.start()}
		node := lcc.NewRemote(w, slowToJoin{w})
		defer node.Close()
		var group sync.WaitGroup
		group.Go(func() { o.Serve(node, versions.V1) })
		group.Go(func() { o.Serve(node, versions.Other) })
		group.Wait()
		o.Submit(versions.Other, "c")
		o.Finish(versions.Other, "c", 0)
	})
}

func TestAVolatileNodePicksTheVersion(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		o := versions.Owner{TB: t, Node: r.start().Node, Log: new(versions.Log)}
		run := func(id string, v *versions.Version, wantSupplier string) {
			var group sync.WaitGroup
			group.Go(func() {
				if receipt, err := v.Run(t.Context(), o.Node, o.Log, lcc.WithConversation(id)); err != nil || receipt != versions.Receipt {
					t.Errorf("%s: got %q and %v", id, receipt, err)
				}
			})
			r.pass(time.Second)
			o.Send(v, id, v.Script...)
			group.Wait()
			o.WantRunBy(id, versions.Supplier, wantSupplier)
		}
		shared := r.start().Node
		first, err := versions.Other.ServeSupplier(t.Context(), shared, o.Log)
		o.Check(err)
		o.Serve(shared, versions.V2, versions.Supplier)
		run("linked", versions.V1, "v2")
		run("unrelated", versions.Other, "other")
		last, err := versions.V1.ServeSupplier(t.Context(), shared, o.Log)
		o.Check(err)
		run("the same", versions.V1, "v1")
		first.Stop()
		last.Stop()
		run("after two have stopped", versions.V1, "v2")
	})
}

func TestAVolatileAgentNamesItsVersionOnlyWhereThatIsNeeded(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		r.keepsLog = true
		o := versions.Owner{TB: t, Node: r.start().Node, Log: new(versions.Log)}
		o.Serve(r.start().Node, versions.V1, versions.Supplier)
		go func() {
			r.pass(time.Second)
			o.Send(versions.V2, "c", versions.V2.Script...)
		}()
		receipt, err := versions.V2.Run(t.Context(), o.Node, o.Log, lcc.WithConversation("c"))
		if err != nil || receipt != versions.Receipt {
			t.Errorf("got %q and %v", receipt, err)
		}
		r.locked(func() {
			for _, p := range r.log {
				if got, want := p.Headers[backend.VersionHeader] != "", p.From == versions.Builder; got != want {
					t.Errorf("%s names a version: %t, want %t", p.Data, got, want)
				}
			}
		})
	})
}

func TestAVolatileNodeReadsAnotherVersionIfItCan(t *testing.T) {
	onFakeNetwork(t, false, func(t *testing.T, r *fakeNetwork) {
		o := versions.Owner{TB: t, Node: r.start().Node, Log: new(versions.Log)}
		r.rewriteVersions(unrelatedVersion)
		o.Serve(r.start().Node, versions.Other, versions.Supplier)
		go func() {
			r.pass(time.Second)
			o.Send(versions.Other, "c", "proceed")
		}()
		receipt, err := versions.Other.Run(t.Context(), o.Node, o.Log, lcc.WithConversation("c"))
		if err != nil || receipt != versions.Receipt {
			t.Errorf("got %q and %v", receipt, err)
		}
	})
}

// Both replicas follow the first version, as the writer does, but neither knows the writer.
func TestReplicasDoNotPassRoundAnOpeningThatNoneCanRead(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		r.rewriteVersions(func(version string) string { return "ffff " + version })
		deliveries := 0
		for range 2 {
			o.Serve(r.start().Node, versions.V2, versions.Supplier)
		}
		r.locked(func() {
			r.onDeliver = func(lcc.Packet) {
				deliveries++
				r.over = deliveries > 1000 // or a failure would take all but for ever
			}
		})
		leaveAt(r, o, versions.V1, versions.InPar, versions.Builder)
		o.UntilParked("c", versions.Supplier, 1, lcc.ErrOtherVersion.Error())
	})
}

// injectOrder delivers the first packet of a conversation to the supplier, with no version and with a change to its text.
func (r *fakeNetwork) injectOrder(began time.Time, old, new string) {
	text := fmt.Sprintf(`{"format":1,"conversation":"c","began":%d,"opening":{"starter":"bob","cast":{"builder":["bob"],"supplier":["sue"]}},`+
		`"seq":1,"messages":[{"name":"order/2","args":{"Job":"shed","Floors":2}}]}`, began.UnixMicro())
	r.inject("build", versions.Builder, versions.Supplier, strings.Replace(text, old, new, 1))
}

func TestAnOpeningThatNamesNoVersionIsKeptWhateverHasChanged(t *testing.T) {
	for name, change := range map[string][2]string{
		"the name of a role": {`"supplier":`, `"merchant":`},
		"a family":           {`["sue"]`, `["sue","sam"]`},
		"a role":             {`"builder":["bob"],"supplier":["sue"]`, `"supplier":["bob","sue"]`},
		"a message":          {`order/2`, `request/2`},
		"an argument's name": {`"Job"`, `"Chore"`},
		"a Go type":          {`"Floors":2`, `"Floors":"two"`},
	} {
		t.Run(name, func(t *testing.T) {
			withOwner(t, func(r *fakeNetwork, o versions.Owner) {
				o.Serve(r.start().Node, versions.V1, versions.Supplier)
				began := time.Now()
				r.injectOrder(began, change[0], change[1])
				r.pass(100 * time.Hour)
				o.UntilParked("c", versions.Supplier, 1, "cannot be read")
				r.injectOrder(began, "", "")
				o.Until("c", versions.Supplier, "has taken a good packet in its place", func(m lcc.MachineInfo) bool { return m.Status == lcc.Finished })
			})
		})
	}
}

func TestAnOpeningThatNamesNoVersionFindsTheProcessThatCanReadIt(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		// Of the versions on one node the first is given every packet.
		o.Serve(o.Serve(r.start().Node, versions.Other, versions.Supplier), versions.V1, versions.Supplier)
		r.pass(time.Minute)
		r.injectOrder(time.Now(), "", "")
		o.Until("c", versions.Supplier, "has finished", func(m lcc.MachineInfo) bool { return m.Status == lcc.Finished })
	})
}

func TestAnOpeningThatNoReplicaCanReadComesToRest(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		for range 2 {
			o.Serve(r.start().Node, versions.Other, versions.Supplier)
		}
		r.injectOrder(time.Now(), "", "")
		r.pass(time.Minute)
		r.locked(func() { r.trace = func(line string) { o.Errorf("after a minute: %s", line) } })
		r.pass(time.Minute)
		r.locked(func() { r.trace = nil })
		o.UntilParked("c", versions.Supplier, 1, "cannot be read")
	})
}

func TestAFirstMessageFromARoleThatIsNotHeardIsKept(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		newMarket(r.t).serve(r.start(), "rail")
		r.inject("contractnet", "air", "rail", fmt.Sprintf(`{"format":1,"conversation":"c","began":%d,`+
			`"opening":{"starter":"boss","cast":{"manager":["boss"],"bidder":["air","rail"]}},"seq":1,"messages":[{"name":"cancel/0"}]}`, time.Now().UnixMicro()))
		o.UntilParked("c", "rail", 1, "cannot be read")
	})
}

func TestACancelEndsAnOpeningThatCannotBeRead(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		began := time.Now()
		for _, v := range []*versions.Version{versions.Other, versions.V1} {
			node := o.Serve(r.start().Node, v, versions.Supplier)
			r.injectOrder(began, "", "")
			if v == versions.Other {
				o.UntilParked("c", versions.Supplier, 1, `its first message cannot be read: `)
				o.Check(o.Node.Cancel(o.Context(), "c", versions.Supplier))
			}
			// Neither a repeat of the opening nor any other packet brings it back, whether or not the process could read it.
			r.injectOrder(began, "", "")
			r.inject("build", versions.Builder, versions.Supplier, fmt.Sprintf(`{"format":1,"conversation":"c","began":%d,"over":"finished"}`, began.UnixMicro()))
			r.pass(time.Minute)
			m := o.Until("c", versions.Supplier, "exists", func(lcc.MachineInfo) bool { return true })
			page, err := o.Node.List(o.Context(), lcc.Filter{Ended: true})
			if calls, _ := o.Log.Of("c", versions.Supplier); m.Status != lcc.Failed || err != nil || len(page.Machines)+len(calls) > 0 {
				t.Errorf("%s: got %+v after the calls %q, and the list %+v, %v; want it cancelled", v.Name, m, calls, page, err)
			}
			o.Check(node.Close())
		}
	})
}

func TestAnOpeningIsSeenToBeParkedBehindATombstone(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		first := o.Serve(r.start().Node, versions.V1, versions.Supplier)
		r.injectOrder(time.Now(), "", "")
		r.pass(time.Minute)
		o.Check(first.Close())
		o.Serve(r.start().Node, versions.Other, versions.Supplier)
		leaveAt(r, o, versions.V1, versions.InPar, versions.Builder)
		o.UntilParked("c", versions.Supplier, 1, lcc.ErrOtherVersion.Error())
	})
}

// watchForParking is an option for a node that has no cause to park a machine.
func watchForParking(t testing.TB) lcc.Option {
	return lcc.WithObserver(lcc.ObserverFunc(func(e lcc.Event) {
		if e.Kind == lcc.SetAside {
			t.Errorf("%s has reported %v", e.Agent, e.Err)
		}
	}))
}

func TestNothingIsParkedForAVersionThatIsAboutToBeServed(t *testing.T) {
	const moment = 100 * time.Millisecond
	t.Run("by the same node", func(t *testing.T) {
		withOwner(t, func(r *fakeNetwork, o versions.Owner) {
			o.Submit(versions.V1, "c")
			r.pass(time.Minute)
			node := o.Serve(r.start(watchForParking(o.TB)).Node, versions.Other)
			r.pass(moment)
			o.Serve(node, versions.V1)
			o.Finish(versions.V1, "c", 0)
		})
	})
	t.Run("by the process that submits", func(t *testing.T) {
		withOwner(t, func(r *fakeNetwork, o versions.Owner) {
			o.Serve(r.start(watchForParking(o.TB)).Node, versions.Other)
			r.pass(time.Minute)
			o.Submit(versions.V1, "c")
			r.pass(moment)
			o.Serve(o.Node, versions.V1)
			o.Finish(versions.V1, "c", 0)
		})
	})
}

func TestANodeThatShutsDownParksNothingForItsOwnVersions(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		node := o.Serve(o.Serve(r.start(watchForParking(o.TB)).Node, versions.Other), versions.V1)
		go versions.Other.Run(o.Context(), node, o.Log, lcc.WithConversation("slow")) // which Shutdown waits for
		r.pass(time.Minute)
		go node.Shutdown(o.Context())
		r.pass(time.Second)
		o.Submit(versions.V1, "c")
		r.pass(time.Minute)
		o.Serve(r.start().Node, versions.V1)
		o.Finish(versions.V1, "c", 0)
	})
}

func TestAnAwaitThatRunsOutOfTimeSaysThatTheMachineIsParked(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		o.Serve(r.start().Node, versions.V1)
		o.Submit(versions.V2, "c")
		ctx, cancel := context.WithTimeout(o.Context(), time.Minute)
		defer cancel()
		_, err := versions.V2.Await(ctx, o.Node, "c")
		if !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, lcc.ErrParked) {
			t.Errorf("got %v, want the deadline and the cause", err)
		}
	})
}

// The supplier cannot know the builder's version, so it must not claim that the conversation is in its own.
func TestAMachineThatHasJoinedWithNoVersionSendsNone(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		r.rewriteVersions(noVersion)
		leaveAt(r, o, versions.V1, versions.InPar, versions.Builder)
		r.rewriteVersions(unrelatedVersion)
		supplier := o.Serve(r.start().Node, versions.V1, versions.Supplier)
		r.pass(time.Second)
		o.Check(supplier.Close())
		r.rewriteVersions(sameVersion)
		o.Serve(r.start().Node, versions.V1, versions.Builder)
		o.Finish(versions.V1, "c", versions.InPar)
	})
}

// The supplier's process dies at each point of its only step, also between its last commit and the publication of its answer.
func TestABadVersionLeavesWhatACrashHasLeftUndone(t *testing.T) {
	for at, crashed := 1, true; crashed; at++ {
		withOwner(t, func(r *fakeNetwork, o versions.Owner) {
			leaveAt(r, o, versions.V3, versions.InPar, versions.Builder)
			r.locked(func() {
				r.crashAt = r.boundaries + at
				r.afterCrash = func(p *process) { p.Node.Close() }
			})
			first := r.start()
			_, _ = versions.V3.ServeSupplier(o.Context(), first.Node, o.Log) // it may die before this returns
			r.pass(time.Second)
			r.locked(func() {
				crashed = first.dead
				r.crashAt = 0
			})
			first.crash()
			r.rewriteVersions(unrelatedVersion)
			bad := o.Serve(r.start().Node, versions.V1)
			r.pass(time.Minute)
			o.Check(bad.Close())
			r.rewriteVersions(sameVersion)
			o.Serve(r.start().Node, versions.V3)
			o.Finish(versions.V3, "c", versions.InPar)
		})
	}
}

// The new process listens for the builder only for the sake of its own call, and cannot run the others.
func TestACallerOfANewVersionLeavesMachinesToAnOldHost(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		o.Serve(r.start().Node, versions.V1)
		go versions.V2.Run(o.Context(), r.start().Node, o.Log)
		r.pass(time.Minute)
		for i := range 8 {
			id := fmt.Sprint(i)
			o.Advance(versions.V1, map[string]int{id: 0})
		}
	})
}

// The first version owns the supplier's tombstone when a conversation of the second begins under the same id.
func TestAMachineIsNotParkedOnItsWayToAnotherVersion(t *testing.T) {
	withOwner(t, func(r *fakeNetwork, o versions.Owner) {
		o.Serve(r.start().Node, versions.V1, versions.Supplier)
		r.injectOrder(time.Now(), "", "")
		r.pass(time.Minute)
		o.Log = new(versions.Log)
		o.Serve(r.start().Node, versions.Other)
		r.pass(time.Minute)
		deliveries := 0
		r.locked(func() {
			r.onCommit = func(_ snapshotKey, stored snapshot) {
				if stored.state == backend.Parked {
					t.Errorf("it is parked: %s", stored.reason)
				}
			}
			r.onDeliver = func(lcc.Packet) {
				deliveries++
				r.over = deliveries > 1000 // or a failure would take all but for ever
			}
		})
		o.Submit(versions.Other, "c")
		o.Finish(versions.Other, "c", 0)
	})
}
