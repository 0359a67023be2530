package format

import (
	"sort"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// A reader turns items into blocks, and hands out the comments in source order.
type reader struct {
	text     string
	tokens   []parser.Span
	comments []*parser.Comment // those not yet placed
	tighter  string
	faults   *diag.List

	previous     *node // the last leaf of the item being read
	previousLine int   // the line of that leaf's last word
	line         int   // the last line of what has been read
}

func written(s parser.Span) string { return s.Pos.File.Text[s.Pos.Offset:s.End.Offset] }

func trimSpace(text string) string { return strings.TrimFunc(text, parser.IsSpace) }

func (r *reader) file(items []parser.Item) []*block {
	var blocks []*block
	add := func(span parser.Span, read func() *block) {
		spaced := len(blocks) > 0 && span.Pos.Line > r.line+1
		r.line = span.End.Line
		b := read()
		b.spaced = spaced
		blocks = append(blocks, b)
	}
	addComments := func(end int) {
		for r.hasComment(end) {
			add(r.comments[0].Span, func() *block { return &block{head: verbatim(r.take().text)} })
		}
	}
	for _, item := range items {
		addComments(item.Extent().Pos.Offset)
		add(item.Extent(), func() *block { return r.item(item) })
	}
	addComments(len(r.text))
	return blocks
}

func verbatim(text string) *node { return &node{pieces: []piece{{text: text}}} }

func (r *reader) item(item parser.Item) *block {
	b, span := &block{}, item.Extent()
	r.previous = nil
	switch item := item.(type) {
	case *parser.Clause:
		b.head = r.leaf(item.Head.String(), parser.Span{Pos: span.Pos, End: item.Head.End})
		b.body, b.stop = r.def(item.Body), true
	case *parser.Fact:
		b.head, b.stop = r.leaf(item.Term.String(), span), true
	case *parser.RoleDecl:
		b.head = r.leaf(declaration(item), span)
	case *parser.Annotation:
		b.head = verbatim(item.Text)
		r.previous, r.previousLine = b.head, 0
		tokens := r.within(span)
		if written(tokens[len(tokens)-1]) == "." {
			tokens = tokens[:len(tokens)-1]
		}
		for r.hasComment(tokens[len(tokens)-1].Pos.Offset) {
			r.take() // the text holds it already
		}
	}
	b.tail = r.gap(span.End)
	for r.hasComment(len(r.text)) && r.tokenBefore(r.comments[0]).End == span.End && r.comments[0].Pos.Line == span.End.Line {
		b.after = append(b.after, r.take())
	}
	return b
}

// def leaves out the brackets. The writer puts one pair around each chain within a chain.
func (r *reader) def(def parser.Def) *node {
	switch def := def.(type) {
	case *parser.Group:
		return r.def(def.Body)
	case *parser.Chain:
		chain := parser.Nest(def, r.tighter, r.faults).(*parser.Chain)
		n := &node{op: chain.Joints[0].Op}
		for _, part := range chain.Parts {
			n.parts = append(n.parts, r.def(part))
		}
		return n
	}
	return r.leaf(step(def), def.Extent())
}

// leaf returns the leaf for the canonical text of what was written at span.
func (r *reader) leaf(text string, span parser.Span) *node {
	old := words(r.within(span))
	n := &node{before: r.gap(old[0].Pos), pieces: cut(text)}
	// Spelling changes the brackets but hardly ever the words, so a comment keeps its place among those.
	for i, word := range old {
		p := &n.pieces[min(i, len(n.pieces)-1)]
		for r.hasComment(word.Pos.Offset) {
			p.comments = append(p.comments, r.take())
		}
	}
	r.previous, r.previousLine = n, old[len(old)-1].End.Line
	return n
}

// gap gives the previous leaf the comments that end its line, and returns the others that come before next.
func (r *reader) gap(next parser.Pos) []comment {
	var above []comment
	for r.hasComment(next.Offset) {
		if above == nil && r.trails(r.comments[0], next) {
			r.previous.after = append(r.previous.after, r.take())
		} else {
			above = append(above, r.take())
		}
	}
	return above
}

// trails reports whether c is about the previous leaf rather than what comes next.
func (r *reader) trails(c *parser.Comment, next parser.Pos) bool {
	token := r.tokenBefore(c)
	if endLine(r.previous.after) || token.End.Line != c.Pos.Line {
		return false
	}
	switch written(token) {
	case "then", "::", "::=":
		return c.End.Line < next.Line
	case "(", "{", "or", "par":
		return c.End.Line < next.Line && c.Pos.Line == r.previousLine
	}
	return true
}

func (r *reader) hasComment(before int) bool {
	return len(r.comments) > 0 && r.comments[0].Pos.Offset < before
}

func (r *reader) take() comment {
	c := r.comments[0]
	r.comments, r.line = r.comments[1:], max(r.line, c.End.Line)
	return comment{text: trimSpace(c.Text), ownLine: r.tokenBefore(c).End.Line != c.Pos.Line}
}

// index returns the number of tokens that start before pos.
func (r *reader) index(pos parser.Pos) int {
	return sort.Search(len(r.tokens), func(i int) bool { return r.tokens[i].Pos.Offset >= pos.Offset })
}

func (r *reader) within(span parser.Span) []parser.Span {
	return r.tokens[r.index(span.Pos):r.index(span.End)]
}

// tokenBefore returns the zero Span at the start of the file.
func (r *reader) tokenBefore(c *parser.Comment) parser.Span {
	if i := r.index(c.Pos); i > 0 {
		return r.tokens[i-1]
	}
	return parser.Span{}
}
