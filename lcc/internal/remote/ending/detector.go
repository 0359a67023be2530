// Package ending works out, from what one agent knows of the others, whether a conversation is over.
//
// No agent sees a whole conversation, so that falls to the starter's session. Every agent tells it of its end, and one
// that is idle or has long been waiting sends it a report that counts the items on each of its links. If no report
// says busy and the two counts of every link agree, then nothing is on its way and nobody has moved since
// reporting: whoever moved first would have needed an item that its sender had counted and it had not.
package ending

import (
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Detector reads what the agent Self knows of its peers. It changes none of that.
type Detector struct {
	Opening *wire.Opening
	Self    int
	Links   *link.Table
	Ends    *machine.Shared
}

// A Standing is what an agent is doing, and when its timer is due.
type Standing struct {
	Activity rules.Activity
	Until    wire.Instant
}

// HasEnded reports whether an agent is known to have ended.
func (d *Detector) HasEnded(agent int) bool {
	ended, _ := d.Ends.EndOf(agent)
	return ended
}

// Gone reports whether nothing more need be sent to a peer.
func (d *Detector) Gone(agent int) bool {
	l := d.Links.Of(agent)
	return d.HasEnded(agent) || l != nil && l.Closed
}

// unheard reports whether a peer may be live, and has never been heard of.
func (d *Detector) unheard(agent int) bool {
	l := d.Links.Of(agent)
	return !d.Gone(agent) && (l == nil || !l.Heard)
}

// AwaitsStrangers reports whether some agent could still write to this one for the first time.
func (d *Detector) AwaitsStrangers() bool {
	o := d.Opening
	for _, role := range o.Spec(d.Self).Hears {
		if slices.ContainsFunc(o.Players(role), func(id value.ID) bool { return d.unheard(o.Number(id)) }) {
			return true
		}
	}
	return false
}

// LeftAlone reports whether an idle agent can tell by itself that it will not move again.
func (d *Detector) LeftAlone(own Standing) bool {
	mayActUnasked := own.Until != 0 || own.Activity == rules.IdleAsking
	for agent := range d.Opening.IDs {
		if !d.HasEnded(agent) && agent != d.Self && (d.Opening.Hears(d.Self, agent) || mayActUnasked) {
			return false
		}
	}
	self := d.Links.Of(d.Self)
	return d.Ends.Ends() > 0 && (self == nil || self.Sent == self.Received)
}

// Involved returns the peers that have a session or are about to, as far as this agent knows.
func (d *Detector) Involved() (peers []int) {
	o := d.Opening
	reported := make([]bool, len(o.IDs))
	for _, l := range d.Links.All() {
		if l.Report != nil {
			for peer := range l.Report.Counts {
				reported[o.Number(peer)] = true
			}
		}
	}
	for agent := range o.IDs {
		if agent != d.Self && (reported[agent] || d.Links.Of(agent) != nil || agent == o.Starter || d.Self == o.Starter && o.Eager(agent)) {
			peers = append(peers, agent)
		}
	}
	return peers
}

// Unanswered returns the agents that have been written to and have never been heard of.
func (d *Detector) Unanswered() (ids []value.ID) {
	for _, agent := range d.Involved() {
		if d.unheard(agent) {
			ids = append(ids, d.Opening.IDs[agent])
		}
	}
	return ids
}

// MissingReceipts returns the peers that have yet to confirm their last message, and those that have failed without it.
func (d *Detector) MissingReceipts() (waiting, refused []value.ID) {
	for agent, l := range d.Links.All() {
		switch ended, failed := d.Ends.EndOf(agent); {
		case !l.AwaitsReceipt():
		case failed:
			refused = append(refused, d.Opening.IDs[agent])
		case !ended:
			waiting = append(waiting, d.Opening.IDs[agent])
		}
	}
	return waiting, refused
}

// Counts returns the items on each link, for a report.
func (d *Detector) Counts() map[value.ID]wire.Traffic {
	counts := make(map[value.ID]wire.Traffic)
	for agent, l := range d.Links.All() {
		if l.Sent+l.Received > 0 {
			counts[d.Opening.IDs[agent]] = wire.Traffic{Sent: l.Sent, Received: l.Received}
		}
	}
	return counts
}

// The rest is for the starter, which has the reports.

// Judge returns the verdict on a conversation that is over, or "".
func (d *Detector) Judge(own Standing, now wire.Instant) wire.Over {
	summary := d.Summary(own, now)
	switch verdict := rules.Judge(&summary); {
	case verdict == rules.Continues || !d.quiet():
		return ""
	case verdict == rules.Deadlocked:
		return wire.OverDeadlock
	}
	return wire.OverFinished
}

// Summary describes all agents. One whose timer is due by now counts as busy.
func (d *Detector) Summary(own Standing, now wire.Instant) rules.Summary {
	summary := rules.Summary{Wakeable: true}
	for agent := range d.Opening.IDs {
		s := own
		if agent != d.Self || d.HasEnded(agent) {
			s = d.StandingOf(agent)
		}
		if s.Until != 0 && s.Until <= now {
			s.Activity = rules.Busy
		}
		summary.Count[s.Activity]++
		summary.HasTimer = summary.HasTimer || s.Until != 0
	}
	return summary
}

// StandingOf returns that of a peer.
func (d *Detector) StandingOf(agent int) Standing {
	switch report := d.reportOf(agent); {
	case d.HasEnded(agent):
		return Standing{Activity: rules.Ended}
	case report != nil && report.State != rules.Ended:
		return Standing{report.State, report.Until}
	case report != nil || d.Opening.Eager(agent): // its notice or its first report is on its way
		return Standing{Activity: rules.Busy}
	}
	return Standing{Activity: rules.Idle}
}

// LastActive returns the latest time at which a live peer has moved, or its timer will move it.
func (d *Detector) LastActive() (last wire.Instant) {
	for agent, l := range d.Links.All() {
		if l.Report != nil && !d.HasEnded(agent) {
			last = max(last, l.Report.Moved, l.Report.Until)
		}
	}
	return last
}

// reportOf returns an agent's latest report, or nil.
func (d *Detector) reportOf(agent int) *wire.Report {
	if l := d.Links.Of(agent); l != nil {
		return l.Report
	}
	return nil
}

// quiet reports whether every item that was sent to a live agent has been received.
func (d *Detector) quiet() bool {
	arrived := func(from, to int, sent int64) bool {
		switch report := d.reportOf(to); {
		case d.HasEnded(to):
			return true
		case to == d.Self:
			return d.Links.Of(from).Received == sent
		case report != nil:
			return report.Counts[d.Opening.IDs[from]].Received == sent
		}
		return sent == 0
	}
	for agent, l := range d.Links.All() {
		if !arrived(d.Self, agent, l.Sent) {
			return false
		}
		if l.Report == nil {
			continue
		}
		for peer, count := range l.Report.Counts {
			// An agent that has ended may have sent the starter more since its last report.
			if to := d.Opening.Number(peer); (to != d.Self || !d.HasEnded(agent)) && !arrived(agent, to, count.Sent) {
				return false
			}
		}
	}
	return true
}
