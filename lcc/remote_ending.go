package lcc

import (
	"fmt"
	"slices"
	"time"
)

// No agent sees a whole conversation, so the starter's seat works out when it is over.
// Every agent tells it of its end, and one that is idle or has long been waiting sends
// it a report that counts the items on each of its links. If no report says busy and
// the two counts of every link agree, then nothing is on its way and nobody has moved
// since reporting: whoever moved first would have needed an item that its sender had
// counted and it had not.

func (v verdict) cause(limits *Limits) error {
	switch v {
	case overDeadlock:
		return fmt.Errorf("%w: nothing can end this wait", ErrDeadlock)
	case overIdle:
		return limits.idleTooLong()
	case overLost:
		return fmt.Errorf("%w elsewhere in the conversation", ErrLost)
	}
	return nil
}

func (r *record[M]) activity() activity {
	switch {
	case r.ended():
		return isEnded
	case !r.made:
		return isIdle
	case !r.core.waiting():
		return isBusy
	case r.outlook.kind == waitIdle:
		return isIdle
	case r.outlook.kind == waitRetry:
		return isAsking
	}
	return isWaiting
}

// spent reports whether the seat has no part left to play.
func (s *seat[M]) spent() bool {
	if !s.ended() || !s.notified {
		return false
	}
	if s.over || s.leads || s.durable() {
		return s.over || !s.leads
	}
	if r := s.links[s.charter.starter]; r != nil && r.closed {
		return true
	}
	// Only a seat can tell that its last packet was lost, or that a first one comes too late.
	for agent, l := range s.links {
		if agent != s.charter.starter && !s.gone(agent) && l != nil && l.acked < l.sent {
			return false
		}
	}
	return !s.awaitsStrangers()
}

// awaitsStrangers reports whether some agent could still write to this one for the first time.
func (r *record[M]) awaitsStrangers() bool {
	for agent, l := range r.links {
		if !r.gone(agent) && (l == nil || !l.heard) && r.charter.hears(r.core.self, agent) {
			return true
		}
	}
	return false
}

// conclude draws the consequences of a turn for the conversation as a whole.
func (s *seat[M]) conclude(now instant) {
	if !s.leads && s.activity() == isIdle && s.leftAlone() {
		s.end(nil)
	}
	if s.leads && !s.over && s.verdict == "" {
		s.notifyEnd()
		s.verdict = s.judge(now)
	}
	if s.verdict != "" && !s.over {
		s.carryOut(s.verdict)
	}
	s.notifyEnd()
	if due := s.reportDue(); due != 0 && due <= now {
		s.draftReport(now)
	}
}

// leftAlone reports whether an idle agent can tell by itself that it will not move again.
func (r *record[M]) leftAlone() bool {
	for agent, fate := range r.stage.fates {
		if fate == fateOpen && agent != r.core.self && (r.charter.hears(r.core.self, agent) || r.wakeTime() != 0) {
			return false
		}
	}
	self := r.links[r.core.self]
	return r.stage.ended > 0 && (self == nil || self.sent == self.received)
}

// notifyEnd tells those who need to know that the machine has ended.
func (s *seat[M]) notifyEnd() {
	if !s.ended() || s.notified {
		return
	}
	if s.notified, s.dirty, s.endDue = true, true, s.made; !s.leads {
		s.early = nil
	}
	s.context.cancel(nil)
	c, self, how := s.charter, s.core.self, endFinished
	if s.err != nil {
		how = endFailed
		if s.leads && (s.asked&requestCancel != 0 || s.scope.parent.Err() != nil || s.halted.Load()) {
			how = endCancelled
		}
	}
	for agent, l := range s.links {
		switch met := l != nil || c.eager(agent); {
		case agent == self || s.over:
		case agent == c.starter:
			// Its seat outlives its machine.
			s.itemTo(agent).end = how
		case s.gone(agent) || !met && c.hearsOnly(agent, self):
		case c.hears(agent, self) || how == endCancelled:
			s.itemTo(agent).end = how
		}
	}
	for agent, l := range s.links {
		if l != nil && l.sent > 0 && agent != c.starter && !s.leads && !s.over {
			s.draftReport(s.now)
			break
		}
	}
}

// reportDue returns when the starter's seat should next be told how the agent stands.
func (s *seat[M]) reportDue() instant {
	if s.leads || s.over || s.ended() || !s.unreported {
		return 0
	}
	idle := s.stage.limits.Idle
	switch s.activity() {
	case isIdle:
		return s.moved
	case isBusy:
		return s.reportedAt.add(idle / 4)
	}
	return min(s.moved.add(min(s.patience(), idle)/4), s.reportedAt.add(idle/4))
}

func (r *record[M]) draftReport(now instant) {
	r.reports++
	r.reportedAt, r.unreported = now, false
	standing := &report{r.reports, r.activity(), r.moved, r.wakeTime(), make(map[ID]traffic)}
	r.draftTo(r.charter.starter).report = standing
	for agent, l := range r.links {
		if l != nil && l.traffic != (traffic{}) {
			standing.counts[r.charter.ids[agent]] = l.traffic
		}
	}
}

// reportOf returns an agent's latest report, or nil.
func (r *record[M]) reportOf(agent int) *report {
	if l := r.links[agent]; l != nil {
		return l.report
	}
	return nil
}

