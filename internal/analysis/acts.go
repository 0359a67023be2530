package analysis

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/parser"
)

// acts are the FIPA communicative acts, and query, as LCC spells them.
var acts = []string{
	"accept_proposal", "agree", "cancel", "cfp", "confirm", "disconfirm", "failure", "inform",
	"inform_if", "inform_ref", "not_understood", "propagate", "propose", "proxy", "query", "query_if",
	"query_ref", "refuse", "reject_proposal", "request", "request_when", "request_whenever", "subscribe",
}

const senderSuffix, receiverSuffix = "_ca_sender", "_ca_receiver"

// hyphenated returns an act as FIPA spells it.
func hyphenated(act string) string { return strings.ReplaceAll(act, "_", "-") }

func suppliedNames() []string {
	var names []string
	for _, act := range acts {
		names = append(names, act+senderSuffix, act+receiverSuffix)
	}
	return names
}

// suppliedClause returns the clause of the act role that name calls, or nil if it is none.
// The role's one argument, if it has one, is the content. All its places are that of the call.
func suppliedClause(name *parser.Term) *clause {
	act, sends := strings.CutSuffix(name.Text, senderSuffix)
	receives := false
	if !sends {
		act, receives = strings.CutSuffix(name.Text, receiverSuffix)
	}
	if !sends && !receives || !slices.Contains(acts, act) || len(name.Args) > 1 {
		return nil
	}
	term := func(kind parser.TermKind, text string, args ...*parser.Term) *parser.Term {
		return &parser.Term{Span: name.Span, Kind: kind, Text: text, Args: args}
	}
	agent := func(role *parser.Term) *parser.Agent {
		return &parser.Agent{Span: name.Span, Role: role, ID: term(parser.Wildcard, "_")}
	}
	content := term(parser.Variable, "Content")
	head := term(name.Kind, name.Text, slices.Repeat([]*parser.Term{content}, len(name.Args))...)
	message := term(parser.Compound, act, content)
	if sends {
		to := agent(term(parser.Atom, act+receiverSuffix))
		return &clause{head: agent(head), body: &parser.Send{Span: name.Span, Message: message, To: to}}
	}
	from := agent(term(parser.Atom, act+senderSuffix))
	return &clause{head: agent(head), body: &parser.Receive{Span: name.Span, Message: message, From: from}}
}
