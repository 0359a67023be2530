package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A durable session saves its machine together with the envelopes that it has written, then
// publishes those, and only then settles the deliveries that caused them. Whatever is
// left to do at any moment, be it an outbox, a runnable machine, a timer to set or an
// OnEnd, some unsettled delivery or timer stands for it and will bring a process back.

const (
	// recoveryTime is when a timer comes that stands for work which no packet caused.
	recoveryTime = 5 * time.Second
	// lingerTime is how long a session keeps a delivery unsettled in place of setting a
	// timer, as most machines end sooner.
	lingerTime = 500 * time.Millisecond
	// nearestHorizon bounds how far ahead the first timer is set, as none can be withdrawn.
	nearestHorizon = time.Hour
)

// commit saves the record if it has changed, and publishes its outbox.
func (s *session) commit() error {
	s.sealDrafts()
	if s.durable() {
		if err := s.save(); err != nil {
			return err
		}
	}
	s.dirty, s.unannounced = false, false
	if err := s.publish(false); err != nil {
		return err
	}
	s.confirmCallers()
	return nil
}

func (s *session) save() error {
	if !s.dirty {
		return nil
	}
	if err := s.cover(); err != nil {
		return err
	}
	data, err := s.snapshot()
	if err != nil {
		// The step cannot be kept, so the machine fails where it was last saved.
		if s.unsavable {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stop, s.unsavable = cmp.Or(s.stop, err), true
		return errRedo
	}
	keep := time.Duration(0)
	if s.opening == nil {
		keep = s.node.Config.Limits.Age
	} else if s.done() && s.owed != owedAlways {
		if keep = s.node.Config.Retention; !s.over && s.awaitsStrangers() {
			keep = max(keep, s.expires().Since(wire.Now()))
		}
	}
	revision, err := s.store.Save(s.ctx, s.snapshotKey(s.name), data, s.revision, keep)
	if err != nil {
		return err
	}
	s.revision, s.stored.size, s.dirty = revision, len(data), false
	return nil
}

// errRedo asks for the turn to be taken again from the last snapshot.
var errRedo = errors.New("redo")

// cover makes sure that something in the network stands for what is about to be saved.
func (s *session) cover() error {
	owing := s.endDue && !s.endCalled
	if s.cause = ""; s.opening == nil || s.done() && !owing && len(s.outbox) == 0 {
		return nil
	}
	var last *arrival
	var key string
	if n := len(s.unacked); n > 0 && s.ended() {
		last = s.unacked[n-1]
		key = s.packetKey(last.from, s.agent, last.data)
	}
	if owing {
		// Naming the packet spares a save after OnEnd, but leaves no proof of it for a later caller.
		attachable := s.isStarter && (len(s.callers) == 0 || s.callers[0].announced || !s.finished)
		if s.owed = owedAlways; last != nil && last.Seq != 0 && !attachable {
			s.owed = key
		}
	}
	if s.done() && len(s.outbox) > 0 && key != s.owed {
		s.cause = key
	}
	now := wire.Now()
	if len(s.unacked) > 0 || now.Add(recoveryTime/5) < s.alarm && s.alarm <= now.Add(recoveryTime) {
		return nil
	}
	return s.setAlarm(now.Add(recoveryTime))
}

func (s *session) setAlarm(due wire.Instant) error {
	packet := s.packet(s.agent, wire.Enclose(nil, s.name, s.began, nil, (&wire.Envelope{Timer: due}).AppendBody(nil)))
	packet.Due = due.Time()
	if err := s.network.Publish(s.ctx, []backend.Packet{packet}); err != nil {
		return err
	}
	s.alarm = due
	return nil
}

// publish sends the outbox. With again, that is one which a snapshot held.
func (s *session) publish(again bool) error {
	if len(s.outbox) == 0 {
		return nil
	}
	b := s.buffers
	packets := b.packets[:0]
	for _, out := range s.outbox {
		var opening []byte
		if out.Opens {
			opening = s.opening.Text
		}
		start := len(b.text)
		b.text = wire.Enclose(b.text, s.name, s.began, opening, out.Body)
		data := b.text[start:]
		for _, to := range out.To {
			if agent := s.opening.Number(to); !again || agent < 0 || agent == s.opening.Starter || !s.gone(agent) {
				packet := s.packet(to, data)
				packet.Final = s.isStarter && s.ended()
				packets = append(packets, packet)
			}
		}
	}
	s.outbox, s.resend, b.packets = slices.Delete(s.outbox, 0, len(s.outbox)), false, packets
	if len(packets) == 0 {
		return nil
	}
	err := s.network.Publish(s.ctx, packets)
	if err != nil && !s.durable() {
		s.halt(fmt.Errorf("%w: %w", rules.ErrLost, err))
		s.again = s.again || !s.ended()
		return nil
	}
	return err
}

// finish calls the OnEnd of a machine whose end is on record, and answers its callers.
func (s *session) finish() error {
	if s.endDue && !s.endCalled {
		if s.values != nil {
			if err := s.build(); err != nil {
				return err
			}
		}
		s.endCalled = true
		s.identity.record = nil
		s.show()
		for returned := false; !returned; {
			s.call(func() {
				s.machine.OnEnd(s.identity.context.WithoutCancel())
				returned = true
			})
		}
	}
	if s.endDue {
		if s.endDue = false; s.machine.Status().Err != nil && len(s.callers) == 0 {
			driver.LogFailure(s.identity.context.WithoutCancel(), s.config, s.service(s.role), s.protocol.Name, s.machine.Status().Err)
		}
		s.dirty, s.owed = s.owed == owedAlways, ""
		if s.durable() {
			if err := s.save(); err != nil {
				return err
			}
		}
	}
	if s.done() || !s.isStarter {
		s.settleUnacked(0)
		s.leavePlace()
	}
	s.resolveCallers()
	return nil
}

// settleUnacked settles the deliveries that have been taken in, but for the last few.
func (s *session) settleUnacked(keep int) {
	n := max(len(s.unacked)-keep, 0)
	for _, a := range s.unacked[:n] {
		a.done()
		a.recycle()
	}
	if s.unacked = slices.Delete(s.unacked, 0, n); len(s.unacked) == 0 {
		s.lingering = 0
	}
}

// restUnopened ends the turn of a session that has at most packets waiting for their opening.
func (s *session) restUnopened() error {
	if s.durable() {
		if err := s.save(); err != nil {
			return err
		}
	}
	s.settleUnacked(0)
	s.leavePlace()
	if giveUp := s.used.Add(s.patience()); len(s.early) > 0 && !s.durable() && wire.Now() < giveUp && !s.halted.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lookBy(giveUp)
		return nil
	}
	if !s.durable() {
		for _, a := range s.early {
			s.setAside(a, errors.New("the conversation is unknown"))
		}
	}
	s.vacate()
	return nil
}

