package backendtest

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lccgen/lccgen/internal/e2e/versions"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// mostConcurrent is how many of versionTests run on a real backend in a short run. The fake one runs them all.
const mostConcurrent = 3

var versionTests = []func(site){
	unrelatedVersionsShareANode,
	rollingBackLosesNothing,
	aVersionTakesOverAtEveryStop,
	aVersionTakesOverAcrossAnother,
	aVersionRollsBackTheOneThatItFollows,
	unreadMailIsTakenOver,
	submittedParkedAndEndedMachinesAreTakenOver,
	anOldBuilderWorksWithANewSupplier,
	aNewBuilderWorksWithAnOldSupplier,
	anOutsideMessageWaitsForAVersionThatHasIt,
	unrelatedVersionsShareAStore,
	callsFromTheWrongVersionFail,
	rollingBackLosesNoPacketThatNamesNoVersion,
	aFollowerReadsPacketsThatNameNoVersion,
	awaitOutlastsAProcessOfTheWrongVersion,
	aParkedOpeningCanBeCancelled,
	aMachineSaysThatItCannotReadItsMail,
	anEndedStarterIsListedWhileItsFirstMessageWaits,
}

var v1, v2, v3, other = versions.V1, versions.V2, versions.V3, versions.Other

const builder, supplier = versions.Builder, versions.Supplier

func (s site) newOwner() versions.Owner {
	return versions.Owner{TB: s, Node: s.newNode(), Log: new(versions.Log)}
}

func (s site) takeOverAtEveryStop(from, to *versions.Version) {
	o := s.newOwner()
	old := o.Serve(s.newNode(), from)
	stops := map[string]int{}
	for stop := range versions.Stops {
		stops[fmt.Sprint(stop)] = stop
	}
	o.Advance(from, stops)
	s.check(old.Close())

	state, job, err := to.Inspect(s.ctx, o.Node, fmt.Sprint(versions.InFirstCall))
	if err != nil || state != "rest" || job != versions.Job {
		s.Errorf("got the state %q, the job %q and %v, want them as %s names them", state, job, err, to.Name)
	}
	o.Serve(s.newNode(), to)
	for id, stop := range stops {
		o.Send(to, id, to.Script[stop:]...)
	}
	for id := range stops {
		o.WantEnd(to, id, to.Records...)
	}
	o.WantRunBy(fmt.Sprint(versions.InPar), builder, from.Name, to.Name)
}

func aVersionTakesOverAtEveryStop(s site)         { s.takeOverAtEveryStop(v1, v2) }
func aVersionTakesOverAcrossAnother(s site)       { s.takeOverAtEveryStop(v1, v3) }
func aVersionRollsBackTheOneThatItFollows(s site) { s.takeOverAtEveryStop(v3, v2) }

// A few messages stay in the snapshot, and many move to the journal. There they keep
// the names that the first version gave their arguments, while two others take over.
func unreadMailIsTakenOver(s site) {
	o := s.newOwner()
	node := o.Serve(s.newNode(), v1)
	notes := map[string][]string{"few": {"note"}, "many": slices.Repeat([]string{"note"}, 20)}
	for id, notes := range notes {
		o.Submit(v1, id)
		o.Send(v1, id, notes...)
		o.Send(v1, id, "climb")
	}
	for id := range notes {
		o.UntilAt(v1, id, versions.InRecursion)
	}
	s.check(node.Close())
	node = o.Serve(s.newNode(), v2)
	for id := range notes {
		o.Send(v2, id, "climb")
	}
	for id := range notes {
		o.UntilAt(v2, id, versions.InFirstCall)
	}
	s.check(node.Close())
	o.Serve(s.newNode(), v3)
	for id, notes := range notes {
		o.Send(v3, id, v3.Script[versions.InFirstCall:]...)
		o.WantEnd(v3, id, slices.Concat(v3.Records, notes)...)
		o.WantRunBy(id, builder, "v2", "v3")
	}
}

