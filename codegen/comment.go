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

// quote adds LCC as a code block.
func (c comment) quote(steps ...string) comment { return c.code(steps, 8) }

// listing adds whole clauses as a code block.
func (c comment) listing(lines []string) comment { return c.code(lines, 40) }

func (c comment) code(lines []string, most int) comment {
	c = c.gap()
	for i, line := range lines {
		if i == most {
			return append(c, "\t...")
		}
		c = append(c, "\t"+clip(line))
	}
	return c
}

func (c comment) gap() comment {
	if len(c) == 0 {
		return c
	}
	return append(c, "")
}

func clip(text string) string {
	const longest = 160
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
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
	const most = 12
	if len(words) > most {
		words = append(words[:most:most], "more")
	}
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
