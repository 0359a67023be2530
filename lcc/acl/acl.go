// Package acl reads and writes FIPA ACL messages in their string form:
//
//	(inform
//	 :sender (agent-identifier :name ann@here)
//	 :receiver (set (agent-identifier :name bo@there))
//	 :content "((price 10))")
//
// Where the form leaves a choice, the package writes what JADE reads back unchanged.
// Package mtp carries the messages over HTTP, and package sl reads and writes their content.
package acl

import "time"

// The limits hold for reading and for writing.
const (
	MaxSize  = 4 << 20 // bytes in a message's string form
	MaxDepth = 32      // resolvers within resolvers, or brackets within a value
)

// An Agent is an agent identifier.
type Agent struct {
	Name      string
	Addresses []string          // transport addresses, best first
	Resolvers []Agent           // agents that can look up the name
	Extra     map[string]string // user-defined slots, named without their "X-"
}

// A Message is an ACL message. A parameter that is absent has its zero value.
type Message struct {
	Act       string // lower case, with hyphens: "accept-proposal"
	Sender    Agent
	Receivers []Agent
	ReplyTo   []Agent

	Content  string // any bytes; never interpreted
	Language string
	Encoding string
	Ontology string

	Protocol       string
	ConversationID string
	ReplyWith      string
	InReplyTo      string
	ReplyBy        time.Time // written in UTC, rounded down to a millisecond

	// Extra holds the user-defined parameters, named without their "X-".
	// The name JADE-Encoding is reserved: it marks content that travels as Base64.
	Extra map[string]string
}

const (
	extraPrefix    = ":X-"
	encodingName   = "JADE-Encoding"
	base64Encoding = "Base64"
)

type textParameter struct {
	keyword string
	value   *string
}

// textParameters lists the parameters, other than content, whose values are plain text.
func (m *Message) textParameters() []textParameter {
	return []textParameter{
		{":language", &m.Language},
		{":encoding", &m.Encoding},
		{":ontology", &m.Ontology},
		{":protocol", &m.Protocol},
		{":conversation-id", &m.ConversationID},
		{":reply-with", &m.ReplyWith},
		{":in-reply-to", &m.InReplyTo},
	}
}

// isAct admits more than FIPA's acts, so that a receiver can answer an unknown one.
func isAct(s string) bool {
	for i, c := range []byte(s) {
		letter := 'a' <= c && c <= 'z'
		if !letter && (i == 0 || c != '-' && !isDigit(c)) {
			return false
		}
	}
	return s != ""
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
