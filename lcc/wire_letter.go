package lcc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// wireFormat is the version of envelopes and snapshots, which docs/wire.md describes.
const wireFormat = 1

// maxNameLength bounds the bytes in the id of a conversation or an agent.
const maxNameLength = 1024

// A letter is the envelope of one packet. Its messages and then its end notice are
// the items that sequence numbers count. All else in it may be repeated, and may
// come in any order.
type letter struct {
	conversation string
	began        instant // tells apart conversations with one id
	opening      []byte  // a charter

	seq      int64 // of the first item
	messages []byte
	count    int64 // of messages
	end      ending

	report *report
	over   verdict

	ask, full, closed, probe bool
	ack, sent                int64

	timer instant
	wake  string
}

// An ending is how an agent ended, as its peers learn it.
type ending string

const (
	endFinished  ending = "finished"
	endFailed    ending = "failed"
	endCancelled ending = "cancelled" // the starter only
)

// A verdict is why a whole conversation is over.
type verdict string

const (
	overFinished verdict = "finished"
	overDeadlock verdict = "deadlock"
	overIdle     verdict = "idle_too_long"
	overLost     verdict = "lost"
)

func (l *letter) items() int64 {
	if l.end != "" {
		return l.count + 1
	}
	return l.count
}

// own reports whether the letter is one that an agent writes to itself.
func (l *letter) own() bool { return l.timer != 0 || l.wake != "" }

func (l *letter) parse(data []byte) error {
	s, format := scanner{data: data}, int64(0)
	for key := range s.keys() {
		switch string(key) {
		case "format":
			if format = s.count(); format != wireFormat {
				s.fail("got format %d, want %d", format, wireFormat)
			}
		case "conversation":
			l.conversation = string(s.text())
		case "began":
			l.began = s.instant()
		case "opening":
			l.opening = s.value()
		case "seq":
			l.seq = s.count()
		case "messages":
			start := s.at
			l.count = 0
			for range s.elements() {
				s.value()
				l.count++
			}
			l.messages = data[start:s.at]
		case "end":
			l.end = oneOf(&s, endFinished, endFailed, endCancelled)
		case "report":
			l.report = scanReport(&s)
		case "over":
			l.over = oneOf(&s, overFinished, overDeadlock, overIdle, overLost)
		case "ask":
			l.ask = s.flag()
		case "ack":
			l.ack = s.count()
		case "full":
			l.full = s.flag()
		case "closed":
			l.closed = s.flag()
		case "probe":
			l.probe = s.flag()
		case "sent":
			l.sent = s.count()
		case "timer":
			l.timer = s.instant()
		case "wake":
			l.wake = string(s.text())
		default:
			s.unknown(key)
		}
	}
	switch err := s.finish(); {
	case len(l.conversation) > maxNameLength:
		l.conversation = ""
		return fmt.Errorf("the conversation's id is over %d bytes", maxNameLength)
	case err != nil:
		return err
	case format == 0 || l.conversation == "" || l.began == 0:
		return errors.New("format, conversation and began are required")
	case (l.seq == 0) != (l.items() == 0):
		return errors.New("seq must come with messages or an end, and they with it")
	}
	return nil
}

// appendBody writes the members that follow the opening, each after a comma.
func (l *letter) appendBody(b []byte) []byte {
	b = putCount(b, "seq", l.seq)
	b = putJSON(b, "messages", l.messages)
	b = putText(b, "end", l.end)
	if l.report != nil {
		b = l.report.append(putKey(b, "report"))
	}
	b = putText(b, "over", l.over)
	b = putFlag(b, "ask", l.ask)
	b = putCount(b, "ack", l.ack)
	b = putFlag(b, "full", l.full)
	b = putFlag(b, "closed", l.closed)
	b = putFlag(b, "probe", l.probe)
	b = putCount(b, "sent", l.sent)
	b = putCount(b, "timer", l.timer)
	return putText(b, "wake", l.wake)
}

