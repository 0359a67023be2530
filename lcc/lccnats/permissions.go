package lccnats

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc"
)

// Provision creates the streams and consumers that agents of a protocol need on a durable
// node. A node creates them itself if it may, but a user that is held to [Permissions] may
// not: whoever can create a stream can have it copy any other.
func Provision(ctx context.Context, conn *nats.Conn, protocol string, agents []lcc.ID, opts ...Option) error {
	l, err := borrow(conn, opts)
	if err != nil {
		return err
	}
	d, err := newDurable(ctx, l)
	if err != nil {
		return err
	}
	defer d.Close()
	for _, agent := range agents {
		if _, _, err := d.ensureConsumers(ctx, protocol, agent); err != nil {
			return err
		}
	}
	return nil
}

// A Grant is what a NATS user must be allowed in order to act as one agent.
type Grant struct {
	Publish, Subscribe []string
	// InboxPrefix keeps replies from other users. Connect with it as [nats.CustomInboxPrefix].
	InboxPrefix string
}

// Permissions returns the subjects that an agent needs for the given protocols, on a durable
// or a volatile node. Of the options, only [WithPrefix] matters.
func Permissions(agent lcc.ID, protocols []string, opts ...Option) (Grant, error) {
	c, err := configure(opts)
	if err != nil {
		return Grant{}, err
	}
	n, self := c.names, token(agent)
	inbox := n.prefix + ".inbox." + self
	g := Grant{InboxPrefix: inbox, Subscribe: []string{inbox + ".>"}, Publish: []string{
		n.own(agent) + ">",
		"$JS.API.STREAM.INFO." + n.messageStream(),
		"$JS.API.STREAM.INFO." + n.rejectedStream(),
		"$JS.API.STREAM.INFO." + n.agentStream(agent),
		"$JS.API.STREAM.MSG.GET." + n.agentStream(agent),
	}}
	for _, protocol := range protocols {
		g.Subscribe = append(g.Subscribe, route(n.live(), protocol, agent)+"*")
		g.Publish = append(g.Publish,
			n.messages()+token(protocol)+".*."+self,
			n.live()+token(protocol)+".*."+self,
			route(n.rejected(), protocol, agent)+"*")
		for _, stream := range []string{n.messageStream(), n.agentStream(agent)} {
			consumer := stream + "." + n.consumer(protocol, agent)
			g.Publish = append(g.Publish,
				"$JS.API.CONSUMER.INFO."+consumer,
				"$JS.API.CONSUMER.MSG.NEXT."+consumer,
				// Servers may put their domain and account before the consumer.
				"$JS.ACK."+consumer+".>",
				"$JS.ACK.*.*."+consumer+".>")
		}
	}
	return g, nil
}