func submittedParkedAndEndedMachinesAreTakenOver(s site) {
	o := s.newOwner()
	old := o.Serve(s.newNode(lcc.WithRetry(lcc.Retry{Times: 1, First: 1})), v1)
	o.Advance(v1, map[string]int{"finished": versions.InPar, "cancelled": versions.InFirstCall, "parked": versions.InPar})
	o.Finish(v1, "finished", versions.InPar)
	s.check(o.Node.Cancel(s.ctx, "cancelled", builder))
	o.Until("cancelled", builder, "has failed", func(m lcc.MachineInfo) bool { return m.Status == lcc.Failed })
	o.Log.Broken.Store(true)
	o.Send(v1, "parked", "sign")
	o.Until("parked", builder, "is parked", func(m lcc.MachineInfo) bool { return m.Status == lcc.Parked })
	s.check(old.Close())
	o.Submit(v1, "submitted")
	for _, id := range []string{"finished", "cancelled", "parked", "submitted"} {
		_, _, err := v2.Inspect(s.ctx, o.Node, id)
		s.wantError("inspecting the one that is "+id, err, nil)
	}

	o.Log.Broken.Store(false)
	o.Serve(s.newNode(), v2)
	o.WantEnd(v2, "finished", v2.Records...)
	_, err := v2.Await(s.ctx, o.Node, "cancelled")
	s.wantError("awaiting the one that was cancelled", err, context.Canceled)
	o.Finish(v2, "parked", versions.InPar+1)
	o.Finish(v2, "submitted", 0)
}

func (s site) mix(ofBuilder, ofSupplier *versions.Version) {
	o := s.newOwner()
	o.Serve(s.newNode(), ofBuilder, builder)
	o.Serve(s.newNode(), ofSupplier, supplier)
	o.Submit(v1, "c")
	o.Finish(v2, "c", 0)
	o.WantRunBy("c", builder, ofBuilder.Name)
	o.WantRunBy("c", supplier, ofSupplier.Name)
}

func anOldBuilderWorksWithANewSupplier(s site) { s.mix(v1, v2) }
func aNewBuilderWorksWithAnOldSupplier(s site) { s.mix(v2, v1) }

func anOutsideMessageWaitsForAVersionThatHasIt(s site) {
	o := s.newOwner()
	refused := make(chan error, 1<<10)
	old := o.Serve(s.newNode(lcc.WithObserver(lcc.ObserverFunc(func(e lcc.Event) {
		if e.Kind == lcc.SetAside {
			refused <- e.Err
		}
	}))), v1)
	o.Advance(v1, map[string]int{"c": versions.InFirstCall})
	o.Send(v2, "c", "skip")
	s.wantError("the old version's report", receive(s, "the old version's report", refused), lcc.ErrBadPacket)
	time.Sleep(time.Second) // in which a machine that had dropped the message would clear its journal
	s.check(old.Close())

	o.Serve(s.newNode(), v2)
	o.Send(v2, "c", v2.Script[versions.InPar:]...)
	o.WantEnd(v2, "c", "roof 1", "roof 2", "skipped", "sign", "built", "note")
}

// runSideBySide has the endpoints of both versions open at once, as a program's goroutines may.
func (s site) runSideBySide(first, second *lcc.Node) {
	o := s.newOwner()
	var group sync.WaitGroup
	for v, node := range map[*versions.Version]*lcc.Node{v1: first, other: second} {
		for _, serve := range []func(context.Context, *lcc.Node, *versions.Log) (*lcc.Service, error){v.HostBuilder, v.ServeSupplier} {
			group.Go(func() {
				_, err := serve(s.ctx, node, o.Log)
				s.wantError("serving "+v.Name, err, nil)
			})
		}
	}
	group.Wait()
	each := map[string]*versions.Version{}
	for i := range testutil.Size(4, 8) {
		id, v := fmt.Sprint(i), []*versions.Version{v1, other}[i%2]
		each[id] = v
		o.Submit(v, id)
		o.Send(v, id, v.Script...)
	}
	for id, v := range each {
		o.WantEnd(v, id, v.Records...)
		o.WantRunBy(id, builder, v.Name)
		o.WantRunBy(id, supplier, v.Name)
	}
}