// sealLetter makes a whole envelope of a body.
func sealLetter(conversation string, began instant, opening, body []byte) []byte {
	b := make([]byte, 0, 72+len(conversation)+len(opening)+len(body))
	b = putCount(append(b, '{'), "format", wireFormat)
	b = putText(b, "conversation", conversation)
	b = putCount(b, "began", began)
	b = putJSON(b, "opening", opening)
	return append(append(b, body...), '}')
}

// A report tells the starter's seat how an agent stands.
type report struct {
	number int64
	state  activity
	moved  instant // when it last did anything
	until  instant // its timer
	counts map[ID]traffic
}

type activity string

const (
	isIdle    activity = "idle"
	isWaiting activity = "waiting" // for a message, a timer or an end
	isAsking  activity = "asking"  // also for a Wake
	isBusy    activity = "busy"
	isEnded   activity = "ended"
)

// traffic counts the items between an agent and one peer.
type traffic struct{ sent, received int64 }

func (r *report) append(b []byte) []byte {
	b = putCount(append(b, '{'), "number", r.number)
	b = putText(b, "state", r.state)
	b = putCount(b, "moved", r.moved)
	b = putCount(b, "until", r.until)
	b = append(putKey(b, "counts"), '{')
	peers := make([]ID, 0, 8)
	for peer := range r.counts {
		peers = append(peers, peer)
	}
	slices.Sort(peers)
	for _, peer := range peers {
		b = strconv.AppendInt(append(putName(b, peer), '['), r.counts[peer].sent, 10)
		b = append(strconv.AppendInt(append(b, ','), r.counts[peer].received, 10), ']')
	}
	return append(b, '}', '}')
}

func scanReport(s *scanner) *report {
	r := &report{counts: make(map[ID]traffic)}
	for key := range s.keys() {
		switch string(key) {
		case "number":
			r.number = s.count()
		case "state":
			r.state = oneOf(s, isIdle, isWaiting, isAsking, isBusy, isEnded)
		case "moved":
			r.moved = s.instant()
		case "until":
			r.until = s.instant()
		case "counts":
			for peer := range s.keys() {
				s.expect('[')
				sent := s.count()
				s.expect(',')
				r.counts[ID(peer)] = traffic{sent, s.count()}
				s.expect(']')
			}
		default:
			s.unknown(key)
		}
	}
	if r.number == 0 || r.state == "" {
		s.fail("a report needs a number and a state")
	}
	return r
}

// wildcard is the name of [AnyRole] in a clause tag.
const wildcard = "_"

func (t roleTable) tag(role Role) string {
	if role == AnyRole {
		return wildcard
	}
	return t[role].Name
}

// named returns the role or alias of a name, and untagged if there is none.
func (t roleTable) named(name []byte) Role {
	for role := range t {
		if t[role].Name == string(name) {
			return Role(role)
		}
	}
	if string(name) == wildcard {
		return AnyRole
	}
	return untagged
}

// appendMessage writes a message for an agent cast as receiver.
func (p *Protocol[M]) appendMessage(b []byte, e *Envelope[M], receiver Role) (_ []byte, err error) {
	b = putText(append(b, '{'), "name", p.Messages[e.Kind])
	if e.sentAs != e.Role {
		b = putText(b, "as", roleTable(p.Roles).tag(e.sentAs))
	}
	if e.sentTo != receiver {
		b = putText(b, "to", roleTable(p.Roles).tag(e.sentTo))
	}
	w := valueWriter{text: append(putKey(b, "args"), '{')}
	p.visitArguments(e.Kind, &e.Body, w.write)
	if w.err != nil {
		return nil, fmt.Errorf("cannot send %s: %w", p.Messages[e.Kind], w.err)
	}
	return append(w.text, '}', '}'), nil
}

func (p *Protocol[M]) visitArguments(kind Kind, body *M, visit Visitor) {
	if p.Visit != nil {
		p.Visit(kind, body, visit)
	}
}

