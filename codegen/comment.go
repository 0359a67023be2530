package codegen

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dave/jennifer/jen"
)

// A comment is the lines of a comment, without their markers.
type comment []string

// prose starts a comment with a paragraph.
func prose(format string, args ...any) comment { return comment(nil).prose(format, args...) }

// prose adds a paragraph, wrapped.
func (c comment) prose(format string, args ...any) comment {
	const width = 84
	c = c.gap()
	line := ""
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if line != "" && len(line)+len(word) >= width {
			c, line = append(c, line), ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	return append(c, line)
}

// author adds a comment from the spec as a paragraph.
func (c comment) author(lines []string) comment {
	if len(lines) == 0 {
		return c
	}
	margin := len(lines[0])
	for _, line := range lines {
		if text := strings.TrimLeft(line, " \t"); text != "" {
			margin = min(margin, len(line)-len(text))
		}
	}
	c = c.gap()
	for i, line := range lines {
		line = line[min(margin, len(line)):]
		alone := (i == 0 || lines[i-1] == "") && (i == len(lines)-1 || lines[i+1] == "")
		if last, _ := utf8.DecodeLastRuneInString(line); alone && !isSeparator(last) {
			line += "." // or it would be shown as a heading
		}
		c = append(c, line)
	}
	return c
}

// quote adds LCC as a code block. A long line goes on, indented, in the next.
func (c comment) quote(lines ...string) comment {
	const width = 120
	c = c.gap()
	for _, line := range lines {
		text := strings.TrimLeft(line, " \t")
		margin := "\t" + line[:len(line)-len(text)]
		indent := margin
		for len(text) > width {
			end := breakBefore(text, width)
			if end < 0 {
				break
			}
			c = append(c, indent+text[:end])
			text, indent = text[end+1:], margin+"    "
		}
		c = append(c, indent+text)
	}
	return c
}

// breakBefore returns the index of the last space before limit, or else of the first after it, or -1.
func breakBefore(text string, limit int) int {
	if i := strings.LastIndexByte(text[:limit], ' '); i > 0 {
		return i
	}
	return strings.IndexByte(text, ' ')
}

func (c comment) gap() comment {
	if len(c) == 0 {
		return c
	}
	return append(c, "")
}

// defuse breaks up the words that the Go tools act on wherever they stand in a comment.
var defuse = strings.NewReplacer("+build", "+ build", "go:build", "go: build", "go:debug", "go: debug")

// lines is the only way by which text reaches a comment, so that it always stays one.
func (c comment) lines() []string {
	lines := make([]string, len(c))
	for i, line := range c {
		line = strings.Map(func(r rune) rune {
			if r != '\t' && !unicode.IsGraphic(r) {
				return ' '
			}
			return r
		}, line)
		if line = strings.TrimRight(defuse.Replace(line), " \t"); line != "" && line[0] != '\t' {
			line = " " + line
		}
		lines[i] = "//" + line
	}
	return lines
}

// above returns the comment, ready for the code that it describes to be added.
func (c comment) above() *jen.Statement {
	s := jen.Null()
	for _, line := range c.lines() {
		s.Comment(line).Line()
	}
	return s
}

// list joins words as a sentence does.
func list(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// declare adds a declaration and the blank line after it.
func declare(f *jen.File, code jen.Code) {
	f.Add(code)
	f.Line()
}
