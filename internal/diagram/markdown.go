package diagram

import (
	"regexp"
	"strings"

	"github.com/lccgen/lccgen/internal/chart"
	"github.com/lccgen/lccgen/internal/sim"
)

var (
	// An underscore between two letters or digits means nothing to Markdown.
	markup    = regexp.MustCompile("[\\\\`*\\[\\]<>&|~#$]|\\b_+|_+\\b")
	listStart = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// plain returns text as one line that Markdown shows as it is.
func plain(text string) string {
	text = markup.ReplaceAllStringFunc(strings.TrimSpace(chart.Printable(text)), func(marks string) string {
		return `\` + strings.Join(strings.Split(marks, ""), `\`)
	})
	return listStart.ReplaceAllString(text, `$1\$2`)
}

// paragraphs returns a comment as Markdown, with a blank line after it.
func paragraphs(comment []string) string {
	var out strings.Builder
	for _, line := range comment {
		out.WriteString(plain(line) + "\n")
	}
	if out.Len() == 0 {
		return ""
	}
	return out.String() + "\n"
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = plain(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func tableHead(titles ...string) string {
	return row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func fenced(mermaid string) string { return "```mermaid\n" + mermaid + "```\n" }

// Example returns a conversation as a section of a Markdown page.
func Example(title string, c *sim.Conversation) string {
	return "### " + plain(title) + "\n\n" + fenced(c.Mermaid())
}
