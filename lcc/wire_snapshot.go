package lcc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
)

// A snapshot is a record as it is read from a store. Writing is done by hand, for speed.
type snapshot struct {
	Format      int             `json:"format"`
	Fingerprint string          `json:"fingerprint"`
	Began       instant         `json:"began"`
	Role        string          `json:"role"`
	Opening     json.RawMessage `json:"opening"`
	Moved       instant         `json:"moved"`
	Alarm       instant         `json:"alarm"`

	Machine json.RawMessage `json:"machine"`
	Lanes   *storedLanes    `json:"lanes"`
	Calls   uint64          `json:"calls"`
	Wakes   int64           `json:"wakes"`
	Mailbox []struct {
		From    ID              `json:"from"`
		Message json.RawMessage `json:"message"`
	} `json:"mailbox"`

	Peers map[ID]storedLink `json:"peers"`
	Early []struct {
		From     ID              `json:"from"`
		Envelope json.RawMessage `json:"envelope"`
	} `json:"early"`
	Outbox []struct {
		To    []ID            `json:"to"`
		Opens bool            `json:"opens"`
		Body  json.RawMessage `json:"body"`
	} `json:"outbox"`

	Reports    int64   `json:"reports"`
	ReportedAt instant `json:"reported_at"`
	Unreported bool    `json:"unreported"`

	End *struct {
		Starter bool         `json:"starter"`
		Error   *storedError `json:"error"`
		Owed    string       `json:"owed"`
		Cause   string       `json:"cause"`
	} `json:"end"`
	Over bool `json:"over"`
}

type storedLink struct {
	Sent     int64           `json:"sent"`
	Received int64           `json:"received"`
	Taken    int64           `json:"taken"`
	Heard    bool            `json:"heard"`
	Closed   bool            `json:"closed"`
	End      ending          `json:"end"`
	Load     int             `json:"load"`
	Asked    int64           `json:"asked"`
	Acked    int64           `json:"acked"`
	Report   json.RawMessage `json:"report"`
}

// storedLanes is the state of a machine that has entered a par.
type storedLanes struct {
	Current  int   `json:"current"`
	Repeat   bool  `json:"repeat"`
	Live     []int `json:"live"`
	Joining  []int `json:"joining"`
	Parents  []int `json:"parents"`
	Children []int `json:"children"`
}

// A storedError is the failure of a machine, as far as it can be kept.
type storedError struct {
	State string   `json:"state"`
	Text  string   `json:"text"`
	Kinds []string `json:"is"`
}

var errorKinds = map[string]error{
	"cast": ErrCast, "closed": ErrClosed, "unmet": ErrUnmet, "no_move": ErrNoMove, "peer_ended": ErrPeerEnded,
	"peer_failed": ErrPeerFailed, "deadlock": ErrDeadlock, "panic": ErrPanic, "not_portable": ErrNotPortable,
	"limit": ErrLimit, "mailbox_full": ErrMailboxFull, "stack_depth": ErrStackDepth, "message_size": ErrMessageSize,
	"snapshot_size": ErrSnapshotSize, "too_old": ErrTooOld, "idle_too_long": ErrIdleTooLong,
	"cancelled": context.Canceled, "deadline_exceeded": context.DeadlineExceeded,
}

func (e *storedError) Error() string { return e.Text }

func (e *storedError) Is(target error) bool {
	return slices.ContainsFunc(e.Kinds, func(kind string) bool { return errorKinds[kind] == target })
}

func storeError(err error) *storedError {
	e := &storedError{Text: err.Error(), Kinds: []string{}}
	if failure, ok := err.(*Error); ok {
		e.State, e.Text = failure.State, failure.Err.Error()
	}
	e.Text = strings.ToValidUTF8(e.Text[:min(len(e.Text), maxNameLength)], "?")
	for _, kind := range slices.Sorted(maps.Keys(errorKinds)) {
		if errors.Is(err, errorKinds[kind]) {
			e.Kinds = append(e.Kinds, kind)
		}
	}
	return e
}

// appendVariables writes a machine's variables, or only those that outlast its end.
func appendVariables(b []byte, m machine, ended bool) ([]byte, error) {
	w := valueWriter{text: append(b, '{')}
	m.Visit(func(name string, pointer any) {
		lasting := strings.HasPrefix(name, "@result") || strings.HasPrefix(name, "@bound")
		if name == "@state" || (lasting || !ended) && !isZeroValue(pointer) {
			w.write(name, pointer)
		}
	})
	return append(w.text, '}'), w.err
}

func restoreVariables(m machine, values []byte) error {
	r := newValueReader(values, false)
	m.Visit(r.read)
	return r.finish()
}

var digestSeed = maphash.MakeSeed()

// noteChanges finds out whether the steps of this turn did anything. A machine that is
// loaded runs its state again to learn what it waits for, and that is no change.
func (s *seat[M]) noteChanges() {
	changed := s.stepped
	if s.variables, s.variablesErr = nil, nil; s.durable() && s.stepped && !s.ended() {
		s.variables, s.variablesErr = appendVariables(make([]byte, 0, 512), s.core.machine, false)
		digest := maphash.Bytes(digestSeed, s.variables)
		changed, s.stored.digest = s.dirty || s.written > 0 || digest != s.stored.digest, digest
	}
	if s.stepped = false; changed {
		s.moved, s.dirty, s.unreported = timeNow(), true, true
	} else {
		s.context.calls = s.callsBefore // as whoever loads the snapshot will have it
	}
}

