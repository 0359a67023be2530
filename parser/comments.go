package parser

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
)

// DirectiveNames returns the words that may follow //lcc:.
func DirectiveNames() []string {
	return []string{"type", "message", "constraint", "role", "use", "tighter", "late", "stale", "idle", "never", "outside", "shared", "name", "protocol", "follows"}
}

// Directive returns the extent of what follows "lcc:", if c is a directive.
//
// Any comment that starts with //lcc: is one. So is a near miss such as
// "// lcc:type" or "%lcc:type", when the word after the colon is the name of a
// directive or close to one, since ignoring it would silently change the output.
func (c *Comment) Directive() (Span, bool) {
	const prefix = "lcc:"
	text := c.written()
	if strings.HasPrefix(text, "/*") {
		text = strings.TrimSuffix(text, "*/")
	}
	body := strings.TrimLeftFunc(strings.TrimLeft(text, "/*%"), IsSpace)
	if len(body) < len(prefix) || !strings.EqualFold(body[:len(prefix)], prefix) {
		return Span{}, false
	}
	rest := body[len(prefix):]
	_, near := diag.Nearest(LeadingWord(rest), DirectiveNames())
	// "// LCC: use with care" is prose, so a space after the colon needs lower case before it.
	spaced := strings.HasPrefix(body, prefix) &&
		slices.Contains(DirectiveNames(), LeadingWord(strings.TrimLeftFunc(rest, IsSpace)))
	if !near && !spaced && !strings.HasPrefix(text, "//"+prefix) {
		return Span{}, false
	}
	start := c.Pos.Advance(len(text) - len(rest))
	return Span{start, start.Advance(len(rest))}, true
}

// A commentGroup is comments with no token or blank line between them.
type commentGroup struct {
	comments []*Comment
	next     int // the index of the token that follows
}

func (g commentGroup) lastLine() int { return g.comments[len(g.comments)-1].End.Line }

// commentGroups leaves out the comments that follow a token on its line.
func (p *parser) commentGroups() []commentGroup {
	var groups []commentGroup
	next := 0
	for _, c := range p.file.Comments {
		for next < len(p.tokens) && p.tokens[next].Pos.Offset < c.Pos.Offset {
			next++
		}
		last := len(groups) - 1
		switch {
		case p.at(next-1).End.Line == c.Pos.Line:
		case last >= 0 && groups[last].next == next && c.Pos.Line <= groups[last].lastLine()+1:
			groups[last].comments = append(groups[last].comments, c)
		default:
			groups = append(groups, commentGroup{[]*Comment{c}, next})
		}
	}
	return groups
}

func (p *parser) attachDocs() {
	clauses := map[Pos]*Clause{}
	for _, item := range p.file.Items {
		if clause, ok := item.(*Clause); ok {
			clauses[clause.Pos] = clause
		}
	}
	for _, group := range p.commentGroups() {
		next := p.at(group.next).Pos
		if clause := clauses[next]; clause != nil && next.Line <= group.lastLine()+1 {
			clause.Doc = group.text()
		} else if group.next == 0 && p.file.Doc == nil {
			p.file.Doc = group.text()
		}
	}
}

// text returns the group's prose, without markers, directives, ruled lines or common indentation.
func (g commentGroup) text() []string {
	var lines []string
	indent := MaxFileSize
	for _, c := range g.comments {
		if _, ok := c.Directive(); ok {
			continue
		}
		for _, line := range c.lines() {
			if strings.Trim(line, "-=*/% \t") == "" {
				line = ""
			} else {
				indent = min(indent, len(line)-len(strings.TrimLeft(line, " \t")))
			}
			lines = append(lines, strings.TrimRight(line, " \t"))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(indent, len(line)):]
	}
	text := strings.Trim(strings.Join(lines, "\n"), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

// lines returns the comment without its markers. The lines of a block comment
// get the single space that usually follows a line comment's marker.
func (c *Comment) lines() []string {
	body, block := strings.CutPrefix(c.Text, "/*")
	if !block {
		return []string{strings.TrimLeft(c.Text, c.Text[:1])}
	}
	lines := strings.Split(strings.TrimRight(strings.TrimSuffix(body, "*/"), "*"), "\n")
	for i, line := range lines {
		lines[i] = " " + strings.TrimLeft(line, "* \t")
	}
	return lines
}
