package acl

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// Parse reads one message. Keywords may come in any case and order. A parameter that is
// repeated, or unknown and not user-defined, is an error; an act that FIPA does not define is not.
// A reply-by without a final Z is in local time, and one with a sign counts from now.
func Parse(data []byte) (*Message, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	p := parser{scanner{src: string(data)}}
	m := p.message()
	if p.rest() != "" {
		p.want("nothing after the message")
	}
	if p.err != nil {
		return nil, p.err
	}
	if err := m.decodeContent(); err != nil {
		return nil, err
	}
	return m, nil
}

var errTooLarge = fmt.Errorf("acl: the message is larger than %d bytes", MaxSize)

type parser struct{ scanner }

func (p *parser) message() *Message {
	if !p.accept("(") {
		p.want(`"("`)
	}
	m := &Message{Act: strings.ToLower(p.peekWord())}
	if !isAct(m.Act) {
		p.want("an act")
	}
	p.word("an act")
	m.Extra = p.parameters(func(keyword string) bool { return p.messageParameter(m, keyword) })
	return m
}

// parameters reads up to a closing bracket, and returns the user-defined parameters. For each
// other keyword it calls readValue, which reports whether it knows the keyword.
func (p *parser) parameters(readValue func(keyword string) bool) map[string]string {
	var extra map[string]string
	seen := map[string]bool{}
	for p.more() {
		keyword := p.word("a parameter")
		userDefined := len(keyword) > len(extraPrefix) && strings.EqualFold(keyword[:len(extraPrefix)], extraPrefix)
		if userDefined {
			keyword = extraPrefix + keyword[len(extraPrefix):]
		} else {
			keyword = strings.ToLower(keyword)
		}
		switch {
		case seen[keyword]:
			p.failf("parameter %.40q is repeated", keyword)
		case userDefined:
			if extra == nil {
				extra = map[string]string{}
			}
			extra[keyword[len(extraPrefix):]] = p.expression()
		case !readValue(keyword):
			p.failf("unknown parameter %.40q", keyword)
		}
		seen[keyword] = true
	}
	return extra
}

func (p *parser) messageParameter(m *Message, keyword string) bool {
	switch keyword {
	case ":sender":
		m.Sender = p.agent(1)
	case ":receiver":
		m.Receivers = p.agents("set", 1)
	case ":reply-to":
		m.ReplyTo = p.agents("set", 1)
	case ":content":
		m.Content = p.expression()
	case ":reply-by":
		var err error
		if m.ReplyBy, err = parseDate(p.text()); err != nil {
			p.failf(":reply-by: %w", err)
		}
	default:
		for _, parameter := range m.textParameters() {
			if parameter.keyword == keyword {
				*parameter.value = p.expression()
				return true
			}
		}
		return false
	}
	return true
}

func (p *parser) agents(collection string, depth int) []Agent {
	var agents []Agent
	for p.open(collection); p.more(); {
		agents = append(agents, p.agent(depth))
	}
	return agents
}

func (p *parser) agent(depth int) Agent {
	if depth > MaxDepth {
		p.failf("resolvers nest more than %d deep", MaxDepth)
	}
	var a Agent
	p.open("agent-identifier")
	a.Extra = p.parameters(func(keyword string) bool {
		switch keyword {
		case ":name":
			a.Name = p.text()
		case ":addresses":
			for p.open("sequence"); p.more(); {
				a.Addresses = append(a.Addresses, p.text())
			}
		case ":resolvers":
			a.Resolvers = p.agents("sequence", depth+1)
		default:
			return false
		}
		return true
	})
	if a.Name == "" {
		p.failf("an agent has no name")
	}
	return a
}

// decodeContent undoes the Base64 in which JADE and MarshalText wrap raw bytes.
func (m *Message) decodeContent() error {
	encoding, ok := m.Extra[encodingName]
	if !ok {
		return nil
	}
	if !strings.EqualFold(encoding, base64Encoding) {
		return fmt.Errorf("acl: %s%s: got %.40q, want %s", extraPrefix, encodingName, encoding, base64Encoding)
	}
	content, err := base64.StdEncoding.DecodeString(m.Content)
	if err != nil {
		return fmt.Errorf("acl: :content: %w", err)
	}
	m.Content = string(content)
	delete(m.Extra, encodingName)
	if len(m.Extra) == 0 {
		m.Extra = nil
	}
	return nil
}
