package outbox

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/group"
	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

const maxPacket = 1000

func begin(t *testing.T) *Outbox {
	var o Outbox
	var links link.Table
	opening := remotetest.Opening(t)
	links.Reset(len(opening.IDs))
	o.Begin("c", 1, opening, &links, maxPacket)
	return &o
}

func say(t *testing.T, o *Outbox, to int, text string) {
	t.Helper()
	if _, err := o.Add(remotetest.Say(to, text), false); err != nil {
		t.Fatal(err)
	}
}

func TestPackets(t *testing.T) {
	const bob, cat = remotetest.Bob, remotetest.Cat
	large := strings.Repeat("x", maxPacket/2)
	for _, c := range []struct {
		name   string
		write  func(*Outbox)
		sealed int
		want   []string
	}{
		{"nothing", func(*Outbox) {}, 0, nil},
		{"one envelope for one peer", func(o *Outbox) {
			say(t, o, bob, "a")
			say(t, o, bob, "b")
			o.ItemTo(bob).End = wire.EndFinished
		}, 1, []string{"bob 1+3 opens"}},
		{"a broadcast", func(o *Outbox) {
			say(t, o, bob, "a")
			say(t, o, cat, "a")
		}, 1, []string{"bob 1+1 opens", "cat 1+1 opens"}},
		{"more than a packet holds", func(o *Outbox) {
			say(t, o, bob, large)
			say(t, o, bob, large)
		}, 2, []string{"bob 1+1 opens", "bob 2+1"}},
		{"a peer that has the opening", func(o *Outbox) {
			o.links.To(bob).Heard = true
			say(t, o, bob, "a")
		}, 1, []string{"bob 1+1"}},
		{"a report that does not fit", func(o *Outbox) {
			say(t, o, bob, large)
			o.ItemTo(bob).End = wire.EndFinished
			o.To(bob).Report = &wire.Report{Number: 1, Counts: map[value.ID]wire.Traffic{value.ID(large): {}}}
		}, 2, []string{"bob 1+1 opens", "bob 2+1"}},
		{"restored, for a peer that is gone", func(o *Outbox) {
			o.Restore([]wire.Outgoing{{To: []value.ID{"bob", "cat"}, Body: wire.Body(`,"seq":4,"end":"failed"`)}})
		}, 1, []string{"bob 4+1"}},
	} {
		o := begin(t)
		c.write(o)
		o.Seal()
		sealed := len(o.Sealed())
		var b Batch
		o.MoveTo(&b, backend.Packet{Headers: map[string]string{"k": "v"}}, func(agent int) bool { return agent == cat })
		var got []string
		for _, p := range b.Packets {
			var e wire.Envelope
			if err := e.Parse(p.Data); err != nil || len(p.Data) > maxPacket || (p.Headers == nil) != (e.Opening == nil) {
				t.Errorf("%s: got %v for %s with the headers %v", c.name, err, p.Data, p.Headers)
			}
			line := fmt.Sprintf("%s %d+%d", string(p.To), e.Seq, e.Items())
			if e.Opening != nil {
				line += " opens"
			}
			got = append(got, line)
		}
		if !slices.Equal(got, c.want) || sealed != c.sealed || o.Sealed() != nil {
			t.Errorf("%s: got %q from %d envelopes, want %q from %d", c.name, got, sealed, c.want, c.sealed)
		}
	}
}

func TestAMessageThatCannotFitIsAnErrorThoughItsReceiverIsGone(t *testing.T) {
	if _, err := begin(t).Add(remotetest.Say(remotetest.Bob, strings.Repeat("x", maxPacket)), true); !errors.Is(err, rules.ErrMessageSize) {
		t.Errorf("got %v, want %v", err, rules.ErrMessageSize)
	}
}

func TestWhatIsUnsentStaysUntilItIsPublished(t *testing.T) {
	for _, failure := range []error{nil, errors.New("away")} {
		o, release := begin(t), make(chan struct{})
		network := group.Group[backend.Packet, error]{Call: func([]backend.Packet) error {
			<-release
			return failure
		}}
		var u Unsent
		for _, text := range []string{"first", "other"} {
			say(t, o, remotetest.Bob, text)
			o.Seal()
			u.Publish(&network, o, backend.Packet{}, nil)
		}
		if unsent := u.Before(nil); u.DropSent() != nil || len(unsent) != 2 || !bytes.Contains(unsent[0].Body, []byte("first")) {
			t.Errorf("got %+v", unsent)
		}
		close(release)
		if err := u.Wait(); err != failure || u.Any() != (failure != nil) {
			t.Errorf("got %v and %+v, want %v", err, u.Before(nil), failure)
		}
	}
}
