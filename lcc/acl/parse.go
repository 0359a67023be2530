package acl

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/lccgen/lccgen/lcc/acl/internal/lex"
)

// Parse reads one message. Keywords may come in any case and order. A parameter that is
// repeated, or unknown and not user-defined, is an error; an act that FIPA does not define is not.
// A reply-by without a final Z is in local time, and one with a sign counts from now.
func Parse(data []byte) (*Message, error) {
	if len(data) > MaxSize {
		return nil, errTooLarge
	}
	p := parser{lex.Scan(string(data))}
	m := p.message()
	if p.Rest() != "" {
		p.Want("nothing after the message")
	}
	if err := p.Err(); err != nil {
		return nil, fmt.Errorf("acl: %w", err)
	}
	if err := m.decodeContent(); err != nil {
		return nil, err
	}
	return m, nil
}

var errTooLarge = fmt.Errorf("acl: the message is larger than %d bytes", MaxSize)

type parser struct{ lex.Scanner }

func (p *parser) message() *Message {
	if !p.Accept("(") {
		p.Want(`"("`)
	}
	m := &Message{Act: strings.ToLower(p.PeekWord())}
	if !isAct(m.Act) {
		p.Want("an act")
	}
	p.Word("an act")
	m.Extra = p.parameters(func(keyword string) bool { return p.messageParameter(m, keyword) })
	return m
}

// parameters reads up to a closing bracket, and returns the user-defined parameters. For each
// other keyword it calls readValue, which reports whether it knows the keyword.
func (p *parser) parameters(readValue func(keyword string) bool) map[string]string {
	var extra map[string]string
	seen := map[string]bool{}
	for p.More() {
		keyword := p.Word("a parameter")
		userDefined := len(keyword) > len(extraPrefix) && strings.EqualFold(keyword[:len(extraPrefix)], extraPrefix)
		if userDefined {
			keyword = extraPrefix + keyword[len(extraPrefix):]
		} else {
			keyword = strings.ToLower(keyword)
		}
		switch {
		case seen[keyword]:
			p.Failf("parameter %.40q is repeated", keyword)
		case userDefined:
			if extra == nil {
				extra = map[string]string{}
			}
			extra[keyword[len(extraPrefix):]] = p.expression()
		case !readValue(keyword):
			p.Failf("unknown parameter %.40q", keyword)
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
		if m.ReplyBy, err = lex.ParseDate(p.Text()); err != nil {
			p.Failf(":reply-by: %w", err)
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
	for p.Open(collection); p.More(); {
		agents = append(agents, p.agent(depth))
	}
	return agents
}

func (p *parser) agent(depth int) Agent {
	if depth > MaxDepth {
		p.Failf("resolvers nest more than %d deep", MaxDepth)
	}
	var a Agent
	p.Open("agent-identifier")
	a.Extra = p.parameters(func(keyword string) bool {
		switch keyword {
		case ":name":
			a.Name = p.Text()
		case ":addresses":
			for p.Open("sequence"); p.More(); {
				a.Addresses = append(a.Addresses, p.Text())
			}
		case ":resolvers":
			a.Resolvers = p.agents("sequence", depth+1)
		default:
			return false
		}
		return true
	})
	if a.Name == "" {
		p.Failf("an agent has no name")
	}
	return a
}

// expression reads text, or a bracketed expression, which it returns as it is written.
func (p *parser) expression() string {
	whole := p.Rest()
	if !p.Accept("(") {
		return p.Text()
	}
	for depth := 1; depth > 0 && p.Err() == nil; {
		switch {
		case depth > MaxDepth:
			p.Failf("brackets nest more than %d deep", MaxDepth)
		case !p.More():
			depth--
		case p.Accept("("):
			depth++
		default:
			p.Text()
		}
	}
	return strings.TrimSpace(whole[:len(whole)-len(p.Rest())])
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
