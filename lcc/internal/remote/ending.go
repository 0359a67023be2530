package remote

import (
	"cmp"
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/remote/ending"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// These functions act on what the detector of the end finds: they send notices, reports and the verdict.

// failureOf returns the error of a verdict that stops a machine whatever it is doing, or nil.
func failureOf(v wire.Over, limits *rules.Limits) error {
	switch v {
	case wire.OverIdle:
		return rules.IdleTooLong(limits)
	case wire.OverLost:
		return fmt.Errorf("%w elsewhere in the conversation", rules.ErrLost)
	}
	return nil
}

func (r *record) activity() rules.Activity {
	switch {
	case r.ended():
		return rules.Ended
	case !r.made:
		return rules.Idle
	}
	return r.machine.Status().Activity
}

func (r *record) standing() ending.Standing {
	return ending.Standing{Activity: r.activity(), Until: r.wakeTime()}
}

// leftAlone reports whether an idle agent can tell by itself that it will not move again.
func (r *record) leftAlone() bool { return r.peers.LeftAlone(r.standing()) }

// done reports whether the session has no part left to play.
func (r *record) done() bool {
	if !r.ended() || !r.end.notified {
		return false
	}
	if r.over || r.isStarter || !r.volatile {
		return r.over || !r.isStarter
	}
	if l := r.links.Of(r.opening.Starter); l != nil && l.Closed {
		return true
	}
	// Only a session can tell that its last packet was lost, or that a first one comes too late.
	for agent, l := range r.links.All() {
		if l.Acked < l.Sent && agent != r.opening.Starter && !r.peers.Gone(agent) {
			return false
		}
	}
	return !r.peers.AwaitsStrangers()
}

// conclude draws the consequences of a turn for the conversation as a whole. If the starter fails, cancelled says that it was asked to.
func (r *record) conclude(cancelled bool) {
	now := r.session.now
	if !r.isStarter && r.activity().IsIdle() && r.leftAlone() {
		r.stop(nil)
	}
	if r.isStarter && !r.over && r.verdict == "" {
		r.notifyEnd(cancelled)
		r.verdict = r.peers.Judge(r.standing(), now)
		r.remindEnded()
	}
	if r.verdict != "" && !r.over {
		r.carryOut(r.verdict)
	}
	r.notifyEnd(cancelled)
	if r.tooOld || r.volatile && r.session.endpoint.node.halted.Load() {
		r.over, r.dirty = true, true
	}
	if due := r.reportDue(); due != 0 && due <= now {
		r.draftReport(now)
	}
	r.dropUnreadable()
}

// notifyEnd tells those who need to know that the machine has ended.
func (r *record) notifyEnd(cancelled bool) {
	if !r.ended() || r.end.notified {
		return
	}
	r.end.notified, r.end.due, r.dirty = true, r.made, true
	if !r.isStarter {
		r.early = nil
	}
	c, self, how := r.opening, r.self, wire.EndFinished
	if r.machine.Status().Err != nil {
		how = wire.EndFailed
		if r.isStarter && (cancelled || r.identity.scope.Parent.Err() != nil) {
			how = wire.EndCancelled
		}
	}
	for agent := range c.IDs {
		switch {
		case agent == self || r.over:
		case agent == c.Starter:
			// Its session outlives its machine.
			r.outbox.ItemTo(agent).End = how
			if r.volatile && how == wire.EndFailed {
				// This tells a failure from a refusal, which has taken nothing.
				r.outbox.To(agent).Ack = r.links.Of(agent).Received
			}
		case how != wire.EndCancelled && !c.Hears(agent, self) || r.peers.Gone(agent):
		case r.links.Of(agent) != nil || !c.HearsOnly(agent, self):
			r.outbox.ItemTo(agent).End = how
		}
	}
	if r.volatile && r.isStarter && how == wire.EndFinished && !r.over {
		for agent, l := range r.links.All() {
			if agent != self && !r.peers.Gone(agent) && l.AskForReceipt() {
				r.outbox.To(agent).Ask = true
			}
		}
	}
	for agent, l := range r.links.All() {
		if l.Sent > 0 && agent != c.Starter && !r.isStarter && !r.over {
			r.draftReport(r.session.now)
			break
		}
	}
}

// reports is what an agent keeps of those that it has sent to the starter.
type reports struct {
	number int64
	at     wire.Instant
	due    bool // it has moved since
}

// reportDue returns when the starter's session should next be told how the agent stands.
func (r *record) reportDue() wire.Instant {
	if r.isStarter || r.over || r.ended() || !r.reports.due {
		return 0
	}
	idle := cmp.Or(r.config.Limits.Idle, rules.DefaultIdle)
	switch r.activity() {
	case rules.Idle, rules.IdleAsking:
		return r.moved
	case rules.Busy:
		return r.reports.at.Add(idle / 4)
	}
	return min(r.moved.Add(min(r.session.endpoint.node.config.Patience, idle)/4), r.reports.at.Add(idle/4))
}

func (r *record) draftReport(now wire.Instant) {
	r.reports.number++
	r.reports.at, r.reports.due = now, false
	r.outbox.To(r.opening.Starter).Report = &wire.Report{Number: r.reports.number, State: r.activity(), Moved: r.moved, Until: r.wakeTime(), Counts: r.peers.Counts()}
}

// carryOut ends the conversation for this agent, and from the starter's session for all.
func (r *record) carryOut(v wire.Over) {
	var stuck []value.ID // only the starter knows of others than itself
	if !r.activity().IsIdle() && !r.ended() {
		stuck = append(stuck, r.opening.IDs[r.self])
	}
	if r.isStarter && r.shared.Ends() < len(r.opening.IDs) {
		for _, agent := range r.peers.Involved() {
			if r.peers.Gone(agent) {
				continue
			}
			d := r.outbox.To(agent)
			d.Over = v
			d.Opens = true
			if v == wire.OverDeadlock && r.peers.StandingOf(agent).Activity == rules.Waiting {
				stuck = append(stuck, r.opening.IDs[agent])
			}
		}
	}
	switch cause := failureOf(v, &r.config.Limits); {
	case r.ended():
	case r.activity().IsIdle() && (v == wire.OverFinished || v == wire.OverDeadlock):
		for _, id := range stuck {
			r.recordPeerEnd(r.opening.Number(id), true)
		}
		r.stop(rules.IdleEnd(r.isStarter, r.shared.Failed()))
	case v == wire.OverDeadlock:
		r.stop(rules.Deadlock(new(rules.Summary), stuck, r.shared.Failed()))
	case cause != nil:
		r.stop(cause)
	default: // a timer or a Wake moved it meanwhile, and it will find itself alone
		for agent := range r.opening.IDs {
			r.recordPeerEnd(agent, false)
		}
	}
	r.over, r.dirty, r.early = true, true, nil
}