func unrelatedVersionsShareANode(s site) {
	node := s.newNode()
	s.runSideBySide(node, node)
}

func unrelatedVersionsShareAStore(s site) { s.runSideBySide(s.newNode(), s.newNode()) }

func callsFromTheWrongVersionFail(s site) {
	o := s.newOwner()
	o.Serve(s.newNode(), v1)
	o.Advance(v1, map[string]int{"c": versions.InFirstCall})
	s.wantError("a message", other.Sends["proceed"](s.ctx, o.Node, "c", builder), lcc.ErrOtherVersion)
	wantRefusals := func(when string) {
		_, _, err := other.Inspect(s.ctx, o.Node, "c")
		s.wantError("inspecting "+when, err, lcc.ErrOtherVersion)
		_, err = other.Await(s.ctx, o.Node, "c")
		s.wantError("awaiting "+when, err, lcc.ErrOtherVersion)
		node := s.newNode()
		_, err = other.Run(s.ctx, node, o.Log, lcc.WithConversation("c"), lcc.WithAttach())
		s.wantError("attaching "+when, err, lcc.ErrOtherVersion)
		s.check(node.Close())
	}
	wantRefusals("before the end")
	o.Finish(v1, "c", versions.InFirstCall)
	wantRefusals("after the end")
}

// rollBack deploys a version that can read nothing, at a time when each agent has mail, and then deploys the first version again.
func (s site) rollBack(newOldNode func() *lcc.Node, supplierReason string) {
	o := s.newOwner()
	o.Node = newOldNode()
	s.leaveInPar(o, newOldNode, "c")
	o.Submit(v1, "submitted")

	bad := o.Serve(s.newNode(), other)
	o.UntilParked("c", builder, 2, lcc.ErrOtherVersion.Error())
	o.UntilParked("c", supplier, 1, supplierReason)
	o.UntilParked("submitted", builder, 0, lcc.ErrOtherVersion.Error())
	o.Submit(other, "begun meanwhile")
	s.check(bad.Close())

	o.Serve(s.newNode(), v1)
	o.Send(v1, "c", afterPar...)
	o.WantEnd(v1, "c", v1.Records...)
	o.Finish(v1, "submitted", 0)
	o.Send(other, "begun meanwhile", "proceed")
	o.UntilParked("begun meanwhile", builder, 1, lcc.ErrOtherVersion.Error())
	o.Serve(s.newNode(), other)
	o.WantEnd(other, "begun meanwhile", other.Records...)
}

// leaveInPar stores a builder of the first version in its par, with its order and the owner's signature in the network.
func (s site) leaveInPar(o versions.Owner, newNode func() *lcc.Node, id string) {
	s.Helper()
	node := o.Serve(newNode(), v1, builder)
	o.Advance(v1, map[string]int{id: versions.InPar})
	// A later commit proves that the order has been published.
	o.Send(v1, id, "note")
	o.Until(id, builder, "has its note", func(m lcc.MachineInfo) bool { return m.Status == lcc.Waiting && len(m.Unread) == 1 })
	s.check(node.Close())
	o.Send(v1, id, "sign")
}

// afterPar is the rest of the script of such a builder.
var afterPar = []string{"proceed", "accept"}

func rollingBackLosesNothing(s site) {
	s.rollBack(func() *lcc.Node { return s.newNode() }, lcc.ErrOtherVersion.Error())
}

func rollingBackLosesNoPacketThatNamesNoVersion(s site) {
	s.rollBack(s.newVersionlessNode, "cannot be read")
}

func aFollowerReadsPacketsThatNameNoVersion(s site) {
	o := s.newOwner()
	o.Node = s.newVersionlessNode()
	s.leaveInPar(o, s.newVersionlessNode, "c")
	o.Serve(s.newNode(), v3)
	o.Send(v3, "c", afterPar...)
	o.WantEnd(v3, "c", v3.Records...)
}

