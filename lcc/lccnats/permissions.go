package lccnats

import (
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
)

// A Grant is what a NATS user must be allowed in order to act as one agent.
type Grant struct {
	Publish, Subscribe []string
	// InboxPrefix keeps replies from other users. Connect with it as [nats.CustomInboxPrefix].
	InboxPrefix string
}

// Permissions returns the subjects that an agent needs for the given protocols, on a durable
// or a volatile node. Of the options, only [WithPrefix] and [WithDomain] matter.
func Permissions(agent lcc.ID, protocols []string, opts ...Option) (Grant, error) {
	c, err := configure(opts)
	if err != nil {
		return Grant{}, err
	}
	n, self := c.link.Names, names.Token(agent)
	inbox, peers := string(n)+".inbox."+self, n.Peers(agent)+">"
	g := Grant{InboxPrefix: inbox, Subscribe: []string{inbox + ".>", peers}, Publish: []string{n.Own(agent) + ">", peers}}
	allowAPI := func(requests ...string) {
		for _, request := range requests {
			// A server in the domain takes the domain out of a subject before it checks permissions.
			g.Publish = append(g.Publish, "$JS.API."+request)
			if c.streams.Domain != "" {
				g.Publish = append(g.Publish, "$JS."+c.streams.Domain+".API."+request)
			}
		}
	}
	allowAPI("STREAM.INFO."+n.MessageStream(), "STREAM.INFO."+n.RejectedStream(),
		"STREAM.INFO."+n.AgentStream(agent), "STREAM.MSG.GET."+n.AgentStream(agent), "STREAM.PURGE."+n.AgentStream(agent))
	for _, protocol := range protocols {
		g.Subscribe = append(g.Subscribe, names.Route(n.Live(), protocol, agent)+"*")
		g.Publish = append(g.Publish,
			n.Messages()+names.Token(protocol)+".*."+self,
			n.Live()+names.Token(protocol)+".*."+self,
			names.Route(n.Rejected(), protocol, agent)+"*")
		for _, stream := range []string{n.MessageStream(), n.AgentStream(agent)} {
			consumer := stream + "." + names.Consumer(protocol, agent)
			allowAPI("CONSUMER.INFO."+consumer, "CONSUMER.MSG.NEXT."+consumer)
			// Servers may put their domain and account before the consumer.
			g.Publish = append(g.Publish, "$JS.ACK."+consumer+".>", "$JS.ACK.*.*."+consumer+".>")
		}
	}
	return g, nil
}
