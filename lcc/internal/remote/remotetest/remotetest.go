// Package remotetest has what the tests of the parts of package remote share.
package remotetest

import (
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// The agents of [Opening], by their numbers.
const (
	Ann = iota // the starter
	Bob
	Cat
)

// A Body is that of the one message, say/1.
type Body struct{ Text string }

func (*Body) Message(machine.Kind) value.Message            { return nil }
func (b *Body) Visit(_ machine.Kind, visit machine.Visitor) { visit("Text", &b.Text) }

// Opening returns that of a conversation in which the client ann and the servers bob and cat hear from each other.
func Opening(t *testing.T) *wire.Opening {
	t.Helper()
	mail, both := &machine.Mail[Body]{Kinds: []machine.Kind{0}}, []machine.Role{0, 1}
	p := &machine.Protocol{Name: "chat", Messages: []string{"say/1"}, Roles: []machine.RoleSpec{
		{Name: "client", Min: 1, Max: 1, Mail: mail, Hears: both},
		{Name: "server", Mail: mail, Hears: both[:1]},
	}}
	o, err := wire.ParseOpening(p, []byte(`{"starter":"ann","cast":{"client":["ann"],"server":["bob","cat"]}}`))
	if err != nil {
		t.Fatal(err)
	}
	return o
}

// Say returns a message from ann to a server.
func Say(to int, text string) machine.AnyEnvelope {
	return &machine.Envelope[Body]{Header: machine.Header{SentTo: 1, From: machine.PeerOf(Ann), To: machine.PeerOf(to)}, Body: Body{text}}
}

// A Delivery notes each way in which it is settled.
type Delivery struct {
	Of      backend.Packet
	Settled []string
}

// Deliver returns the delivery of an envelope of the conversation c. The body has members that each follow a comma.
func Deliver(from value.ID, body string) *Delivery {
	return &Delivery{Of: backend.Packet{From: from, Data: wire.NewHead(nil, "c", 1).Enclose(nil, nil, []byte(body))}}
}

func (d *Delivery) Packet() backend.Packet { return d.Of }
func (d *Delivery) Done()                  { d.Settled = append(d.Settled, "done") }
func (d *Delivery) Retry(time.Duration)    { d.Settled = append(d.Settled, "retry") }
func (d *Delivery) Reject(error)           { d.Settled = append(d.Settled, "reject") }
