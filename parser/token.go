package parser

import "slices"

type tokenKind int

const (
	endToken       tokenKind = iota
	nameToken                // an atom, quoted or not
	variableToken            // or the wildcard
	numberToken              // without its sign
	stringToken              // in double quotes
	operatorToken            // joins terms
	joinerToken              // joins the parts of a step, or steps
	markToken                // other punctuation, and "not"
	strayToken               // not LCC, but allowed in an annotation
	malformedToken           // already reported by the scanner
)

type token struct {
	Span
	kind tokenKind
	text string // unquoted, or the usual spelling of a symbol
}

type symbol struct {
	kind tokenKind
	text string
}

// symbols maps each spelling to its token. The word "or" and "||" stay apart
// because only the word can join steps.
var symbols = map[string]symbol{
	"then": {joinerToken, "then"},
	"par":  {joinerToken, "par"},
	"=>":   {joinerToken, "=>"}, "⇒": {joinerToken, "=>"},
	"<=": {joinerToken, "<="}, "⇐": {joinerToken, "<="},
	"<-": {joinerToken, "<-"}, "<--": {joinerToken, "<-"}, "←": {joinerToken, "<-"},

	"or": {operatorToken, "or"},
	"||": {operatorToken, "||"}, "∨": {operatorToken, "||"},
	"and": {operatorToken, "and"}, "&&": {operatorToken, "and"}, "∧": {operatorToken, "and"},
	"!=": {operatorToken, "!="}, `\=`: {operatorToken, "!="}, `\==`: {operatorToken, "!="},
	"=": {operatorToken, "="}, "==": {operatorToken, "=="}, "is": {operatorToken, "is"},
	"<": {operatorToken, "<"}, "=<": {operatorToken, "=<"},
	">": {operatorToken, ">"}, ">=": {operatorToken, ">="},
	"+": {operatorToken, "+"}, "-": {operatorToken, "-"},
	"*": {operatorToken, "*"}, "/": {operatorToken, "/"}, "mod": {operatorToken, "mod"},

	"::": {markToken, "::"}, "::=": {markToken, "::"},
	"not": {markToken, "not"}, "¬": {markToken, "not"},
	"(": {markToken, "("}, ")": {markToken, ")"},
	"[": {markToken, "["}, "]": {markToken, "]"},
	"{": {markToken, "{"}, "}": {markToken, "}"},
	",": {markToken, ","}, "|": {markToken, "|"}, ".": {markToken, "."}, "@": {markToken, "@"},
}

// longestSymbol is the length in bytes of the longest spelling that is not a word.
const longestSymbol = 3

var closers = map[string]string{"(": ")", "[": "]", "{": "}"}

func (t token) isSymbol() bool {
	return t.kind == operatorToken || t.kind == joinerToken || t.kind == markToken
}

// is reports whether t is one of the given symbols.
func (t token) is(texts ...string) bool { return t.isSymbol() && slices.Contains(texts, t.text) }

func (t token) isName(texts ...string) bool {
	return t.kind == nameToken && slices.Contains(texts, t.text)
}

func (t token) opens() bool  { return t.is("(", "[", "{") }
func (t token) closes() bool { return t.is(")", "]", "}") }

func (t token) isConnective() bool { return t.is("then", "or", "par") }
func (t token) isArrow() bool      { return t.is("=>", "<=", "<-") }

// isAtomic reports whether t is a term by itself.
func (t token) isAtomic() bool {
	return t.kind == nameToken || t.kind == variableToken || t.kind == numberToken || t.kind == stringToken
}

func (t token) endsOperand() bool { return t.isAtomic() || t.closes() }

// isKeyword reports whether t is a symbol that was written as a word.
func (t token) isKeyword() bool { return t.isSymbol() && LeadingWord(t.written()) != "" }

// written returns the span's own text.
func (s Span) written() string { return s.Pos.File.Text[s.Pos.Offset:s.End.Offset] }

// at returns the token with index i, or an endToken beyond either end of the file.
func (p *parser) at(i int) token {
	if i < 0 || i >= len(p.tokens) {
		return token{}
	}
	return p.tokens[i]
}

// applies reports whether the tokens from i are one of the names and a bracket.
func (p *parser) applies(i int, names ...string) bool {
	return p.at(i).isName(names...) && p.at(i+1).is("(")
}

func (p *parser) startsLine(i int) bool { return p.at(i-1).End.Line < p.at(i).Pos.Line }
