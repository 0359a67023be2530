package local

import (
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/machine"
)

// Foreign supplies the agents of a cast that are not served on the node.
type Foreign interface {
	// Services returns a service for each agent but the starter.
	Services(*machine.Cast, *driver.Config) ([]*driver.Service, error)
}

// A Proxy is the logic of a machine that stands for an agent elsewhere. Its methods are called with the conversation locked.
type Proxy interface {
	// Unread is told of each of its messages that a receiver has ended without taking.
	Unread(receiver int, kind machine.Kind)
	// Delivery says what has become of the last message that a sender gave it. Its own unread mail is in queued.
	Delivery(sender int, queued []machine.AnyEnvelope) (pending bool, lost error)
	// Refused returns the agent whose message it could not write, and why, or a nil error.
	Refused() (sender int, cause error)
}

// stopRefusedSender fails the agent whose message has made a proxy end. It would otherwise take its peer to be at fault.
func (c *conversation) stopRefusedSender(a *agent) {
	if proxy, ok := a.logic.(Proxy); ok {
		if sender, cause := proxy.Refused(); cause != nil {
			c.stopAgent(c.agents[sender], cause)
		}
	}
}

// reportUnread tells the proxies of what an agent that is ending has left of their messages.
func (c *conversation) reportUnread(a *agent) {
	for _, envelope := range a.machine.Save().Mail {
		head := envelope.Head()
		if from := head.From.Agent(); from >= 0 && from < len(c.agents) {
			if proxy, ok := c.agents[from].logic.(Proxy); ok {
				proxy.Unread(a.number, head.Kind)
			}
		}
	}
}

// endWhenDelivered ends an agent that has finished, once its last messages have left the process. It fails if one is lost.
func (c *conversation) endWhenDelivered(a *agent) {
	for _, peer := range c.agents {
		pending, lost := delivery(a, peer)
		if lost != nil {
			c.end(a, lost)
			return
		}
		if pending {
			c.hold(a, peer)
			return
		}
	}
	c.end(a, nil)
}

func delivery(sender, peer *agent) (pending bool, lost error) {
	if proxy, ok := peer.logic.(Proxy); ok {
		pending, lost = proxy.Delivery(sender.number, peer.machine.Save().Mail)
		return pending && peer.status < ending, lost
	}
	return peer.status == live && peer.service != nil && peer.service.Proxy, nil // it is yet to be built
}
