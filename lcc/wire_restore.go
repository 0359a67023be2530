package lcc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
)

func parseSnapshot(data []byte) (*snapshot, error) {
	var stored snapshot
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err := d.Decode(&stored)
	if stored.Format != wireFormat && (err == nil || stored.Format != 0) {
		return nil, fmt.Errorf("got format %d, want %d", stored.Format, wireFormat)
	}
	return &stored, err
}

// restore fills an empty record from a snapshot. The machine is built when it is needed.
func (s *seat[M]) restore(data []byte) error {
	stored, err := parseSnapshot(data)
	if err != nil {
		return err
	}
	// What a tombstone says of late packets holds in any version of the protocol.
	if stored.Fingerprint != s.protocol.Fingerprint && stored.Began != 0 {
		if stored.End == nil || stored.Peers != nil || len(s.claims)+len(s.applicants) > 0 {
			return fmt.Errorf("it is of another version of %s: got fingerprint %s, want %s",
				s.protocol.Name, stored.Fingerprint, s.protocol.Fingerprint)
		}
		stored.Machine = nil
	}
	for _, held := range stored.Early {
		a := &arrival{from: held.From, data: held.Envelope}
		if err := a.parse(a.data); err != nil {
			return err
		}
		s.early = append(s.early, a)
	}
	if stored.Began == 0 {
		return nil
	}
	if err := s.restoreSeating(stored); err != nil {
		return err
	}
	s.stored.size, s.stored.digest = len(data), maphash.Bytes(digestSeed, stored.Machine)
	s.values, s.made, s.over = stored.Machine, stored.Machine != nil, stored.Over
	s.moved, s.alarm, s.wakes, s.context.calls = stored.Moved, stored.Alarm, stored.Wakes, stored.Calls
	s.reports, s.reportedAt, s.unreported = stored.Reports, stored.ReportedAt, stored.Unreported
	for _, p := range stored.Outbox {
		if len(p.Body) < 2 || p.Body[0] != '{' || p.Opens && stored.Opening == nil {
			return errors.New("its outbox is malformed")
		}
		body := bytes.TrimSpace(p.Body[1 : len(p.Body)-1])
		if len(body) > 0 {
			body = append([]byte{','}, body...)
		}
		s.outbox, s.resend = append(s.outbox, bundle{p.To, p.Opens, body}), true
	}
	if end := stored.End; end != nil {
		s.stage.recordEnd(s.core.self, end.Error != nil)
		s.notified, s.owed, s.endDue = true, end.Owed, end.Owed == owedAlways
		s.cause = end.Cause
		if end.Error != nil {
			s.err = &Error{Conversation: s.name, Agent: s.agent, Role: stored.Role, State: end.Error.State, Err: end.Error}
		}
	}
	return errors.Join(s.restoreLinks(stored), s.restoreMailbox(stored), s.core.restoreLanes(stored.Lanes))
}

func (s *seat[M]) restoreSeating(stored *snapshot) (err error) {
	roles := roleTable(s.protocol.Roles)
	role := roles.named([]byte(stored.Role))
	if role < 0 || roles[role].isAlias() {
		return fmt.Errorf("the protocol has no role %q", stored.Role)
	}
	c := &charter{limits: defaultConfig.limits}
	if stored.Opening == nil && stored.End != nil {
		// A tombstone keeps no cast, so the agent stands alone.
		c.roster, _ = newRoster(s.protocol.Name, roles, role, s.agent, nil)
	} else if c, err = s.readCharter(stored.Opening); err != nil {
		return err
	}
	parent, cfg := context.Background(), s.node.config
	if len(s.claims) > 0 {
		parent, cfg = s.claims[0].scope.parent, s.claims[0].config
	} else if service := s.service(role); service != nil {
		parent = context.WithoutCancel(service.ctx)
	}
	if s.begin(c, stored.Began, parent, cfg); s.core.role != role {
		return fmt.Errorf("its cast does not have the agent as %s", stored.Role)
	}
	if stored.End != nil {
		s.leads = stored.End.Starter
	}
	return nil
}

func (r *record[M]) restoreLinks(stored *snapshot) error {
	for id, peer := range stored.Peers {
		agent := r.charter.search(id)
		if agent < 0 || peer.End != "" && peer.End != endFinished && peer.End != endFailed {
			return fmt.Errorf("the peer %q is not in the cast, or has an unknown end", string(id))
		}
		l := r.link(agent)
		l.traffic, l.taken, l.heard, l.closed = traffic{peer.Sent, peer.Received}, peer.Taken, peer.Heard, peer.Closed
		l.load, l.asked, l.acked = peer.Load, peer.Asked, peer.Acked
		if r.taken += l.taken; peer.End != "" {
			r.recordPeerEnd(agent, peer.End == endFailed)
		}
		if peer.Report != nil {
			text := scanner{data: peer.Report}
			if l.report = scanReport(&text); text.finish() != nil {
				return text.err
			}
			if !r.charter.holdsAll(l.report.counts) {
				return errReportOfStranger
			}
		}
	}
	return nil
}

func (s *seat[M]) restoreMailbox(stored *snapshot) error {
	for _, held := range stored.Mailbox {
		from := s.charter.search(held.From)
		if from < 0 {
			return errNotInCast
		}
		e, err := s.scanMail(&scanner{data: held.Message}, from)
		if err != nil {
			return err
		}
		s.link(from).unread++
		s.core.mail.put(e)
	}
	return nil
}

func (c *Core[M]) restoreLanes(stored *storedLanes) error {
	if stored == nil {
		return nil
	}
	n := len(stored.Parents)
	if n > MaxLanes || len(stored.Children) != n || len(stored.Live) == 0 ||
		slices.ContainsFunc(slices.Concat(stored.Live, stored.Joining, stored.Parents, []int{stored.Current}),
			func(lane int) bool { return lane < 0 || lane >= n }) {
		return errors.New("its lanes are malformed")
	}
	c.forked, c.lane, c.repeat, c.live, c.lanes = true, stored.Current, stored.Repeat, 0, make([]lane, n)
	for i := range c.lanes {
		c.lanes[i].parent, c.lanes[i].children = stored.Parents[i], stored.Children[i]
	}
	for _, lane := range stored.Live {
		c.live |= 1 << lane
	}
	for _, lane := range stored.Joining {
		c.joining |= 1 << lane
	}
	return nil
}
