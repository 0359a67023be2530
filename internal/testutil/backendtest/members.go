package backendtest

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
)

var memberTests = []func(site){
	membersHearOfEachOther,
	aDeadMemberLosesAllThatItHeld,
	aMemberThatDiedBeforeAnotherJoinedOwnsNothing,
	aForwardedPacketIsSettledByItsReceiver,
	aPacketForAMemberThatHasLeftComesAgain,
	drainWaitsOnlyForWhatIsElsewhere,
	drainWaitsForAForwardedPacket,
}

func membersHearOfEachOther(s site) {
	watcher, _, changes := s.serveWatching(s.open(), "a")
	// A node looks only when it is told of a change, so each change must be visible by then.
	awaitChange := func(what string, holds func() bool) {
		s.Helper()
		receive(s, what, changes)
		for !holds() {
			receive(s, what, changes)
		}
	}
	p := s.open()
	s.join(p, "stranger").Offer([]string{"strange"})
	owner := s.join(p, "a")
	Commit(s, owner, backend.Change{Conversation: "c", State: backend.Active})
	owner.Offer([]string{heldKind, "old"})
	awaitChange("the offer", func() bool { return watcher.Find(heldKind) == owner.ID() })
	s.wantListed(watcher, backend.Active, backend.Entry{Conversation: "c", Owner: owner.ID()})
	if owner.ID() == watcher.ID() || Load(s, watcher, "c").Owner != owner.ID() || owner.Find(heldKind) != "" || watcher.Find("strange") != "" {
		s.Errorf("%q and %q mistake who owns or offers what", owner.ID(), watcher.ID())
	}

	owner.Offer([]string{"new"})
	awaitChange("the new offer", func() bool { return watcher.Find("new") == owner.ID() && watcher.Find("old") == "" })
	owner.Leave()
	awaitChange("its leaving", func() bool { return watcher.Find("new") == "" && Load(s, watcher, "c").Owner == "" })
	s.wantListed(watcher, backend.Active, backend.Entry{Conversation: "c"})
	if s.join(p, "a").ID() == owner.ID() {
		s.Errorf("the id %q is used again", owner.ID())
	}
}

func aDeadMemberLosesAllThatItHeld(s site) {
	p := s.open()
	_, blocked := s.serve(p, "blocked")
	Publish(s, p, Packet("a", "blocked", "held"))
	held := blocked.Expect(s, "a", "held")

	doomed := s.startHolder("b")
	Publish(s, p, Packet("a", "b", "orphan"))
	doomed.expect(s, "orphan")
	heir, in, changes := s.serveWatching(p, "b")
	Eventually(s, "the holder is known", func() bool { return heir.Find(heldKind) == doomed.id })
	s.wantListed(heir, backend.Active, backend.Entry{Conversation: heldConversation, Owner: doomed.id})

	doomed.kill(s)
	died := time.Now()
	for isGone := false; !isGone; isGone = heir.Find(heldKind) == "" && Load(s, heir, heldConversation).Owner == "" {
		receive(s, "word of the death", changes)
	}
	s.Logf("its machine was free after %v", time.Since(died))
	in.Expect(s, "a", "orphan").Done()
	s.Logf("its delivery came again after %v", time.Since(died))

	// The orphan is the younger, so a delivery that merely timed out would have come again by now.
	Publish(s, p, Packet("a", "blocked", "next"))
	blocked.Expect(s, "a", "next").Done()
	held.Done()
}

func aMemberThatDiedBeforeAnotherJoinedOwnsNothing(s site) {
	doomed := s.startHolder("b")
	p := s.open()
	Publish(s, p, Packet("a", "b", "orphan"))
	doomed.expect(s, "orphan")
	doomed.kill(s)
	heir := s.join(p, "b")
	var hasCome atomic.Bool
	// It is settled at once, because Drain may wait for a delivery that another member has had.
	s.ok(p.Listen(protocol, "b", func(d backend.Delivery) {
		hasCome.Store(true)
		d.Done()
	}))
	s.check(heir.Drain(s.ctx))
	if !hasCome.Load() {
		s.Error("Drain returned before the orphan had come again")
	}
	Eventually(s, "it has gone", func() bool { return Load(s, heir, heldConversation).Owner == "" && heir.Find(heldKind) == "" })
}

