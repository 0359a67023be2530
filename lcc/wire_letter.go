package lcc

import (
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

// appendLetter writes the whole envelope of a body.
func appendLetter(b []byte, conversation string, began instant, opening, body []byte) []byte {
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
