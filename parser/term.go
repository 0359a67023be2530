package parser

import (
	"slices"
	"strconv"
	"strings"
)

// The levels of precedence, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	comparisonLevel
	sumLevel
	productLevel
	signLevel
	primaryLevel
)

var infixLevels = map[string]int{
	"or": orLevel, "||": orLevel, "and": andLevel,
	"=": comparisonLevel, "==": comparisonLevel, "!=": comparisonLevel, "is": comparisonLevel,
	"<": comparisonLevel, ">": comparisonLevel, "=<": comparisonLevel, ">=": comparisonLevel,
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "mod": productLevel,
}

func (t *Term) precedence() int {
	switch {
	case t.Kind != Operator:
		return primaryLevel
	case len(t.Args) == 2:
		return infixLevels[t.Text]
	case t.Text == "not":
		return notLevel
	}
	return signLevel
}

func (t *Term) isKind(kinds ...TermKind) bool { return slices.Contains(kinds, t.Kind) }

func (t *Term) isOperator(texts ...string) bool {
	return t.Kind == Operator && slices.Contains(texts, t.Text)
}

func (t *Term) isAgent() bool { return t.Kind == Compound && t.Text == "a" && len(t.Args) == 2 }

func (t *Term) isNegation() bool {
	return t.isKind(Operator, Compound) && t.Text == "not" && len(t.Args) == 1
}

// CondOf reads a term as a condition. The operators and, or and not become All,
// Any and Not; any other term, of whatever kind, becomes a Goal.
func CondOf(t *Term) Cond {
	switch {
	case t.isOperator("and"):
		return &All{t.Span, appendParts(nil, t, "and")}
	case t.isOperator("or"):
		return &Any{t.Span, appendParts(nil, t, "or")}
	case t.isNegation():
		return &Not{t.Span, CondOf(t.Args[0])}
	}
	return &Goal{t.Span, t}
}

// WrapsGoal reports whether a term is e(G), e(G, _) or i(G), which the dialect LSC writes for the goal G.
func WrapsGoal(name string, arity int, endsInWildcard bool) bool {
	return arity == 1 && (name == "e" || name == "i") || arity == 2 && name == "e" && endsInWildcard
}

func appendParts(parts []Cond, t *Term, operator string) []Cond {
	if !t.isOperator(operator) {
		return append(parts, CondOf(t))
	}
	for _, arg := range t.Args {
		parts = appendParts(parts, arg, operator)
	}
	return parts
}

// term builds one term from operands and the operators between them. After an
// error it returns a stand-in.
func (p *parser) term(operands []*operand) *Term {
	standIn := &Term{Span: p.span(operands), Kind: Wildcard, Text: "_"}
	operators := len(operands) - 1
	for i, o := range operands {
		operators += len(o.Prefixes)
		if i > 0 && p.at(o.operator()).kind == joinerToken {
			p.stepInTerm(o.operator())
			return standIn
		}
	}
	if p.depth+operators > MaxNesting {
		p.tooDeep(standIn.Pos)
		return standIn
	}
	p.depth += operators + 1
	defer func() { p.depth -= operators + 1 }()
	r := termReader{parser: p, operands: operands, next: operands[0].first()}
	return r.infix(orLevel)
}

// A termReader applies precedence to a row of operands.
type termReader struct {
	*parser
	operands []*operand // those not yet read
	next     int        // the index of the next token
}

// infix reads a term whose operators are all at the given level or tighter.
func (r *termReader) infix(level int) *Term {
	start := r.next
	left := r.prefixed()
	for compared := false; len(r.operands) > 0; {
		op := r.at(r.next)
		opLevel := infixLevels[op.text]
		if opLevel < level {
			break
		}
		if opLevel == comparisonLevel && compared {
			r.fault(op.Pos, `got a second comparison, %s, want "and" or "or"`, describe(op)).
				WithHint("compare two terms at a time, as in A < B and B < C")
		}
		compared = opLevel == comparisonLevel
		if op.text == "||" {
			op.text = "or"
		}
		r.next++
		left = r.operation(start, op.text, left, r.infix(opLevel+1))
	}
	return left
}

func (r *termReader) operation(start int, operator string, args ...*Term) *Term {
	return &Term{Span: Span{r.at(start).Pos, r.at(r.next - 1).End}, Kind: Operator, Text: operator, Args: args}
}

func (r *termReader) prefixed() *Term {
	start, o := r.next, r.operands[0]
	negativeNumber := r.at(start).is("-") && r.at(start+1).kind == numberToken
	if start < o.main() && !negativeNumber {
		r.next++
		if r.at(start).is("not") {
			return r.operation(start, "not", r.infix(comparisonLevel))
		}
		return r.operation(start, "-", r.prefixed())
	}
	r.operands, r.next = r.operands[1:], o.last()+1
	span := Span{r.at(start).Pos, r.at(o.last()).End}
	if negativeNumber {
		return r.number(span, "-"+r.at(o.main()).text)
	}
	return r.primary(span, o)
}

func (p *parser) primary(span Span, o *operand) *Term {
	main := p.at(o.main())
	t := &Term{Span: span, Text: main.text}
	switch {
	case main.kind == numberToken:
		return p.number(span, main.text)
	case main.kind == stringToken:
		t.Kind = String
	case main.kind == variableToken && main.text == "_":
		t.Kind = Wildcard
	case main.kind == variableToken:
		t.Kind = Variable
	case main.kind == nameToken && len(o.Args) == 0:
		t.Kind = Atom
	case main.kind == nameToken:
		t.Kind, t.Args = Compound, p.arguments(o.Args)
	case main.is("["):
		t.Kind, t.Text, t.Args = List, "", p.arguments(o.Elements)
		if o.Tail != nil {
			t.Tail = p.term(o.Tail.Operands)
		}
	default:
		inner := p.term(o.Inner.Operands)
		if main.is("{") {
			p.fault(main.Pos, `got "{", want a goal or a term`).
				WithHint("curly brackets group steps only; use round ones here")
		}
		return inner
	}
	return t
}

func (p *parser) arguments(args []*argument) []*Term {
	var terms []*Term
	for _, arg := range args {
		terms = append(terms, p.term(arg.Operands))
	}
	return terms
}

func (p *parser) number(span Span, text string) *Term {
	t := &Term{Span: span, Kind: Int, Text: text}
	var err error
	if strings.ContainsAny(text, ".eE") {
		t.Kind = Float
		t.Float, err = strconv.ParseFloat(text, 64)
	} else {
		t.Int, err = strconv.ParseInt(text, 10, 64)
	}
	if err != nil {
		p.fault(span.Pos, "the number %s does not fit in 64 bits", clip(text)).
			WithHint("if it is only a label, put it in quotes")
	}
	return t
}