// A pair is two processes that serve the agent b. The first holds a delivery of each packet.
type pair struct {
	processes [2]process
	members   [2]backend.Member
	inboxes   [2]Inbox
	held      []backend.Delivery
}

func (s site) newPair(packets ...backend.Packet) (p pair) {
	s.Helper()
	for i := range p.processes {
		p.processes[i] = s.open()
		p.members[i], p.inboxes[i] = s.serve(p.processes[i], "b")
		p.members[i].Offer([]string{heldKind})
		for _, packet := range packets[len(p.held):] {
			Publish(s, p.processes[i], packet)
			p.held = append(p.held, p.inboxes[i].ExpectPacket(s, packet))
		}
	}
	Eventually(s, "they know each other", func() bool { return p.members[0].Find(heldKind) != "" && p.members[1].Find(heldKind) != "" })
	return p
}

func aForwardedPacketIsSettledByItsReceiver(s site) {
	opening := Packet("A", "b", "retried")
	opening.First = true
	opening.Headers = AwkwardHeaders
	packets := []backend.Packet{Packet("A", "b", "done"), Packet("A", "b", "rejected"), opening}
	p := s.newPair(packets...)
	var forwarded []backend.Delivery
	for i, d := range p.held {
		stored := d.Packet().Stored
		p.members[0].Forward(d, p.members[1].ID())
		forwarded = append(forwarded, p.inboxes[1].ExpectPacket(s, packets[i]))
		s.wantRepeat(forwarded[i], stored)
	}
	forwarded[0].Done()
	forwarded[1].Reject(errors.New("no good"))
	forwarded[2].Retry(0)
	Eventually(s, "the retried one comes to either", func() bool { return len(p.inboxes[0])+len(p.inboxes[1]) > 0 })
	p.inboxes[len(p.inboxes[1])].ExpectPacket(s, opening).Done()
	for i, m := range p.members {
		s.check(m.Drain(s.ctx))
		if len(p.inboxes[i]) > 0 {
			s.Errorf("%q has come again", p.inboxes[i].Next(s).Packet().Data)
		}
	}
}

func aPacketForAMemberThatHasLeftComesAgain(s site) {
	p := s.newPair(Packet("a", "b", "before"), Packet("a", "b", "after"))
	gone := p.members[1].ID()
	p.members[0].Forward(p.held[0], gone)
	p.inboxes[1].Expect(s, "a", "before")
	s.check(p.processes[1].Close())
	p.inboxes[0].Expect(s, "a", "before").Done()
	p.members[0].Forward(p.held[1], gone)
	p.inboxes[0].Expect(s, "a", "after").Done()
}

func drainWaitsOnlyForWhatIsElsewhere(s site) {
	first := s.open()
	second := s.open()
	lone, in := s.serve(first, "b")
	Publish(s, second, Packet("a", "b", "held"), Packet("a", "stranger", "unread"), Timer("b", "timer", time.Now().Add(time.Hour)))
	s.check(lone.Drain(s.ctx))
	if len(in) != 1 {
		s.Fatalf("%d packets have been passed on, want 1", len(in))
	}
	held := in.Next(s)

	other, _ := s.serve(second, "b")
	s.wantWait("Drain while another member holds a packet", other.Drain)
	held.Done()
	s.check(other.Drain(s.ctx))
	s.check(second.Close())

	Publish(s, first, Packet("a", "b", "retried"))
	in.Expect(s, "a", "retried").Retry(time.Hour)
	s.wantWait("Drain while a packet is to be retried", lone.Drain)
}

func drainWaitsForAForwardedPacket(s site) {
	p := s.newPair(Packet("a", "b", "forwarded"))
	p.members[0].Forward(p.held[0], p.members[1].ID())
	s.wantWait("Drain just after Forward", p.members[0].Drain)
	d := p.inboxes[1].Expect(s, "a", "forwarded")
	s.wantWait("Drain while the receiver holds it", p.members[0].Drain)
	d.Done()
	s.check(p.members[0].Drain(s.ctx))
}
