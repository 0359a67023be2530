package parser

import (
	"errors"
	"io"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// A step, a goal and a term can all start with the same brackets and names, so
// a grammar that told them apart would backtrack. This one reads only their
// common shape, with no lookahead; def.go and term.go then classify it by its operators.

// A phrase is operands joined by operators, arrows and connectives.
type phrase struct {
	Operands []*operand `parser:"@@ ( (Operator | Joiner) @@ )*"`
}

// An argument is operands joined by operators alone.
type argument struct {
	Operands []*operand `parser:"@@ ( Operator @@ )*"`
}

type operand struct {
	Pos, EndPos lexer.Position

	Prefixes []string    `parser:"@('not' | '-')*"`
	Args     []*argument `parser:"( Name ( '(' ( @@ ( ',' @@ )* )? ')' )? | Variable | Number | String"`
	Inner    *phrase     `parser:"| '(' @@ ')' | '{' @@ '}'"`
	Elements []*argument `parser:"| '[' ( @@ ( ',' @@ )*"`
	Tail     *argument   `parser:"      ( '|' @@ )? )? ']' )"`
}

// The indexes of an operand's tokens, which a tokenStream passes off as offsets.
func (o *operand) first() int    { return o.Pos.Offset }
func (o *operand) last() int     { return o.EndPos.Offset - 1 }
func (o *operand) main() int     { return o.first() + len(o.Prefixes) }
func (o *operand) operator() int { return o.first() - 1 }

var grammar = participle.MustBuild[phrase](participle.Lexer(tokenKinds{}), participle.UseLookahead(0))

// tokenKinds names the kinds of token for the grammar.
type tokenKinds struct{}

func (tokenKinds) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF":      lexer.EOF,
		"Name":     lexer.TokenType(nameToken),
		"Variable": lexer.TokenType(variableToken),
		"Number":   lexer.TokenType(numberToken),
		"String":   lexer.TokenType(stringToken),
		"Operator": lexer.TokenType(operatorToken),
		"Joiner":   lexer.TokenType(joinerToken),
	}
}

// Lex is never called: a file is scanned once and parsed from its tokens.
func (tokenKinds) Lex(string, io.Reader) (lexer.Lexer, error) { return nil, errors.ErrUnsupported }

// A tokenStream feeds tokens[next:] to the grammar.
type tokenStream struct {
	tokens []token
	next   int
}

func (s *tokenStream) Next() (lexer.Token, error) {
	pos := lexer.Position{Offset: s.next}
	if s.next == len(s.tokens) {
		return lexer.EOFToken(pos), nil
	}
	t := s.tokens[s.next]
	s.next++
	out := lexer.Token{Type: lexer.TokenType(t.kind), Pos: pos}
	if t.isSymbol() { // or else the string "(" would match a bracket
		out.Value = t.text
	}
	return out, nil
}

// A section is the tokens from one clause's head up to the next. No error reaches beyond it.
type section struct {
	*parser
	stream *lexer.PeekingLexer
	end    int
}

func (p *parser) section(start, end int) *section {
	stream, _ := lexer.Upgrade(&tokenStream{p.tokens[:end], start}) // a tokenStream cannot fail
	return &section{p, stream, end}
}

// index returns the index of the next token.
func (s *section) index() int { return s.stream.Peek().Pos.Offset }

// peek returns the next token, or an endToken at the end of the section.
func (s *section) peek() token {
	if s.index() == s.end {
		return token{}
	}
	return s.tokens[s.index()]
}

func (s *section) accept(symbol string) bool {
	if !s.peek().is(symbol) {
		return false
	}
	s.stream.Next()
	return true
}

// phrase reads the longest phrase. If it fails, it reports the token at which it stopped.
func (s *section) phrase() ([]*operand, bool) {
	start := s.index()
	parsed, err := grammar.ParseFromLexer(s.stream, participle.AllowTrailing(true))
	if err != nil {
		s.unexpected(start)
		return nil, false
	}
	return parsed.Operands, true
}
