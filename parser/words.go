package parser

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
)

// A WordKind says what part a word or symbol plays in a spec.
type WordKind int

// The kinds of word.
const (
	MarkWord     WordKind = iota // a bracket or other punctuation, or what is not LCC
	BrokenWord                   // a quote or a comment that is not closed, with all that it swallows
	KeywordWord                  // then, or, par, null and the like, and the a and r of agents and declarations
	OperatorWord                 // an arrow, or a symbol that joins terms
	NumberWord
	StringWord
	VariableWord // or the wildcard
	DataWord     // an atom or a compound that is a value
	GoalWord
	SentWord     // a message
	ReceivedWord // a message
	HeadWord     // the role of a clause
	CallWord     // a role that is called
	AddressWord  // the role of a sender or a receiver
	DeclaredWord // the role in r(...)
)

// A Word is one word or symbol.
type Word struct {
	Span
	Kind WordKind
	// Text is a name or a string without its quotes, or the usual spelling of a symbol.
	Text string
	// Arity is the number of arguments that follow a name.
	Arity int
	// Clause counts the clauses up to the one that holds the word. It is 0 outside a clause.
	Clause int
}

// IsName reports whether the word names a value, a goal, a message or a role.
func (w Word) IsName() bool { return w.Kind >= DataWord }

// IsRole reports whether the word names the role of an agent or of a declaration.
func (w Word) IsRole() bool { return w.Kind >= HeadWord }

// Words returns the words and the comments of a text. It judges each word by its
// neighbours, so unlike [Parse] it loses nothing to a clause that is half typed.
func Words(file *diag.File) ([]Word, []*Comment) {
	p := &parser{file: &File{Source: file}, faults: new(diag.List)}
	if p.checkText() {
		p.scan()
	}
	c := &classifier{parser: p, words: make([]Word, len(p.tokens)), brackets: make([]bracket, len(p.tokens))}
	start, clause := 0, 0
	for _, end := range append(p.heads(), len(p.tokens)) {
		c.measure(start, end)
		c.classify(start, end, clause)
		start, clause = end, clause+1
	}
	return c.words, p.file.Comments
}

// A classifier reads one section at a time, from a clause's head to the next, so a bracket that is left open spoils no other.
type classifier struct {
	*parser
	words    []Word
	brackets []bracket // by the index of the opening token
}

type bracket struct {
	end   int // the index after the closing bracket, or after the section if there is none
	items int
	// first is the kind that a name has if it comes first in the bracket, where that is a role.
	first WordKind
	// holdsData is set if all other names in it are values.
	holdsData bool
}

func (c *classifier) measure(start, end int) {
	var open []int
	for i := start; i < end; i++ {
		switch t := c.at(i); {
		case t.opens():
			open = append(open, i)
			c.brackets[i] = bracket{end: end}
			if i+1 < end && !c.at(i+1).closes() {
				c.brackets[i].items = 1
			}
		case len(open) == 0:
		case t.is(","):
			c.brackets[open[len(open)-1]].items++
		case t.closes():
			c.brackets[open[len(open)-1]].end = i + 1
			open = open[:len(open)-1]
		}
	}
}

func (c *classifier) classify(start, end, clause int) {
	var open []*bracket
	for i := start; i < end; i++ {
		t, inData := c.at(i), len(open) > 0 && open[len(open)-1].holdsData
		if len(open) == 0 && i > start && (c.at(i-1).is(".") || c.at(i-1).endsOperand() && c.startsDeclaration(i)) {
			clause = 0
		}
		w := Word{Span: t.Span, Text: t.text, Kind: plainKind(t), Clause: clause}
		switch {
		case t.kind == nameToken:
			c.classifyName(i, &w, inData, i == start)
		case t.opens():
			c.brackets[i].holdsData = c.brackets[i].holdsData || inData || t.is("[")
			open = append(open, &c.brackets[i])
		case t.closes() && len(open) > 0:
			open = open[:len(open)-1]
		case t.is("then", "par") || t.isArrow():
			// No term holds these, so the brackets of one that is half typed end here.
			open = slices.DeleteFunc(open, func(b *bracket) bool { return b.holdsData })
		}
		c.words[i] = w
	}
}

func plainKind(t token) WordKind {
	switch {
	case t.kind == variableToken:
		return VariableWord
	case t.kind == malformedToken:
		return BrokenWord
	case t.kind == numberToken:
		return NumberWord
	case t.kind == stringToken:
		return StringWord
	case t.isKeyword():
		return KeywordWord
	case t.kind == operatorToken || t.kind == joinerToken || t.is("::", "not"):
		return OperatorWord
	}
	return MarkWord
}

func (c *classifier) classifyName(i int, w *Word, inData, startsSection bool) {
	arguments := &bracket{end: i + 1}
	if c.at(i + 1).is("(") {
		arguments = &c.brackets[i+1]
	}
	w.Arity = arguments.items
	arguments.holdsData = true
	before, after := c.at(i-1), c.at(arguments.end)
	switch {
	case before.opens() && c.brackets[i-1].first != MarkWord:
		w.Kind = c.brackets[i-1].first
	case inData:
		w.Kind = DataWord
	case after.is("=>"):
		w.Kind = SentWord
	case after.is("<="):
		w.Kind = ReceivedWord
	case c.applies(i, "a"):
		w.Kind, arguments.first = KeywordWord, CallWord
		if before.is("=>", "<=") {
			arguments.first = AddressWord
		} else if startsSection || w.Clause == 0 {
			arguments.first = HeadWord
		}
	case w.Clause == 0 && c.applies(i, "r"):
		w.Kind, arguments.first = KeywordWord, DeclaredWord
	case w.Clause == 0 || joinsValues(before) || joinsValues(after):
		w.Kind = DataWord
	case w.Text == "null" && w.Arity == 0:
		w.Kind = KeywordWord
	case WrapsGoal(w.Text, w.Arity, c.at(arguments.end-2).text == "_") && c.at(i+2).kind == nameToken:
		w.Kind, arguments.holdsData = KeywordWord, false
	default:
		w.Kind = GoalWord
	}
}

func joinsValues(t token) bool {
	return t.kind == operatorToken && infixLevels[t.text] >= comparisonLevel
}
