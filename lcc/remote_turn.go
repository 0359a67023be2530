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
	// stepsPerTurn bounds the steps without output between looks at the queue.
	stepsPerTurn = 64
)

func (s *seat[M]) turn() error {
	if s.durable() && s.halted.Load() {
		return ErrClosed
	}
	if s.record == nil && len(s.pending)+len(s.applicants)+len(s.claims) == 0 && s.asked&requestCancel == 0 {
		s.vacate()
		return nil
	}
	if err := s.load(); err != nil {
		return err
	}
	s.admitClaims()
	if err := s.takeIn(); err != nil {
		return err
	}
	if s.charter == nil {
		return s.restUnopened()
	}
	if !s.spent() || s.endDue || s.dirty || len(s.hand)+len(s.claims) > 0 {
		if err := s.play(); err != nil {
			return err
		}
	}
	return s.rest()
}

// play takes a step and commits it.
func (s *seat[M]) play() error {
	if !s.spent() {
		if err := s.takePlace(s.node.config.limits.Conversations, false); err != nil && !s.ended() {
			return err
		}
	}
	if err := s.publish(true); err != nil {
		return err
	}
	if err := s.advance(); err != nil {
		return err
	}
	if s.durable() && s.halted.Load() {
		return ErrClosed
	}
	if !s.spent() {
		s.conclude(timeNow())
	}
	if err := s.commit(); err != nil {
		return err
	}
	if s.ended() {
		return s.finish()
	}
	return nil
}

// load brings the record from the store, unless the one in memory will do. If that is
// out of date, the next save says so.
func (s *seat[M]) load() error {
	if s.record != nil {
		s.fresh = false
		attaching := len(s.claims) == 0 && slices.ContainsFunc(s.applicants, func(c *claim[M]) bool { return c.config.attach })
		if !s.durable() || s.dirty || !attaching && !s.suspect() {
			return nil
		}
		if attaching {
			s.forget() // so that the machine is built with the caller's handler
		}
	} else if !s.durable() || s.brandNew() {
		s.record = &record[M]{fresh: true}
		return nil
	}
	data, revision, err := s.store.Load(s.ctx, s.snapshotKey(s.name))
	if err != nil {
		return err
	}
	if s.record != nil && s.revision == revision {
		s.fresh = true
		return nil
	}
	if s.record != nil {
		s.contested.Store(int64(timeNow().add(s.patience())))
	}
	s.forget()
	s.record = &record[M]{revision: revision, fresh: true}
	if revision == 0 {
		if len(s.claims) > 0 {
			return fmt.Errorf("%w: it is no longer in the store", ErrBadSnapshot)
		}
		return nil
	}
	if err := s.restore(data); err != nil {
		return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
	}
	return nil
}

// brandNew reports whether the seat is for an id that has just been made up.
func (s *seat[M]) brandNew() bool {
	return len(s.pending) == 0 && len(s.applicants) == 1 && s.applicants[0].config.conversation == "" && !s.applicants[0].tried
}

// suspect reports whether this turn must not rely on the record in memory.
func (s *seat[M]) suspect() bool {
	if s.charter == nil || len(s.applicants) > 0 || instant(s.contested.Load()) > s.turnBegan {
		return true
	}
	if s.asked&requestLook != 0 && len(s.pending) == 0 && s.pinned() {
		return true
	}
	return slices.ContainsFunc(s.pending, func(a *arrival) bool {
		var l link
		if from := s.charter.search(a.from); from >= 0 && s.links[from] != nil {
			l = *s.links[from]
		}
		return a.own() || a.began != s.began || a.seq > l.received+window || a.ack > l.sent
	})
}

