package format

import (
	"strings"

	"github.com/lccgen/lccgen/parser"
)

// A block is an item, or a comment between items.
type block struct {
	spaced bool  // a blank line comes before it
	head   *node // all of it, unless it is a clause
	body   *node // nil unless it is a clause
	stop   bool  // it ends with a full stop
	// tail holds the comments on lines of their own before the full stop, and after those that follow it.
	tail, after []comment
}

// A node is a chain of parts with one connective, or else a leaf: a step, a head or a fact.
//
// Only leaves hold comments. Brackets and connectives move when a spec is laid
// out, so a comment tied to one of them would not stay put.
type node struct {
	op    parser.Connective
	parts []*node

	pieces        []piece
	before, after []comment // on the lines above, and at the end of the last line
}

// A piece is text in which no line ends.
type piece struct {
	comments []comment // those before it
	text     string    // with the space, if any, that comes before it
	wraps    bool      // a long line may be broken before it
}

type comment struct {
	text    string
	ownLine bool
}

// endsLine reports whether no more may follow c on the line where it starts.
func (c comment) endsLine() bool {
	return !strings.HasPrefix(c.text, "/*") || strings.Contains(c.text, "\n")
}

func endLine(comments []comment) bool {
	return len(comments) > 0 && comments[len(comments)-1].endsLine()
}

func (n *node) isLeaf() bool { return n.parts == nil }

func (n *node) first() *node {
	for !n.isLeaf() {
		n = n.parts[0]
	}
	return n
}

func (n *node) last() *node {
	for !n.isLeaf() {
		n = n.parts[len(n.parts)-1]
	}
	return n
}

// oneLine returns n on one line. That suits only a leaf or a chain of leaves, with no comment inside.
func (n *node) oneLine() (string, bool) {
	var out strings.Builder
	for _, p := range n.pieces {
		if len(p.comments) > 0 {
			return "", false
		}
		out.WriteString(p.text)
	}
	for i, part := range n.parts {
		if !part.isLeaf() || i > 0 && len(n.parts[i-1].after)+len(part.before) > 0 {
			return "", false
		}
		text, ok := part.oneLine()
		if !ok {
			return "", false
		}
		if i > 0 {
			out.WriteString(" " + n.op.String() + " ")
		}
		out.WriteString(text)
	}
	return out.String(), true
}
