package names

import (
	"strings"

	"github.com/lccgen/lccgen/lcc/value"
)

// A Prefix begins the names of all subjects and streams of the nodes that talk to each other.
type Prefix string

func (p Prefix) stream(kind string) string {
	return strings.ReplaceAll(string(p), ".", "=") + "~" + kind
}

// MessageStream holds the mail of all agents.
func (p Prefix) MessageStream() string { return p.stream("messages") }

// RejectedStream holds the input that was set aside.
func (p Prefix) RejectedStream() string { return p.stream("rejected") }

// AgentStream holds the machines and timers of one agent.
func (p Prefix) AgentStream(agent value.ID) string { return p.AgentStreams() + Token(agent) }

// AgentStreams is what the names of the agents' streams begin with.
func (p Prefix) AgentStreams() string { return p.stream("agent~") }

// Messages is the root of the mail of durable nodes.
func (p Prefix) Messages() string { return string(p) + ".msg." }

// Live is the root of the mail of volatile nodes.
func (p Prefix) Live() string { return string(p) + ".live." }

// Rejected is the root of the input that was set aside.
func (p Prefix) Rejected() string { return string(p) + ".rejected." }

// Own is the root of what only the agent itself reads and writes.
func (p Prefix) Own(agent value.ID) string { return string(p) + ".agent." + Token(agent) + "." }

// Peers is the root of what the processes of one agent say to each other.
func (p Prefix) Peers(agent value.ID) string { return string(p) + ".peer." + Token(agent) + "." }

// Consumer names an agent's consumer, which is called the same on both of its streams.
func Consumer(protocol string, agent value.ID) string { return Token(protocol) + "~" + Token(agent) }

// Route returns a subject that leads to an agent and lacks its last token, which is the sender.
// The root is one of Messages, Live and Rejected.
func Route(root, protocol string, to value.ID) string {
	return root + Token(protocol) + "." + Token(to) + "."
}

// LastToken returns what follows the last dot of a subject.
func LastToken(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }
