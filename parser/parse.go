// Package parser reads LCC, in the spellings of all its dialects, into a syntax
// tree with positions and comments.
//
// # What is stable
//
// The language of docs/language.md is stable: if a release needs a spec to
// change, CHANGELOG.md says how. This package's Go API is not. It serves the
// lccgen command, and [Parse] takes types from an internal package. The tree and
// the wording of errors may change in any release, so other programs should run
// the command.
//
// # What participle does
//
// Participle matches brackets, commas and operators, and nothing else. A step, a
// condition and a term can all start alike, so a grammar that told them apart
// would have to backtrack, which takes exponential time on nested brackets. The
// grammar in grammar.go therefore reads only the shape that they share: a flat
// list of operands with operators between them.
//
// The rest is written by hand:
//   - scan.go splits the text into tokens, and limits the depth of nesting so
//     that participle cannot overflow the stack.
//   - parse.go finds the head of each clause and parses from one head to the
//     next, because participle cannot go on after an error.
//   - def.go and term.go decide what each list of operands is, and apply
//     precedence. [Nest] does so for "then", "or" and "par".
//   - errors.go and hints.go word the errors. They use only the token at which
//     participle stopped, never its message.
package parser

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
)

// Parse reads one spec and adds its syntax errors to faults. The result is never
// nil, and holds the items that had no error other than a name without its quotes.
func Parse(file *diag.File, faults *diag.List) *File {
	p := &parser{file: &File{Source: file}, faults: faults}
	if !p.checkText() || !p.scan() {
		return p.file
	}
	start := 0
	for _, end := range append(p.heads(), len(p.tokens)) {
		p.section(start, end).items()
		start = end
	}
	p.attachDocs()
	return p.file
}

type parser struct {
	file   *File
	faults *diag.List
	tokens []token
	errors int
	// muted is set by an error in a step, since any more there would follow from it.
	muted bool
	depth int // of the node being built
}

// heads returns the index of the first token of each clause, even a misspelt one.
func (p *parser) heads() []int {
	var heads, open []int
	closed := 0 // where the last bracket to close was opened
	line := 0   // the first token on the line of the previous token
	floor := 0  // the first token after the last head
	for i, t := range p.tokens {
		name := closed - 1
		afterAgent := p.at(i-1).is(")") && name >= floor && p.applies(name, "a")
		switch {
		case t.opens():
			open = append(open, i)
		case t.closes() && len(open) > 0:
			closed, open = open[len(open)-1], open[:len(open)-1]
		case t.closes():
			closed = 0
		case afterAgent && (t.is("::") || isColon(t) && p.startsLine(name)):
			heads, floor, open = append(heads, name), i+1, nil
		case t.is("::") && line >= floor:
			heads, floor, open = append(heads, line), i+1, nil
		}
		if p.startsLine(i) {
			line = i
		}
	}
	return heads
}

func isColon(t token) bool { return t.kind == strayToken && t.text[0] == ':' }

func (s *section) items() {
	for s.index() < s.end && !s.gaveUp() {
		start, errors := s.index(), s.errors
		s.muted = false
		item := s.item()
		if item == nil {
			s.resume(start)
		} else if s.errors == errors {
			s.file.Items = append(s.file.Items, item)
		}
		s.checkQuotes(start)
	}
}

// resume skips the rest of a faulty item, up to a line that clearly starts another.
func (s *section) resume(start int) {
	for i := s.index(); i < s.end; i = s.index() {
		t := s.peek()
		if i > start && s.startsLine(i) && t.Pos.Col <= s.at(start).Pos.Col &&
			(s.startsDeclaration(i) || s.at(i-1).is(".") && t.kind == nameToken) {
			return
		}
		s.stream.Next()
	}
}

// knownFacts are the facts that other implementations define. Unlike any other
// term, they are not taken for a step that has lost its connective.
var knownFacts = []string{"plays", "knows", "iid"}

func (p *parser) startsDeclaration(i int) bool {
	return p.at(i).is("@") || p.applies(i, "r") || p.applies(i, knownFacts...)
}

// item returns nil if it stopped before the item's end.
func (s *section) item() Item {
	start := s.index()
	if s.accept("@") {
		return s.annotation(start)
	}
	if s.peek().kind != nameToken {
		s.notAnItem()
		return nil
	}
	head, ok := s.phrase()
	if !ok {
		return nil
	}
	if len(head) == 1 && s.accept("::") {
		return s.clause(head)
	}
	stopped := s.peek().is(".")
	if len(head) > 1 || !stopped && !s.startsDeclaration(start) {
		s.notAFact(head)
		return nil
	}
	term := s.term(head)
	s.accept(".")
	if s.applies(start, "r") {
		return s.roleDecl(term, s.spanFrom(start))
	}
	s.checkFact(term)
	return &Fact{s.spanFrom(start), term}
}

func (s *section) spanFrom(start int) Span {
	return Span{s.at(start).Pos, s.at(s.index() - 1).End}
}

func (s *section) clause(head []*operand) Item {
	errors, start := s.errors, s.index()
	clause := &Clause{Head: s.agent(head)}
	body, complete := s.phrase()
	if complete && !s.accept(".") && s.index() < s.end && !s.startsDeclaration(s.index()) {
		s.unexpected(start)
		complete = false
	}
	if complete {
		clause.Body, clause.Span = s.def(body), s.spanFrom(head[0].first())
	}
	if !complete || s.errors > errors {
		s.markBroken(clause.Head)
	}
	if !complete {
		return nil
	}
	return clause
}

func (p *parser) markBroken(head *Agent) {
	if head != nil {
		p.file.Broken = append(p.file.Broken, head)
	}
}

func (s *section) annotation(start int) Item {
	if !s.peek().isName("annotation") {
		s.mismatch(`"annotation" after "@"`).WithHint("write @annotation(...)")
		return nil
	}
	s.stream.Next()
	if !s.peek().is("(") {
		s.mismatch(`"("`).WithHint("write @annotation(...)")
		return nil
	}
	var open []token
	for {
		switch t := s.peek(); {
		case t.opens():
			open = append(open, t)
		case t.kind == endToken || t.kind == malformedToken || t.closes():
			bracket := open[len(open)-1]
			if !t.is(closers[bracket.text]) {
				noteUnclosed(s.mismatch(quote(closers[bracket.text])), bracket)
				return nil
			}
			open = open[:len(open)-1]
		}
		s.stream.Next()
		if len(open) == 0 {
			text := Plain(s.spanFrom(start).written())
			s.accept(".")
			return &Annotation{s.spanFrom(start), text}
		}
	}
}

func (p *parser) roleDecl(r *Term, span Span) *RoleDecl {
	const form = "write r(role, kind), r(role, kind, min) or r(role, kind, min, max), as in r(bidder, necessary, 2)"
	decl := &RoleDecl{Span: span}
	if len(r.Args) < 2 || len(r.Args) > 4 {
		p.wrongTerm(r, "a role declaration").WithHint(form)
		return decl
	}
	args := append(slices.Clone(r.Args), nil, nil)
	decl.Role, decl.Kind, decl.Min, decl.Max = args[0], args[1], args[2], args[3]
	if !decl.Role.isKind(Atom, Compound) {
		p.wrongTerm(decl.Role, "the name of a role").WithHint(form)
	}
	if decl.Kind.Kind != Atom {
		p.wrongTerm(decl.Kind, "a kind of role, such as initial or necessary").WithHint(form)
	}
	for _, count := range r.Args[2:] {
		if count.Kind != Int || count.Int < 0 {
			p.wrongTerm(count, "a number of agents").WithHint(form)
		}
	}
	return decl
}

// lastClause returns the item before the one being read, if that is a clause.
func (p *parser) lastClause() *Clause {
	if len(p.file.Items) == 0 {
		return nil
	}
	clause, _ := p.file.Items[len(p.file.Items)-1].(*Clause)
	return clause
}

// checkFact warns of a fact that looks like a step cut off by a full stop.
func (p *parser) checkFact(fact *Term) {
	clause := p.lastClause()
	if clause == nil || fact.Pos.Col <= clause.Pos.Col || slices.Contains(knownFacts, fact.Text) {
		return
	}
	p.faults.Warnf(fact.Pos, "%s is a fact and has no effect, because a full stop ends the clause before it", clip(fact.String())).
		WithHint(`if it is a step, replace that full stop with "then"; if it is a fact, start it on a new line, not indented`)
}