// advance lets the machine do what it can before its output must go out.
func (s *seat[M]) advance() error {
	now, stop := timeNow(), s.show()
	if !s.durable() {
		if s.checkContact(now); s.halted.Load() {
			s.halt(errNodeClosed)
		}
	}
	if now >= s.expires() {
		s.halt(s.stage.limits.tooOld())
	}
	if s.ended() {
		if s.notified && !s.over && (now >= s.expires() || s.halted.Load()) {
			s.over, s.dirty = true, true
		}
		return nil
	}
	if s.made {
		if err := s.build(); err != nil {
			return err
		}
	}
	if wake := s.wakeTime(); wake != 0 && wake <= now {
		s.core.unpark()
	}
	if s.asked&requestWake != 0 && s.made {
		s.wakes++
		s.dirty, s.reportedAt = true, 0
		s.core.unpark()
	}
	s.asked &^= requestWake
	s.callsBefore = s.context.calls
	failing := cmp.Or(stop, s.doom, s.verdict.failure(&s.stage.limits))
	for n := 0; n < stepsPerTurn && failing == nil && !s.unannounced && s.written == 0 && s.runnable(); n++ {
		s.feeding, s.stepped = false, true
		s.step(&s.context)
		s.sent, s.uncollected = envelopeQueue[M]{}, 0
		if s.context.stopped.Load() || s.core.hasInbox.Load() {
			break
		}
	}
	if s.context.stopped.Load() || s.ended() {
		failing = cmp.Or(s.show(), failing)
	}
	if failure, ok := s.err.(*Error); ok {
		failure.Err = withCause(failure.Err, failing)
	}
	if failing != nil {
		s.fail(failing)
	}
	s.noteChanges()
	s.warnSenders()
	return nil
}

// failure returns the error of a verdict that stops a machine whatever it is doing.
func (v verdict) failure(limits *Limits) error {
	if v == overDeadlock {
		return nil
	}
	return v.cause(limits)
}

// warnSenders fails those who keep filling the mailbox of a machine that takes nothing from it.
func (s *seat[M]) warnSenders() {
	if s.ended() || s.core.mail.size <= s.stage.limits.Mailbox || !s.core.waiting() {
		return
	}
	for _, a := range s.hand {
		if from := s.charter.search(a.from); a.count > 0 && !s.gone(from) {
			s.draftTo(from).full = true
		}
	}
}

// build makes the machine, unless it is in memory.
func (s *seat[M]) build() error {
	if s.core.machine != nil {
		return nil
	}
	var m machine
	if len(s.claims) > 0 {
		m = s.claims[0].build(&s.core)
	} else if service := s.service(s.core.role); service == nil {
		return errElsewhere
	} else if m = s.callFactory(service); m == nil {
		return nil
	}
	if s.values != nil {
		if err := restoreVariables(m, s.values); err != nil {
			return fmt.Errorf("%w: %w", ErrBadSnapshot, err)
		}
	}
	s.core.machine, s.values = m, nil
	if s.durable() && !s.leads {
		if err := checkTypes(m.Visit); err != nil {
			s.fail(err)
		}
	}
	return nil
}

// callFactory returns a served machine, or else fails the agent.
func (s *seat[M]) callFactory(service *Service) machine {
	returned := false
	defer func() {
		if !returned {
			s.fail(crashed(recover()))
		}
	}()
	m, err := service.factory.(factory[M])(&s.context, &s.core)
	if returned = true; err != nil {
		s.fail(err)
		return nil
	}
	return m
}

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
	packet := s.packet(s.agent, s.name, s.began, nil, (&letter{timer: due}).appendBody(nil))
	packet.Due = due.time()
	if err := s.network.Publish(s.ctx, []Packet{packet}); err != nil {
		return err
	}
	s.alarm = due
	return nil
}

// publish sends the outbox. With again, that is one which a snapshot held.
func (s *seat[M]) publish(again bool) error {
	if len(s.outbox) == 0 || again && !s.resend {
		return nil
	}
	packets := make([]Packet, 0, len(s.outbox)+len(s.outbox[0].to))
	for _, bundle := range s.outbox {
		var opening []byte
		if bundle.opens {
			opening = s.charter.text
		}
		for _, to := range bundle.to {
			if agent := s.charter.search(to); !again || agent < 0 || agent == s.charter.starter || !s.gone(agent) {
				packets = append(packets, s.packet(to, s.name, s.began, opening, bundle.body))
			}
		}
	}
	s.outbox, s.resend = nil, false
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
		s.endCalled = true
		s.show()
		s.announce()
	}
	if s.endDue {
		if s.endDue = false; s.err != nil && len(s.claims) == 0 {
			logger := s.stage.logger
			if service := s.service(s.core.role); service != nil {
				logger = cmp.Or(service.config.logger, logger)
			}
			logFailure(context.WithoutCancel(&s.context), logger, s.protocol.Name, s.err)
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
	}
	if s.hand = slices.Delete(s.hand, 0, n); len(s.hand) == 0 {
		s.hand, s.lingering = nil, 0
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
	now := timeNow()
	if s.runnable() || s.again || len(s.pending) > 0 && !s.heldBack() {
		s.again = true
		s.releaseHand(1)
		return nil
	}
	s.core.blanks = envelopeStock[M]{}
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
	} else if look, err := s.restStored(now, next); err != nil || s.disposable {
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
