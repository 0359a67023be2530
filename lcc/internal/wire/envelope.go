// Package wire defines what networked nodes send and store: the envelope, the snapshot and
// the journal's entries. docs/wire.md says what each key means.
package wire

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

const format = 1

// An Envelope is the content of one packet. Its messages and then its end notice are the items
// that sequence numbers count. All else in it may be repeated, and may come in any order.
type Envelope struct {
	Conversation []byte
	Began        Instant // tells apart conversations with one id
	Opening      []byte  // the text of an [Opening]

	Seq      int64  // of the first item
	Messages []byte // an array
	Count    int64  // of messages
	End      End

	Report *Report
	Over   Over

	Ask, Full, Closed, Probe bool
	Ack, Sent                int64

	Timer  Instant
	Wake   string
	Cancel bool
	Resume bool

	Outside []byte // a message of an outside role
	Key     string // which tells a repeat of it
}

// An End is how an agent ended, as its peers learn it.
type End string

// The ways to end.
const (
	EndFinished  End = "finished"
	EndFailed    End = "failed"
	EndCancelled End = "cancelled" // the starter only
)

// An Over is why a whole conversation is over.
type Over string

// The reasons.
const (
	OverFinished Over = "finished"
	OverDeadlock Over = "deadlock"
	OverIdle     Over = "idle_too_long"
	OverLost     Over = "lost"
)

// Items returns the number of items in the envelope.
func (e *Envelope) Items() int64 {
	if e.End != "" {
		return e.Count + 1
	}
	return e.Count
}

// ToSelf reports whether the envelope is one that an agent sends to itself.
func (e *Envelope) ToSelf() bool {
	return e.Timer != 0 || e.Wake != "" || e.Cancel || e.Resume || e.Outside != nil
}

// IsMail reports whether the envelope has something for the machine to take, and so has a place in the order of time.
func (e *Envelope) IsMail() bool { return e.Seq != 0 || e.Outside != nil }

// Parse fills a zero envelope, which then refers to data.
func (e *Envelope) Parse(data []byte) error {
	s, version := jsontext.Scan(data), int64(0)
	for key := range s.Keys() {
		switch string(key) {
		case "format":
			version = s.Count()
			if version != format {
				s.Fail("got format %d, want %d", version, format)
			}
		case "conversation":
			e.Conversation = s.Text()
		case "began":
			e.Began = Instant(s.Count())
		case "opening":
			refuseRepeat(&s, key, e.Opening != nil)
			e.Opening = s.Value()
		case "seq":
			e.Seq = s.Count()
		case "messages":
			refuseRepeat(&s, key, e.Messages != nil)
			e.Messages, e.Count = s.Array()
		case "end":
			e.End = jsontext.OneOf(&s, EndFinished, EndFailed, EndCancelled)
		case "report":
			refuseRepeat(&s, key, e.Report != nil)
			e.Report = scanReport(&s)
		case "over":
			e.Over = jsontext.OneOf(&s, OverFinished, OverDeadlock, OverIdle, OverLost)
		case "ask":
			e.Ask = s.Flag()
		case "ack":
			e.Ack = s.Count()
		case "full":
			e.Full = s.Flag()
		case "closed":
			e.Closed = s.Flag()
		case "probe":
			e.Probe = s.Flag()
		case "sent":
			e.Sent = s.Count()
		case "timer":
			e.Timer = Instant(s.Count())
		case "cancel":
			e.Cancel = s.Flag()
		case "resume":
			e.Resume = s.Flag()
		case "outside":
			refuseRepeat(&s, key, e.Outside != nil)
			e.Outside = s.Value()
		case "key":
			e.Key = string(s.Text())
		case "wake":
			e.Wake = string(s.Text())
		default:
			s.Unknown(key)
		}
	}
	switch err := s.Finish(); {
	case len(e.Conversation) > maxNameLength:
		e.Conversation = nil
		return fmt.Errorf("the conversation's id is over %d bytes", maxNameLength)
	case err != nil:
		return err
	case version == 0 || len(e.Conversation) == 0 || e.Began == 0:
		return errors.New("format, conversation and began are required")
	case (e.Seq == 0) != (e.Items() == 0):
		return errors.New("seq must come with messages or an end, and they with it")
	case (e.Key == "") != (e.Outside == nil) || len(e.Key) > keyLength:
		return fmt.Errorf("outside must come with a key of at most %d bytes, and that with it", keyLength)
	}
	return nil
}

// refuseRepeat is for the keys whose last value cannot simply hold. Nothing would check that an
// earlier opening or array of messages is JSON, and other readers merge two reports into one.
func refuseRepeat(s *jsontext.Scanner, key []byte, seen bool) {
	if seen {
		s.Fail("the key %q is repeated", key)
	}
}