// scanMessage reads into e a message from an agent cast as sender to one cast as receiver.
func (p *Protocol[M]) scanMessage(s *scanner, e *Envelope[M], sender, receiver Role) {
	roles := roleTable(p.Roles)
	e.Role, e.sentAs, e.sentTo = sender, sender, receiver
	var name, args []byte
	for key := range s.keys() {
		switch string(key) {
		case "name":
			name = s.text()
		case "as":
			e.sentAs = roles.named(s.text())
		case "to":
			e.sentTo = roles.named(s.text())
		case "args":
			args = s.value()
		default:
			s.unknown(key)
		}
	}
	e.Kind = Kind(slices.IndexFunc(p.Messages, func(known string) bool { return known == string(name) }))
	switch sends := roles[sender].Sends; {
	case s.err != nil:
	case e.Kind < 0:
		s.fail("the protocol has no message %.40q", name)
	case sends != nil && !slices.Contains(sends, e.Kind):
		s.fail("the role %s does not send %s", roles[sender].Name, name)
	case e.sentAs == untagged || e.sentTo == untagged || !roles.plays(sender, e.sentAs) || !roles.plays(receiver, e.sentTo):
		s.fail("%s is tagged with a role that its sender or receiver does not play", name)
	default:
		r := newValueReader(args, true)
		p.visitArguments(e.Kind, &e.Body, r.read)
		if err := r.finish(); err != nil {
			s.fail("%s: %w", name, err)
		}
	}
}

// A valueWriter writes what a Visitor is shown as members of an object.
type valueWriter struct {
	text []byte
	err  error
}

func (w *valueWriter) write(name string, pointer any) {
	if w.err != nil {
		return
	}
	var err error
	if w.text, err = appendValue(putName(w.text, name), pointer); err != nil {
		w.err = fmt.Errorf("%s is %w: %w", name, ErrNotPortable, err)
	}
}

// A valueReader sets what a Visitor is shown from the members of an object.
type valueReader struct {
	unread   []namedValue
	required bool // else a missing value is zero
	err      error
}

type namedValue struct{ name, value []byte }

// maxValues is more than any message or machine has, and bounds the work on one that lies.
const maxValues = 1 << 14

func newValueReader(object []byte, required bool) *valueReader {
	r := &valueReader{required: required}
	if object == nil {
		return r
	}
	s := scanner{data: object}
	for name := range s.keys() {
		if r.unread = append(r.unread, namedValue{name, s.value()}); len(r.unread) > maxValues {
			s.fail("there are too many values")
		}
	}
	r.err = s.finish()
	return r
}

func (r *valueReader) read(name string, pointer any) {
	i := slices.IndexFunc(r.unread, func(v namedValue) bool { return string(v.name) == name })
	switch {
	case r.err != nil:
	case i < 0 && r.required:
		r.err = fmt.Errorf("%s is missing", name)
	case i < 0:
		zeroValue(pointer)
	default:
		if !r.required {
			zeroValue(pointer)
		}
		if err := decodeValue(r.unread[i].value, pointer); err != nil {
			r.err = fmt.Errorf("%s: %w", name, err)
		}
		r.unread = slices.Delete(r.unread, i, i+1)
	}
}

func (r *valueReader) finish() error {
	if r.err == nil && len(r.unread) > 0 {
		return fmt.Errorf("unknown key %.40q", r.unread[0].name)
	}
	return r.err
}

// checkTypes returns an error for the first value shown whose type cannot travel.
func checkTypes(show func(Visitor)) (first error) {
	show(func(name string, pointer any) {
		if err := portable(pointer); err != nil {
			first = cmp.Or(first, fmt.Errorf("%s is %w: %w", name, ErrNotPortable, err))
		}
	})
	return first
}

func (p *Protocol[M]) checkMessageTypes() error {
	for kind, name := range p.Messages {
		if err := checkTypes(func(v Visitor) { p.visitArguments(Kind(kind), new(M), v) }); err != nil {
			return fmt.Errorf("in the message %s, %w", name, err)
		}
	}
	return nil
}
