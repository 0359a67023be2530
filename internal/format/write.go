package format

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lccgen/lccgen/parser"
)

const (
	lineWidth = 120 // comments do not count
	indent    = 4
)

type writer struct {
	out    strings.Builder
	column int
	// pending holds the comments for the end of this line, which brackets and "then" may still join.
	pending []comment
}

func (w *writer) write(text string) {
	w.out.WriteString(text)
	if i := strings.LastIndex(text, "\n"); i >= 0 {
		w.column, text = 0, text[i+1:]
	}
	w.column += utf8.RuneCountInString(text)
}

func (w *writer) newline(margin int) {
	for _, c := range w.pending {
		w.write(" " + c.text)
	}
	w.pending = nil
	w.write("\n" + strings.Repeat(" ", margin))
}

// below starts a line at margin, under the given comments.
func (w *writer) below(comments []comment, margin int) {
	w.newline(margin)
	for _, c := range comments {
		w.write(c.text)
		w.newline(margin)
	}
}

// fits reports whether the line has room for text and for reserve more columns.
func (w *writer) fits(text string, reserve int) bool {
	return w.column+utf8.RuneCountInString(text)+reserve <= lineWidth
}

func (w *writer) file(blocks []*block) {
	for _, b := range blocks {
		if b.spaced {
			w.newline(0)
		}
		w.leaf(b.head, 0)
		if b.body != nil {
			w.body(b.body)
		}
		if len(b.tail) > 0 || endLine(w.pending) && len(b.after) > 0 {
			// After the full stop, these comments would document the next clause.
			w.below(b.tail, indent)
			w.write(".")
		} else if b.stop {
			w.write(".")
		}
		w.pending = append(w.pending, b.after...)
		w.newline(0)
	}
}

func (w *writer) body(n *node) {
	w.write(" ::")
	if text, ok := n.oneLine(); ok && n.isLeaf() && len(w.pending)+len(n.before) == 0 && w.fits(text, len(" .")) {
		w.write(" ")
	} else {
		w.below(n.first().before, indent)
	}
	w.lines(n, len("."))
}

// lines writes each part of n on a line of its own, and leaves room for reserve columns after the last.
func (w *writer) lines(n *node, reserve int) {
	if n.isLeaf() {
		w.leaf(n, reserve)
		return
	}
	margin := w.column
	for i, part := range n.parts {
		if i > 0 {
			w.below(part.first().before, margin)
		}
		if i > 0 && n.op != parser.Then {
			w.write(n.op.String() + " ")
		}
		switch {
		case i == len(n.parts)-1:
			w.part(part, reserve)
		case n.op == parser.Then:
			w.part(part, len(" then"))
			w.write(" then")
		default:
			w.part(part, 0)
		}
	}
}

func (w *writer) part(n *node, reserve int) {
	if n.isLeaf() {
		w.leaf(n, reserve)
		return
	}
	w.write("( ")
	reserve += len(" )")
	if text, ok := n.oneLine(); ok && w.fits(text, reserve) {
		w.write(text)
		w.pending = n.last().after
	} else {
		w.lines(n, reserve)
	}
	w.write(" )")
}

func (w *writer) leaf(n *node, reserve int) {
	margin := w.column + indent
	for i, p := range n.pieces {
		fresh := w.inside(p.comments, margin)
		if !fresh && p.wraps && !w.fitsRun(n.pieces[i:], reserve) {
			w.newline(margin)
			fresh = true
		}
		text := strings.TrimPrefix(p.text, " ")
		if !fresh && (text != p.text || len(p.comments) > 0) {
			w.write(" ")
		}
		w.write(text)
	}
	w.pending = slices.Clone(n.after)
}

// inside writes comments within a leaf, and reports whether a new line follows them.
func (w *writer) inside(comments []comment, margin int) (fresh bool) {
	for _, c := range comments {
		switch {
		case fresh:
		case c.ownLine:
			w.newline(margin)
		default:
			w.write(" ")
		}
		w.write(c.text)
		if fresh = fresh || c.ownLine || c.endsLine(); fresh {
			w.newline(margin)
		}
	}
	return fresh
}

// fitsRun reports whether the line has room for pieces, up to the next at which it can be broken.
func (w *writer) fitsRun(pieces []piece, reserve int) bool {
	var run strings.Builder
	for i, p := range pieces {
		if i > 0 && p.wraps {
			return w.fits(run.String(), 0)
		}
		run.WriteString(p.text)
	}
	return w.fits(run.String(), reserve)
}
