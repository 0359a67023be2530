package diag

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// String returns "error" or "warning".
func (s Severity) String() string {
	if s == Warning {
		return "warning"
	}
	return "error"
}

// Len returns the number of diagnostics added so far, repeats included.
func (l *List) Len() int { return len(l.items) }

// Sorted returns the diagnostics by file name and position, without exact repeats.
// Those at one position stay in the order in which they were added.
func (l *List) Sorted() []*Diagnostic {
	type identity struct {
		file *File
		text string
	}
	var unique []*Diagnostic
	seen := map[identity]bool{}
	for _, d := range l.items {
		id := identity{d.Pos.File, fmt.Sprintf("%q %q %q %q %q", d.Pos, d.Severity, d.Message, d.Notes, d.Hint)}
		if !seen[id] {
			seen[id] = true
			unique = append(unique, d)
		}
	}
	slices.SortStableFunc(unique, func(a, b *Diagnostic) int {
		return cmp.Or(
			cmp.Compare(a.Pos.fileName(), b.Pos.fileName()),
			cmp.Compare(a.Pos.Line, b.Pos.Line),
			cmp.Compare(a.Pos.Col, b.Pos.Col),
		)
	})
	return unique
}

const indent = "    "

// Write prints the sorted diagnostics for a person: each as file:line:col: message,
// with its source line and a caret, then its notes in the same form, then its hint.
func (l *List) Write(w io.Writer) error {
	var out strings.Builder
	for _, d := range l.Sorted() {
		label := ""
		if d.Severity == Warning {
			label = "warning: "
		}
		writePlace(&out, "", d.Pos, label+d.Message)
		for _, note := range d.Notes {
			writePlace(&out, "  ", note.Pos, "note: "+note.Message)
		}
		if len(d.Conversation) > 0 {
			out.WriteString("  after this conversation:\n" + Chart(d.Conversation, indent))
		}
		if d.Hint != "" {
			writeLines(&out, "  ", "hint: "+d.Hint)
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// Chart returns rows as a table, each line after the margin.
func Chart(rows []Row, margin string) string {
	const widest = 48
	var who, what int
	for _, row := range rows {
		who, what = max(who, width(row.Who)), max(what, min(width(row.What), widest))
	}
	pad := func(text string, to int) string {
		return harmless(text) + strings.Repeat(" ", max(0, to-width(text))+2)
	}
	var out strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&out, "%s%*d  %s%s%s\n", margin, len(fmt.Sprint(len(rows))), i+1, pad(row.Who, who), pad(row.What, what), harmless(row.Pos.String()))
	}
	return out.String()
}

func writePlace(out *strings.Builder, margin string, pos Pos, message string) {
	if !pos.IsValid() {
		writeLines(out, margin, message)
		return
	}
	writeLines(out, margin, pos.String()+": "+message)
	before, after := excerpt(pos)
	if line := strings.TrimRight(before+after, " "); line != "" {
		fmt.Fprintf(out, "%s%s\n%s%s^\n", margin+indent, line, margin+indent, strings.Repeat(" ", width(before)))
	}
}

func writeLines(out *strings.Builder, margin, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		out.WriteString(margin + harmless(line) + "\n")
		margin = indent
	}
}

// excerpt returns the printable text on either side of pos, on its line.
func excerpt(pos Pos) (before, after string) {
	const reach = 80                         // characters on each side
	const window = (reach + 1) * utf8.UTFMax // enough bytes to tell that there are more
	text := pos.File.Text
	start := pos.File.Start().Offset
	at := min(max(pos.Offset, start), len(text))

	before = text[max(at-window, start):at]
	before = before[strings.LastIndexAny(before, "\r\n")+1:]
	if runes := []rune(before); len(runes) > reach {
		before = "..." + string(runes[len(runes)-reach:])
	}
	after = text[at:min(at+window, len(text))]
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	if runes := []rune(after); len(runes) > reach {
		after = string(runes[:reach]) + "..."
	}
	return harmless(before), harmless(after)
}

// harmless replaces whatever could move a terminal's cursor or reorder its text.
func harmless(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\t", indent))
}

// width estimates the columns that text takes up in a terminal.
func width(text string) int {
	columns := 0
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			columns += 2
		default:
			columns++
		}
	}
	return columns
}

type jsonPlace struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

type jsonDiagnostic struct {
	Severity string `json:"severity"`
	jsonPlace
	Notes        []jsonPlace `json:"notes,omitempty"`
	Conversation []jsonPlace `json:"conversation,omitempty"`
	Hint         string      `json:"hint,omitempty"`
}

// WriteJSON prints the sorted diagnostics as one array, which may be empty, of
// objects with the keys severity, file, line, column, message, notes, conversation and hint.
func (l *List) WriteJSON(w io.Writer) error {
	place := func(pos Pos, message string) jsonPlace {
		return jsonPlace{pos.fileName(), pos.Line, pos.Col, message}
	}
	all := []jsonDiagnostic{}
	for _, d := range l.Sorted() {
		out := jsonDiagnostic{Severity: d.Severity.String(), jsonPlace: place(d.Pos, d.Message), Hint: d.Hint}
		for _, note := range d.Notes {
			out.Notes = append(out.Notes, place(note.Pos, note.Message))
		}
		for _, row := range d.Conversation {
			out.Conversation = append(out.Conversation, place(row.Pos, row.Who+": "+row.What))
		}
		all = append(all, out)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // arrows stay readable
	encoder.SetIndent("", "  ")
	return encoder.Encode(all)
}

// MarshalJSON returns what WriteJSON prints.
func (l *List) MarshalJSON() ([]byte, error) {
	var out bytes.Buffer
	err := l.WriteJSON(&out)
	return out.Bytes(), err
}
