package format

import (
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

func step(def parser.Def) string {
	// Alone, (x or y) would be read as a choice between two steps.
	if null, ok := def.(*parser.Null); ok && null.Guard == nil {
		if either, ok := null.Goal.(*parser.Any); ok {
			var goals []string
			for _, goal := range either.Parts {
				goals = append(goals, goal.String())
			}
			return strings.Join(goals, " || ")
		}
	}
	return def.String()
}

func declaration(d *parser.RoleDecl) string {
	args := slices.DeleteFunc([]*parser.Term{d.Role, d.Kind, d.Min, d.Max}, func(t *parser.Term) bool { return t == nil })
	return (&parser.Term{Kind: parser.Compound, Text: "r", Args: args}).String()
}

// words returns the tokens that are not brackets, commas or full stops.
func words(tokens []parser.Span) []parser.Span {
	return slices.DeleteFunc(slices.Clone(tokens), func(t parser.Span) bool { return isPunctuation(written(t)) })
}

func isPunctuation(token string) bool { return len(token) == 1 && strings.Contains("()[]{},.", token) }

// cut splits canonical text into one piece for each word. A piece takes the
// space and brackets that lead up to its word, but a name keeps its own bracket.
func cut(text string) []piece {
	var pieces []piece
	start, end, depth, wraps := 0, 0, 0, false // end is that of the previous word
	for _, token := range parser.Tokens(&diag.File{Text: text}) {
		switch word := written(token); {
		case word == "(" || word == "[":
			depth++
		case word == ")" || word == "]":
			depth--
		case !isPunctuation(word):
			if end > 0 {
				next := token.Pos.Offset
				if space := strings.LastIndex(text[end:next], " "); space >= 0 {
					next = end + space
				}
				pieces, start = append(pieces, piece{text: text[start:next], wraps: wraps}), next
			}
			end = token.End.Offset
			wraps = depth == 0 && slices.Contains([]string{"=>", "<=", "<-", "and", "||"}, word)
		}
	}
	return append(pieces, piece{text: text[start:], wraps: wraps})
}
