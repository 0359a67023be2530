package parser

import (
	"fmt"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
)

const (
	clauseForm    = "a clause is a(Role, Id) :: steps"
	closesNothing = "this bracket closes nothing; remove it, or add the one that opens it"
)

// foreignSymbols gives the fix for symbols that people bring from other languages.
var foreignSymbols = map[string]string{
	":":   `write "::" between a clause's head and its steps; put a name that holds ":" in single quotes`,
	":-":  `write "::" after a clause's head, and "<-" before a condition`,
	":=":  `write "::" after a clause's head, and "=" or "is" to bind a variable`,
	"->":  `send with "=>", and put steps in order with "then"`,
	"→":   `send with "=>", and put steps in order with "then"`,
	"==>": `send with "=>"`,
	"<==": `receive with "<="`,
	";":   `join steps with "then" or "or"`,
	"&":   `write "and" or "&&"`,
	"!":   `write "not"`,
	`\+`:  `write "not"`,
	"=:=": `write "=="`,
	`=\=`: `write "!="`,
	"<>":  `write "!="`,
	"≠":   `write "!="`,
	"≤":   `write "=<"`,
	"≥":   `write ">="`,
	"−":   `write the ASCII "-"`,
	"–":   `write the ASCII "-"`,
	"#":   `start a comment with "//" or "%"`,
}

func strayHint(t token) string {
	if isDigit(t.text) {
		return `a number is decimal digits alone; write a duration in quotes, as in "5s"`
	}
	if hint, ok := foreignSymbols[t.text]; ok {
		return hint
	}
	return "remove it, or put the name that holds it in single quotes"
}

// comparisonHint gives the fix if token i is an arrow that seems meant to compare.
func (p *parser) comparisonHint(i int) string {
	arrow, next := p.at(i), p.at(i+1)
	if arrow.is("<-") && next.Pos == arrow.End && (next.kind == numberToken || next.kind == variableToken) {
		return `"<-" starts a condition; to compare with a negative value, write "< -"`
	}
	if !arrow.is("<=", "=>") || p.applies(i+1, "a") {
		return ""
	}
	if before := p.at(i - 1); before.kind == nameToken || next.kind == nameToken && before.closes() {
		return "" // more likely a message with a faulty address
	}
	if arrow.is("<=") {
		return `"<=" receives a message from a(Role, Id); for "less than or equal", write "=<"`
	}
	return `"=>" sends a message to a(Role, Id); for "greater than or equal", write ">="`
}

// operandHint gives the fix for t, with index i, where an operand should be.
func (p *parser) operandHint(i int, t token) string {
	previous := p.at(i - 1)
	switch {
	case t.kind == strayToken:
		return strayHint(t)
	case previous.is("=>", "<="):
		return "name the other agent, as in " + previous.text + " a(buyer, B)"
	case t.isKeyword() && (p.at(i+1).isArrow() || p.at(i+1).is("(") && p.at(i+1).Pos == t.End):
		return fmt.Sprintf("%s is a keyword; to use it as a name, write '%[1]s'", t.text)
	case previous.is("::"):
		return `a clause needs a step; "null" does nothing`
	case previous.opens():
		return "put something after " + describe(previous)
	}
	return fmt.Sprintf("remove %s, or add what should follow it", describe(previous))
}

// operatorHint gives the fix for t, with index i, which follows a whole operand.
// It returns "" if the likely cause is a bracket left open.
func (p *parser) operatorHint(i int, t token, open []int) string {
	previous := p.at(i - 1)
	inArguments := len(open) > 0 && p.holdsArguments(open[len(open)-1])
	switch {
	case t.kind == strayToken:
		return strayHint(t)
	case t.kind == endToken:
		return ""
	case t.is(".") && previous.kind == variableToken && previous.End == t.Pos && p.at(i+1).Pos == t.End:
		return `a spec cannot read the fields of a Go value; ask the handler with a goal, or put a name that holds "." in single quotes`
	case t.is("(") && previous.kind == variableToken && previous.End == t.Pos:
		return fmt.Sprintf("%s is a variable and takes no arguments; start a name with a lower-case letter", clip(previous.text))
	case inArguments && p.at(open[len(open)-1]-1).isName("null"):
		return `add "then" after "null"`
	case t.isArrow():
		return p.comparisonHint(i)
	case t.is(",") && !inArguments:
		return `join goals with "and", and steps with "then"`
	case t.is("|") && !inArguments:
		return `write "or" between steps, and "||" between goals`
	case t.is("::"):
		if len(open) == 0 {
			return clauseForm
		}
	case t.closes() && len(open) == 0:
		return closesNothing
	case !t.isAtomic() && !t.opens() && !t.is("not"):
	case inArguments:
		return `add "," between the two terms`
	default:
		return p.missingConnectiveHint(i, open)
	}
	return ""
}

func (p *parser) missingConnectiveHint(i int, open []int) string {
	t := p.at(i)
	if !p.at(i+1).isArrow() && LeadingWord(t.written()) != "" {
		if word, ok := diag.Nearest(t.text, []string{"then", "or", "par", "and"}); ok &&
			(!p.at(i+1).is("(") || p.at(i+1).Pos != t.End || strings.EqualFold(word, t.text)) {
			return fmt.Sprintf("did you mean %q?", word)
		}
	}
	switch {
	case !p.amongSteps(open):
		return `add "and" between two goals`
	case p.applies(i, "a") && p.followsLoneName(i):
		return `add "=>" or "<=" before an address, or "then" before a role call`
	case len(open) == 0 && t.Pos.Col == 1:
		return `add "then" between two steps, or "and" between two goals; before a fact, end the clause with a full stop`
	}
	return `add "then" between two steps, or "and" between two goals`
}

// followsLoneName reports whether the step before token i is only a name with any arguments, and so may be a message.
func (p *parser) followsLoneName(i int) bool {
	name := i - 1
	for depth := 0; name >= 0 && (depth > 0 || p.at(name).closes()); name-- {
		if t := p.at(name); t.closes() {
			depth++
		} else if t.opens() {
			depth--
		}
	}
	before := p.at(name - 1)
	return p.at(name).kind == nameToken && !p.at(name).isName("a", "null") && (before.isConnective() || before.opens() || before.is("::"))
}
