package group

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
)

// askToken ends the subject of a question for one member.
const askToken = "ask"

// questions holds what a member has asked of others, until they answer. The client's own
// requests will not do, since a grant does not let an agent publish to an inbox.
type questions struct {
	mu    sync.Mutex
	count uint64
	open  map[string]question // by the last token of the reply subject
}

type question struct {
	subject string
	timeout *time.Timer
	then    func(answer *nats.Msg)
}

// KindOf returns the kind of a question or of an answer.
func KindOf(msg *nats.Msg) string { return msg.Header.Get(peerHeader) }

// Ask sends a question that [Group.Question] has begun. It calls then once: with the answer, or with nil if none comes in time.
func (g *Group) Ask(to backend.MemberID, question *nats.Msg, timeout time.Duration, then func(answer *nats.Msg)) {
	asked := time.Now()
	g.ask(question, timeout, func(answer *nats.Msg) {
		if answer != nil && isNoResponders(answer) {
			if g.leases.trustsSilence(asked, time.Now()) {
				g.drop(to)
			}
			answer = nil
		}
		then(answer)
	})
}

// Question returns an empty question of some kind for another member.
func (g *Group) Question(to backend.MemberID, kind string) *nats.Msg {
	return &nats.Msg{Subject: g.inboxOf(to) + askToken, Header: nats.Header{peerHeader: {kind}}}
}

// Answer replies to a question.
func (g *Group) Answer(question *nats.Msg, kind, body string) error {
	return g.send(&nats.Msg{Subject: question.Reply, Header: nats.Header{peerHeader: {kind}}, Data: []byte(body)})
}

// ask sends a question, and calls then once: with the answer, or with nil if none comes in time.
func (g *Group) ask(msg *nats.Msg, timeout time.Duration, then func(answer *nats.Msg)) {
	number := g.questions.add(msg.Subject, timeout, then)
	msg.Reply = g.inboxOf(g.id) + number
	if err := g.send(msg); err != nil {
		g.questions.finish(number, nil)
	}
}

func (q *questions) add(subject string, timeout time.Duration, then func(*nats.Msg)) (number string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open == nil {
		q.open = map[string]question{}
	}
	q.count++
	number = strconv.FormatUint(q.count, 10)
	q.open[number] = question{subject, time.AfterFunc(timeout, func() { q.finish(number, nil) }), then}
	return number
}

func (q *questions) finish(number string, answer *nats.Msg) {
	q.mu.Lock()
	asked, open := q.open[number]
	delete(q.open, number)
	q.mu.Unlock()
	if open {
		asked.timeout.Stop()
		asked.then(answer)
	}
}

// abandon stops waiting for answers from the subjects with a prefix.
func (q *questions) abandon(prefix string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, asked := range q.open {
		if strings.HasPrefix(asked.subject, prefix) {
			asked.timeout.Reset(0)
		}
	}
}

// isNoResponders reports whether a message is the server's word that nobody subscribes to a question's subject.
func isNoResponders(msg *nats.Msg) bool {
	return len(msg.Data) == 0 && msg.Header.Get("Status") == "503"
}