// AppendBody writes the members that follow the opening, each after a comma.
func (e *Envelope) AppendBody(b []byte) []byte {
	b = jsontext.PutCount(b, "seq", e.Seq)
	b = jsontext.PutJSON(b, "messages", e.Messages)
	b = jsontext.PutText(b, "end", e.End)
	if e.Report != nil {
		b = e.Report.Append(jsontext.PutKey(b, "report"))
	}
	b = jsontext.PutText(b, "over", e.Over)
	b = jsontext.PutFlag(b, "ask", e.Ask)
	b = jsontext.PutCount(b, "ack", e.Ack)
	b = jsontext.PutFlag(b, "full", e.Full)
	b = jsontext.PutFlag(b, "closed", e.Closed)
	b = jsontext.PutFlag(b, "probe", e.Probe)
	b = jsontext.PutCount(b, "sent", e.Sent)
	b = jsontext.PutCount(b, "timer", e.Timer)
	b = jsontext.PutFlag(b, "cancel", e.Cancel)
	b = jsontext.PutFlag(b, "resume", e.Resume)
	b = jsontext.PutJSON(b, "outside", e.Outside)
	b = jsontext.PutText(b, "key", e.Key)
	return jsontext.PutText(b, "wake", e.Wake)
}

// A Head is the start of each envelope of one conversation.
type Head []byte

// NewHead writes a head into the memory of another, which may be nil.
func NewHead(spare Head, conversation string, began Instant) Head {
	b := jsontext.PutCount(append(spare[:0], '{'), "format", format)
	b = jsontext.PutText(b, "conversation", conversation)
	return jsontext.PutCount(b, "began", began)
}

// Enclose writes the whole envelope of a body.
func (h Head) Enclose(b, opening, body []byte) []byte {
	b = jsontext.PutJSON(append(b, h...), "opening", opening)
	return append(append(b, body...), '}')
}

// Whole returns the text of an envelope that has no opening, and no others to share a head with.
func (e *Envelope) Whole(conversation string, began Instant) []byte {
	return append(e.AppendBody(NewHead(make(Head, 0, 192), conversation, began)), '}')
}

// A Report tells the starter how an agent stands.
type Report struct {
	Number int64
	State  rules.Activity
	Moved  Instant // when it last did anything
	Until  Instant // its timer
	Counts map[value.ID]Traffic
}

var activityNames = []string{
	rules.Idle: "idle", rules.IdleAsking: "idle_asking", rules.Waiting: "waiting", rules.Asking: "asking",
	rules.Busy: "busy", rules.Ended: "ended",
}

// Traffic counts the items between an agent and one peer.
type Traffic struct{ Sent, Received int64 }

// Append writes the report.
func (r *Report) Append(b []byte) []byte {
	b = jsontext.PutCount(append(b, '{'), "number", r.Number)
	b = jsontext.PutText(b, "state", activityNames[r.State])
	b = jsontext.PutCount(b, "moved", r.Moved)
	b = jsontext.PutCount(b, "until", r.Until)
	b = append(jsontext.PutKey(b, "counts"), '{')
	for _, peer := range slices.Sorted(maps.Keys(r.Counts)) {
		b = strconv.AppendInt(append(jsontext.PutName(b, peer), '['), r.Counts[peer].Sent, 10)
		b = append(strconv.AppendInt(append(b, ','), r.Counts[peer].Received, 10), ']')
	}
	return append(b, '}', '}')
}

// MarshalJSON writes a report for a snapshot.
func (r *Report) MarshalJSON() ([]byte, error) { return r.Append(nil), nil }

// UnmarshalJSON reads a report that a snapshot holds.
func (r *Report) UnmarshalJSON(data []byte) error {
	s := jsontext.Scan(data)
	*r = *scanReport(&s)
	return s.Finish()
}

func scanReport(s *jsontext.Scanner) *Report {
	r, state := &Report{Counts: make(map[value.ID]Traffic)}, -1
	for key := range s.Keys() {
		switch string(key) {
		case "number":
			r.Number = s.Count()
		case "state":
			state = slices.Index(activityNames, jsontext.OneOf(s, activityNames...))
		case "moved":
			r.Moved = Instant(s.Count())
		case "until":
			r.Until = Instant(s.Count())
		case "counts":
			for peer := range s.Keys() {
				s.Expect('[')
				sent := s.Count()
				s.Expect(',')
				r.Counts[value.ID(peer)] = Traffic{sent, s.Count()}
				s.Expect(']')
			}
		default:
			s.Unknown(key)
		}
	}
	if r.Number == 0 || state < 0 {
		s.Fail("a report needs a number and a state")
	}
	r.State = rules.Activity(state)
	return r
}