// rest ends a turn, and arranges for the next.
func (s *session) rest() error {
	s.setbacks, s.asked = 0, s.asked&requestCancel
	if s.done() {
		s.settleUnacked(0)
		if s.again = len(s.pending) > 0; !s.again {
			if s.closedAt = 0; s.owed == "" && len(s.outbox) == 0 {
				s.closedAt = s.began
			}
			s.leavePlace()
			s.disposable = true
		}
		return nil
	}
	if s.runnable() || s.again || len(s.pending) > 0 && !s.heldBack() {
		s.again = true
		s.settleUnacked(1)
		return nil
	}
	next := s.expires()
	for _, due := range [...]wire.Instant{s.wakeTime(), s.reportDue()} {
		if due != 0 {
			next = min(next, due)
		}
	}
	if s.isStarter {
		next = min(next, expiry(&s.config.Limits, s.life()))
	}
	if !s.durable() {
		s.settleUnacked(0)
		s.again = s.halted.Load()
		if len(s.links) > 1 {
			next = min(next, s.nextTick)
		}
	} else if look, err := s.restStored(wire.Now(), next); err != nil || s.disposable {
		return err
	} else {
		next = look
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view.ended = s.ended()
	s.lookBy(next)
	return nil
}

// pinned reports whether a durable session must stay in memory until its machine ends. It
// then looks at the store now and again, as another process may be the one to end it.
func (s *session) pinned() bool {
	service := s.service(s.role)
	return len(s.callers) > 0 || s.draining.Load() || service == nil || !service.Serving()
}

// restStored leaves something in the network that brings a process back by the time
// due, and returns when this one should look again.
func (s *session) restStored(now, due wire.Instant) (look wire.Instant, _ error) {
	look = now.Add(s.patience())
	if s.lingering == 0 {
		s.lingering = now
	}
	switch expiry := s.lingering.Add(lingerTime); {
	case now < s.alarm && s.alarm <= due:
		s.settleUnacked(0)
	case len(s.unacked) > 0 && now < expiry:
		s.settleUnacked(1)
		return min(due, expiry), nil
	default:
		if err := s.setAlarm(min(due, now.Add(max(nearestHorizon, now.Since(s.began))))); err != nil {
			return 0, err
		}
		s.settleUnacked(0)
	}
	if len(s.pending) > 0 {
		if now >= s.used.Add(lingerTime) {
			s.handBack(time.Second)
		}
		return now.Add(lingerTime), nil
	}
	quiet := now.Since(s.used)
	if s.pinned() {
		return now.Add(min(max(quiet/2, lingerTime), s.patience())), nil
	}
	if quiet >= s.patience() {
		s.vacate()
	}
	return look, nil
}
