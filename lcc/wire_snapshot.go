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
	w := newValueWriter(b)
	m.Visit(func(name string, pointer any) {
		if _, unused := pointer.(Unused); unused {
			return
		}
		lasting := strings.HasPrefix(name, "@result") || strings.HasPrefix(name, "@bound")
		if name == "@state" || (lasting || !ended) && !isZeroValue(pointer) {
			w.write(name, pointer)
		}
	})
	return w.finish()
}

func restoreVariables(m machine, values []byte) error {
	r := newValueReader(values, false)
	m.Visit(r.visitor)
	return r.finish()
}

var digestSeed = maphash.MakeSeed()

// noteChanges finds out whether the steps of this turn did anything. A machine that is
// loaded runs its state again to learn what it waits for, and that is no change.
func (s *seat[M]) noteChanges() {
	changed := s.stepped
	if s.stepped {
		s.now = timeNow()
	}
	if s.variables, s.variablesErr = nil, nil; s.durable() && s.stepped && !s.ended() {
		s.variables, s.variablesErr = appendVariables(s.desk.variables[:0], s.core.machine, false)
		s.desk.variables = s.variables
		digest := maphash.Bytes(digestSeed, s.variables)
		changed, s.stored.digest = s.dirty || s.written > 0 || digest != s.stored.digest, digest
	}
	if s.stepped = false; changed {
		s.moved, s.dirty, s.unreported = s.now, true, true
	} else {
		s.context.calls = s.callsBefore // as whoever loads the snapshot will have it
	}
}

func (s *seat[M]) snapshot() (b []byte, err error) {
	b = putCount(append(s.desk.snapshot[:0], '{'), "format", wireFormat)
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
	s.desk.snapshot = b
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
