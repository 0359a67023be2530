package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A durable seat saves its machine together with the letters that it has written, then
// publishes those, and only then settles the deliveries that caused them. Whatever is
// left to do at any moment, be it an outbox, a runnable machine, a timer to set or an
// OnEnd, some unsettled delivery or timer stands for it and will bring a process back.

const (
	// recoveryTime is when a timer comes that stands for work which no packet caused.
	recoveryTime = 5 * time.Second
	// lingerTime is how long a seat keeps a delivery unsettled in place of setting a
	// timer, as most machines end sooner.
	lingerTime = 500 * time.Millisecond
	// nearestHorizon bounds how far ahead the first timer is set, as none can be withdrawn.
	nearestHorizon = time.Hour
)

// commit saves the record if it has changed, and publishes its outbox.
func (s *seat[M]) commit() error {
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
	s.confirmClaims()
	return nil
}

func (s *seat[M]) save() error {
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
	if s.charter == nil {
		keep = s.node.config.limits.Age
	} else if s.spent() && s.owed != owedAlways {
		if keep = s.node.config.retention; !s.over && s.awaitsStrangers() {
			keep = max(keep, s.expires().since(timeNow()))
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
func (s *seat[M]) cover() error {
	owing := s.endDue && !s.endCalled
	if s.cause = ""; s.charter == nil || s.spent() && !owing && len(s.outbox) == 0 {
		return nil
	}
	var last *arrival
	var key string
	if n := len(s.hand); n > 0 && s.ended() {
		last = s.hand[n-1]
		key = s.packetKey(last.from, s.agent, last.data)
	}
	if owing {
		// Naming the packet spares a save after OnEnd, but leaves no proof of it for a later caller.
		attachable := s.leads && (len(s.claims) == 0 || s.claims[0].announced || !s.core.finished)
		if s.owed = owedAlways; last != nil && last.seq != 0 && !attachable {
			s.owed = key
		}
	}
	if s.spent() && len(s.outbox) > 0 && key != s.owed {
		s.cause = key
	}
	now := timeNow()
	if len(s.hand) > 0 || now.add(recoveryTime/5) < s.alarm && s.alarm <= now.add(recoveryTime) {
		return nil
	}
	return s.setAlarm(now.add(recoveryTime))
}

func (s *seat[M]) setAlarm(due instant) error {
	packet := s.packet(s.agent, appendLetter(nil, s.name, s.began, nil, (&letter{timer: due}).appendBody(nil)))
	packet.Due = due.time()
	if err := s.network.Publish(s.ctx, []Packet{packet}); err != nil {
		return err
	}
	s.alarm = due
	return nil
}

// publish sends the outbox. With again, that is one which a snapshot held.
func (s *seat[M]) publish(again bool) error {
	if len(s.outbox) == 0 {
		return nil
	}
	d := s.desk
	packets := d.packets[:0]
	for _, bundle := range s.outbox {
		var opening []byte
		if bundle.opens {
			opening = s.charter.text
		}
		start := len(d.text)
		d.text = appendLetter(d.text, s.name, s.began, opening, bundle.body)
		for _, to := range bundle.to {
			if agent := s.charter.search(to); !again || agent < 0 || agent == s.charter.starter || !s.gone(agent) {
				packet := s.packet(to, d.text[start:])
				packet.Final = s.leads && s.ended()
				packets = append(packets, packet)
			}
		}
	}
	s.outbox, s.resend, d.packets = emptied(s.outbox), false, packets
	if len(packets) == 0 {
		return nil
	}
	err := s.network.Publish(s.ctx, packets)
	if err != nil && !s.durable() {
		s.halt(fmt.Errorf("%w: %w", ErrLost, err))
		s.again = s.again || !s.ended()
		return nil
	}
	return err
}

// finish calls the OnEnd of a machine whose end is on record, and answers its callers.
func (s *seat[M]) finish() error {
	if s.endDue && !s.endCalled {
		if s.values != nil {
			if err := s.build(); err != nil {
				return err
			}
		}
		s.endCalled, s.scope.callName = true, afterEnd{} // the record may be in use elsewhere when that is asked
		s.show()
		s.announce()
	}
	if s.endDue {
		if s.endDue = false; s.err != nil && len(s.claims) == 0 {
			logger := s.stage.logger
			if service := s.service(s.core.role); service != nil {
				logger = cmp.Or(service.config.logger, logger)
			}
			logFailure(context.WithoutCancel(&s.context), logger, servedFailure, s.protocol.Name, s.err)
		}
		s.dirty, s.owed = s.owed == owedAlways, ""
		if s.durable() {
			if err := s.save(); err != nil {
				return err
			}
		}
	}
	if s.spent() || !s.leads {
		s.releaseHand(0)
		s.leavePlace()
	}
	s.resolveClaims()
	return nil
}

// releaseHand settles the deliveries that have been taken in, but for the last few.
func (s *seat[M]) releaseHand(keep int) {
	n := max(len(s.hand)-keep, 0)
	for _, a := range s.hand[:n] {
		a.done()
		a.recycle()
	}
	if s.hand = slices.Delete(s.hand, 0, n); len(s.hand) == 0 {
		s.hand, s.lingering = emptied(s.hand), 0
	}
}

// restUnopened ends the turn of a seat that has at most packets waiting for their opening.
func (s *seat[M]) restUnopened() error {
	if s.durable() {
		if err := s.save(); err != nil {
			return err
		}
	}
	s.releaseHand(0)
	s.leavePlace()
	s.leaveDesk()
	if giveUp := s.used.add(s.patience()); len(s.early) > 0 && !s.durable() && timeNow() < giveUp && !s.halted.Load() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ringBy(giveUp)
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
func (s *seat[M]) rest() error {
	s.leaveDesk()
	s.setbacks, s.asked = 0, s.asked&requestCancel
	if s.spent() {
		s.releaseHand(0)
		if s.again = len(s.pending) > 0; !s.again {
			if s.buryAs = 0; s.owed == "" && len(s.outbox) == 0 {
				s.buryAs = s.began
			}
			s.leavePlace()
			s.disposable = true
		}
		return nil
	}
	if s.runnable() || s.again || len(s.pending) > 0 && !s.heldBack() {
		s.again = true
		s.releaseHand(1)
		return nil
	}
	next := s.expires()
	for _, due := range [...]instant{s.wakeTime(), s.reportDue()} {
		if due != 0 {
			next = min(next, due)
		}
	}
	if s.leads {
		next = min(next, s.idleAt())
	}
	if !s.durable() {
		s.releaseHand(0)
		s.again = s.halted.Load()
		if len(s.links) > 1 {
			next = min(next, s.nextTick)
		}
	} else if look, err := s.restStored(timeNow(), next); err != nil || s.disposable {
		return err
	} else {
		next = look
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view.ended = s.ended()
	s.ringBy(next)
	return nil
}

// pinned reports whether a durable seat must stay in memory until its machine ends. It
// then looks at the store now and again, as another process may be the one to end it.
func (s *seat[M]) pinned() bool {
	service := s.service(s.core.role)
	return len(s.claims) > 0 || s.draining.Load() || service == nil || !service.serving()
}

// restStored leaves something in the network that brings a process back by the time
// due, and returns when this one should look again.
func (s *seat[M]) restStored(now, due instant) (look instant, _ error) {
	look = now.add(s.patience())
	if s.lingering == 0 {
		s.lingering = now
	}
	switch expiry := s.lingering.add(lingerTime); {
	case now < s.alarm && s.alarm <= due:
		s.releaseHand(0)
	case len(s.hand) > 0 && now < expiry:
		s.releaseHand(1)
		return min(due, expiry), nil
	default:
		if err := s.setAlarm(min(due, now.add(max(nearestHorizon, now.since(s.began))))); err != nil {
			return 0, err
		}
		s.releaseHand(0)
	}
	if len(s.pending) > 0 {
		if now >= s.used.add(lingerTime) {
			s.handBack(time.Second)
		}
		return now.add(lingerTime), nil
	}
	quiet := now.since(s.used)
	if s.pinned() {
		return now.add(min(max(quiet/2, lingerTime), s.patience())), nil
	}
	if quiet >= s.patience() {
		s.vacate()
	}
	return look, nil
}

// keptRoom is the most elements for which a seat keeps room between turns.
const keptRoom = 16

// emptied returns an empty slice, on the same array if that is small.
func emptied[T any](items []T) []T {
	if cap(items) > keptRoom {
		return nil
	}
	clear(items)
	return items[:0]
}