func awaitOutlastsAProcessOfTheWrongVersion(s site) {
	o := s.newOwner()
	o.Serve(s.newNode(), v1)
	o.Submit(v2, "c")
	o.Send(v2, "c", v2.Script...)
	o.UntilParked("c", builder, len(v2.Script), lcc.ErrOtherVersion.Error())
	s.wantWait("awaiting with no process of its version", func(ctx context.Context) error {
		_, err := v2.Await(ctx, o.Node, "c")
		return err
	})

	o.Serve(o.Node, v2)
	_, err := v2.Await(s.ctx, o.Node, "c")
	s.wantError("awaiting as soon as it is served", err, nil)
}

// The supplier's process has no role of the name that the opening gives it.
func aParkedOpeningCanBeCancelled(s site) {
	o := s.newOwner()
	wrong := o.Serve(s.newNode(), other, supplier)
	o.Serve(s.newNode(), v1, builder)
	o.Advance(v1, map[string]int{"c": versions.InPar})
	o.UntilParked("c", supplier, 1, lcc.ErrOtherVersion.Error())
	s.check(wrong.Close())

	s.check(o.Node.Cancel(s.ctx, "c", supplier))
	s.wantError("cancelling again", o.Node.Cancel(s.ctx, "c", supplier), lcc.ErrOver)
	_, err := v1.Await(s.ctx, o.Node, "c")
	s.wantError("the builder's end", err, lcc.ErrPeerFailed)
	page, err := o.Node.List(s.ctx, lcc.Filter{Agent: supplier, Ended: true})
	if err != nil || len(page.Machines) > 0 {
		s.Errorf("got %+v and %v, want nothing left of the supplier", page.Machines, err)
	}
}

func aMachineSaysThatItCannotReadItsMail(s site) {
	o := s.newOwner()
	old := o.Serve(s.newNode(), v1)
	o.Advance(v1, map[string]int{"c": versions.InFirstCall})
	o.Send(v2, "c", "skip")
	o.Until("c", builder, "waits, and says why", func(m lcc.MachineInfo) bool {
		return m.Status == lcc.Waiting && strings.Contains(m.Error, "cannot be read") && strings.Contains(m.Error, "skip")
	})
	s.check(old.Close())

	o.Serve(s.newNode(), v2)
	o.UntilAt(v2, "c", versions.InPar)
	o.Until("c", builder, "has no error", func(m lcc.MachineInfo) bool { return m.Error == "" })
}

func anEndedStarterIsListedWhileItsFirstMessageWaits(s site) {
	o := s.newOwner()
	o.Serve(s.newNode(), v1, builder)
	o.Advance(v1, map[string]int{"c": versions.InPar})
	s.check(o.Node.Cancel(s.ctx, "c"))
	o.Until("c", builder, "has failed", func(m lcc.MachineInfo) bool { return m.Status == lcc.Failed })
	listed := func(filter lcc.Filter) int {
		page, err := o.Node.List(s.ctx, filter)
		s.check(err)
		return len(page.Machines)
	}
	o.Until("c", builder, "is listed as ended", func(lcc.MachineInfo) bool { return listed(lcc.Filter{Ended: true}) == 1 })
	if n := listed(lcc.Filter{}); n != 0 {
		s.Errorf("got %d machines that have not ended, want none", n)
	}
	o.Serve(s.newNode(), v1, supplier)
	o.Until("c", builder, "is not listed", func(lcc.MachineInfo) bool { return listed(lcc.Filter{Ended: true}) == 0 })
}

// A versionless network sends packets as the releases did that had no header for the version.
type versionless struct{ backend.Network }

func (n versionless) Publish(ctx context.Context, packets []backend.Packet) error {
	packets = slices.Clone(packets)
	for i := range packets {
		packets[i].Headers = maps.Clone(packets[i].Headers)
		delete(packets[i].Headers, backend.VersionHeader)
	}
	return n.Network.Publish(ctx, packets)
}

func (s site) newVersionlessNode() *lcc.Node {
	p := s.open()
	node := lcc.NewRemote(versionless{p.Network}, p.Store, lcc.WithLogger(slog.New(slog.DiscardHandler)))
	s.Cleanup(func() { node.Close() })
	return node
}
