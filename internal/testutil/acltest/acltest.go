// Package acltest makes random ACL messages for property tests.
package acltest

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/acl"
)

// Values are built from pieces that look like the syntax of ACL, MIME or XML.
var (
	wordPieces    = []string{"a", "B", "7", "-", "+", `"`, `\`, `\"`, "#3", `#1"`, ":content", "X-", "--", "<", "&"}
	asciiPieces   = slices.Concat(wordPieces, []string{"(", ")", " ", "\r\n", "\x00", "\x7f"})
	namePieces    = slices.Concat(wordPieces, []string{"(", ")", "@ a", "é", "😀"})
	contentPieces = slices.Concat(asciiPieces, []string{"é", "😀", "\xff"})
)

type generator struct{ *rand.Rand }

// Message returns the message for a seed. It can be written and sent.
func Message(seed uint64) *acl.Message {
	g := generator{rand.New(rand.NewPCG(seed, 0))}
	m := &acl.Message{
		Act:       g.pick([]string{"cfp", "inform", "not-understood"}),
		Sender:    g.agent(2),
		Receivers: g.agents(2),
		ReplyTo:   g.agents(1),
		Content:   g.join(contentPieces),
		Extra:     g.extra(),
	}
	for _, field := range []*string{
		&m.Language, &m.Encoding, &m.Ontology, &m.Protocol, &m.ConversationID, &m.ReplyWith, &m.InReplyTo,
	} {
		*field = g.join(asciiPieces)
	}
	if g.IntN(2) == 0 {
		m.ReplyBy = time.UnixMilli(g.Int64N(1e14)).UTC()
	}
	return m
}

func (g generator) pick(choices []string) string { return choices[g.IntN(len(choices))] }

func (g generator) join(pieces []string) string {
	s := ""
	for range g.IntN(7) {
		s += g.pick(pieces)
	}
	return s
}

func (g generator) agent(depth int) acl.Agent {
	a := acl.Agent{Name: g.join(namePieces) + "@p", Resolvers: g.agents(depth - 1), Extra: g.extra()}
	for range g.IntN(3) {
		a.Addresses = append(a.Addresses, "http://"+g.join(namePieces)+"/acc")
	}
	return a
}

func (g generator) agents(depth int) []acl.Agent {
	var agents []acl.Agent
	for range g.IntN(depth + 1) {
		agents = append(agents, g.agent(depth))
	}
	return agents
}

func (g generator) extra() map[string]string {
	if g.IntN(2) == 0 {
		return nil
	}
	return map[string]string{"a" + g.join(wordPieces): g.join(asciiPieces), "X-b": g.join(asciiPieces)}
}