func (s *seat[M]) snapshot() (b []byte, err error) {
	b = putCount(append(make([]byte, 0, max(s.stored.size+256, 1024)), '{'), "format", wireFormat)
	b = putText(b, "fingerprint", s.protocol.Fingerprint)
	if s.charter != nil {
		if b, err = s.appendConversation(b); err != nil {
			return nil, err
		}
	}
	if len(s.early) > 0 {
		b = append(putKey(b, "early"), '[')
		for _, a := range s.early {
			b = putText(append(putComma(b), '{'), "from", a.from)
			b = append(putJSON(b, "envelope", a.data), '}')
		}
		b = append(b, ']')
	}
	b = append(b, '}')
	if limit := s.store.MaxSnapshot(); len(b) > limit {
		return nil, fmt.Errorf("%w: the machine, its mailbox and its output take %d bytes, and the limit is %d",
			ErrSnapshotSize, len(b), limit)
	}
	return b, nil
}

func (s *seat[M]) appendConversation(b []byte) (_ []byte, err error) {
	b = putCount(b, "began", s.began)
	b = putText(b, "role", s.charter.roleName(s.core.self))
	spent := s.spent()
	if !spent || slices.ContainsFunc(s.outbox, func(p bundle) bool { return p.opens }) {
		b = putJSON(b, "opening", s.charter.text)
	}
	switch m := s.core.machine; {
	case s.variables != nil && !s.ended():
		b, err = putJSON(b, "machine", s.variables), s.variablesErr
	case m != nil:
		b, err = appendVariables(putKey(b, "machine"), m, s.ended())
	default:
		b = putJSON(b, "machine", s.values)
	}
	if s.variables = nil; err != nil {
		return nil, err
	}
	if s.ended() {
		b = putFlag(append(putKey(b, "end"), '{'), "starter", s.leads)
		if s.err != nil {
			b, _ = appendValue(putKey(b, "error"), storeError(s.err))
		}
		b = append(putText(putText(b, "owed", s.owed), "cause", s.cause), '}')
	} else if b, err = s.appendCore(b); err != nil {
		return nil, err
	}
	if b = putFlag(b, "over", s.over); !spent {
		b = s.appendLinks(b)
	}
	if len(s.outbox) > 0 {
		b = append(putKey(b, "outbox"), '[')
		for _, bundle := range s.outbox {
			b = append(putKey(append(putComma(b), '{'), "to"), '[')
			for _, to := range bundle.to {
				b = putQuoted(putComma(b), to)
			}
			b = append(putKey(putFlag(append(b, ']'), "opens", bundle.opens), "body"), '{')
			b = append(append(b, bytes.TrimPrefix(bundle.body, []byte(","))...), '}', '}')
		}
		b = append(b, ']')
	}
	return b, nil
}

// appendCore writes what a live machine has besides its variables.
func (r *record[M]) appendCore(b []byte) (_ []byte, err error) {
	c := &r.core
	b = putCount(b, "calls", r.context.calls-r.callBase)
	b = putCount(b, "wakes", r.wakes)
	if c.forked {
		lanes := storedLanes{Current: c.lane, Repeat: c.repeat}
		lanes.Live, lanes.Joining = slices.AppendSeq([]int{}, members(c.live)), slices.AppendSeq([]int{}, members(c.joining))
		for _, lane := range c.lanes {
			lanes.Parents, lanes.Children = append(lanes.Parents, lane.parent), append(lanes.Children, lane.children)
		}
		b, _ = appendValue(putKey(b, "lanes"), &lanes)
	}
	if c.mail.size == 0 {
		return b, nil
	}
	b = append(putKey(b, "mailbox"), '[')
	for e := c.Oldest(); e != nil; e = c.Next() {
		b = putText(append(putComma(b), '{'), "from", c.Sender(e))
		if b, err = c.protocol.appendMessage(putKey(b, "message"), e, c.role); err != nil {
			return nil, err
		}
		b = append(b, '}')
	}
	return append(b, ']'), nil
}

func (r *record[M]) appendLinks(b []byte) []byte {
	b = putCount(b, "moved", r.moved)
	b = putCount(b, "alarm", r.alarm)
	if !r.leads {
		b = putCount(b, "reports", r.reports)
		b = putCount(b, "reported_at", r.reportedAt)
		b = putFlag(b, "unreported", r.unreported)
	}
	b = append(putKey(b, "peers"), '{')
	for agent, fate := range r.stage.fates {
		if r.links[agent] == nil && (fate == fateOpen || agent == r.core.self) {
			continue
		}
		l := r.link(agent)
		b = putCount(append(putName(b, r.charter.ids[agent]), '{'), "sent", l.sent)
		b = putCount(b, "received", l.received)
		b = putCount(b, "taken", l.taken)
		b = putFlag(b, "heard", l.heard)
		b = putFlag(b, "closed", l.closed)
		b = putText(b, "end", [...]ending{fateFinished: endFinished, fateFailed: endFailed}[fate])
		b = putCount(b, "load", l.load)
		b = putCount(b, "asked", l.asked)
		b = putCount(b, "acked", l.acked)
		if l.report != nil {
			b = l.report.append(putKey(b, "report"))
		}
		b = append(b, '}')
	}
	return append(b, '}')
}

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