// judge returns the verdict on a conversation that is over.
func (r *record[M]) judge(now instant) verdict {
	if now >= r.idleAt() {
		return overIdle
	}
	var stuck, timed, due bool
	for agent, fate := range r.stage.fates {
		state, until := isIdle, instant(0)
		switch report := r.reportOf(agent); {
		case fate != fateOpen:
			continue
		case agent == r.core.self:
			state, until = r.activity(), r.wakeTime()
		case report != nil:
			state, until = report.state, report.until
		case r.charter.eager(agent):
			return ""
		}
		if state != isIdle && state != isWaiting {
			return ""
		}
		stuck, timed, due = stuck || state == isWaiting, timed || until != 0, due || until != 0 && until <= now
	}
	switch {
	case timed && (stuck || due || r.stage.ended == 0) || !r.quiet():
		return ""
	case stuck:
		return overDeadlock
	}
	return overFinished
}

// quiet reports whether every item that was sent to a live agent has been received.
func (r *record[M]) quiet() bool {
	c, self := r.charter, r.core.self
	arrived := func(from, to int, sent int64) bool {
		switch report := r.reportOf(to); {
		case r.stage.fates[to] != fateOpen:
			return true
		case to == self:
			return r.link(from).received == sent
		case report != nil:
			return report.counts[c.ids[from]].received == sent
		}
		return sent == 0
	}
	for agent, l := range r.links {
		if l == nil {
			continue
		}
		if !arrived(self, agent, l.sent) {
			return false
		}
		if l.report != nil {
			for peer, count := range l.report.counts {
				// An agent that has ended may have sent the starter more since its last report.
				if to := c.search(peer); (to != self || r.stage.fates[agent] == fateOpen) && !arrived(agent, to, count.sent) {
					return false
				}
			}
		}
	}
	return true
}

// idleAt returns when the conversation will have been idle for too long, as far as the starter knows.
func (r *record[M]) idleAt() instant {
	last := max(r.moved, r.wakeTime())
	for agent, l := range r.links {
		if l != nil && l.report != nil && r.stage.fates[agent] == fateOpen {
			last = max(last, l.report.moved, l.report.until)
		}
	}
	return last.add(r.stage.limits.Idle)
}

// involved returns the agents that have a seat or are about to, as far as this one knows.
func (r *record[M]) involved() []bool {
	c := r.charter
	involved := make([]bool, len(c.ids))
	for agent, l := range r.links {
		involved[agent] = involved[agent] || l != nil || agent == c.starter || r.leads && c.eager(agent)
		if l != nil && l.report != nil {
			for peer := range l.report.counts {
				involved[c.search(peer)] = true
			}
		}
	}
	involved[r.core.self] = false
	return involved
}

// carryOut ends the conversation for this agent, and from the starter's seat for all.
func (s *seat[M]) carryOut(v verdict) {
	cause := v.cause(&s.stage.limits)
	var stuck []ID
	if s.leads && s.stage.ended < len(s.links) {
		for agent, involved := range s.involved() {
			if !involved || s.gone(agent) {
				continue
			}
			d := s.draftTo(agent)
			d.over, d.opens = v, true
			if report := s.reportOf(agent); v == overDeadlock && report != nil && report.state == isWaiting {
				stuck = append(stuck, s.charter.ids[agent])
			}
		}
	}
	switch failed := s.stage.failedPeers(); {
	case s.ended():
	case s.activity() == isIdle && (v == overFinished || v == overDeadlock):
		for _, id := range stuck {
			s.recordPeerEnd(s.charter.search(id), true)
		}
		if s.leads {
			s.end(s.stage.failedPeers())
		} else {
			s.end(nil)
		}
	case v == overDeadlock && failed != nil:
		s.end(fmt.Errorf("%w; %w", cause, failed))
	case cause != nil:
		s.end(cause)
	default: // a timer or a Wake moved it meanwhile, and it will find itself alone
		for agent := range s.links {
			s.recordPeerEnd(agent, false)
		}
	}
	s.over, s.dirty, s.early = true, true, nil
}

// lostTicks is the ticks of silence, or of a gap, that a volatile node puts up with.
// It probes a peer from the second on.
const lostTicks = 6

// checkContact probes the peers that have been silent, and gives up on one that stays so.
func (s *seat[M]) checkContact(now instant) {
	if s.nextTick == 0 {
		s.nextTick = now.add(s.tick())
	}
	if now < s.nextTick || s.over {
		return
	}
	s.nextTick = now.add(s.tick())
	var lost []ID
	for agent, involved := range s.involved() {
		// The starter's seat answers for as long as the conversation lasts.
		seated := agent == s.charter.starter && !s.link(agent).closed && (s.ended() || !s.leftAlone())
		if !involved || s.gone(agent) && !seated {
			continue
		}
		l := s.link(agent)
		l.silence++
		waiting := slices.ContainsFunc(s.pending, func(a *arrival) bool { return a.from == s.charter.ids[agent] })
		if waiting {
			l.silence = 0
		} else if l.promised > l.received {
			l.gap++
		}
		switch {
		case l.silence > lostTicks || l.gap > lostTicks/2:
			lost = append(lost, s.charter.ids[agent])
		case l.silence > 1 || l.blocked():
			d := s.draftTo(agent)
			d.probe, d.sent, d.ack = true, l.sent, l.received
		}
	}
	if lost == nil {
		// A report is not numbered, so it is sent again in case it was lost.
		s.unreported = s.unreported || s.reports > 0
		return
	}
	s.halt(fmt.Errorf("%w: a packet from %s is missing, or it does not answer within %v",
		ErrLost, quoteIDs(lost), s.patience().Round(time.Millisecond)))
	if s.verdict = overLost; !s.leads {
		s.draftTo(s.charter.starter).over = overLost
	}
}
