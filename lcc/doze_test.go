package lcc_test

import (
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// expecting is a send as generated code makes it before a state that only receives.
func expecting(send step) step {
	return func(m *script) (bool, error) {
		defer m.ExpectAnswer()
		return send(m)
	}
}

func TestAnExpectedAnswerIsTaken(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping), expecting(reply), receiveIdly(ping), expecting(reply), receiveIdly(ping))
		w.succeeds([]int{1, 2},
			expecting(send("bob", ping, 1)), receive(pong, lcc.From("bob")),
			expecting(send("bob", ping, 2)), receive(pong, lcc.From("bob")))
		w.ended("bob", nil)
	})
}

func TestExpectingAnAnswerHidesNoDeadlock(t *testing.T) {
	onAll(t, func(w *world) {
		w.serve(server, "bob", receiveIdly(ping), expecting(send("ann", noise, 0)), receive(ping, lcc.From("ann")))
		w.fails(lcc.ErrDeadlock, expecting(send("bob", ping, 1)), receive(pong, lcc.From("bob")))
	})
}

func TestAnAnswerThatCannotComeIsNotAwaitedBehindABlockedHandler(t *testing.T) {
	for name, before := range map[string]step{"the peer ends later": sleep(0), "the peer has ended": sleep(time.Minute)} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(w *world) {
				w.serve(announcer, "bob", sleep(time.Second))
				w.serve(announcer, "cat", block)
				w.fails(lcc.ErrPeerEnded, before, expecting(send("bob", ping, 1)), receive(pong, lcc.From("bob")))
				w.node.Close()
			})
		})
	}
}
