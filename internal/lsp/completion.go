package lsp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/symbols"
	"github.com/lccgen/lccgen/parser"
)

// A completer gathers what may be typed at the cursor, the likeliest first. The editor narrows that to what fits the word so far.
type completer struct {
	*request
	start, cursor int // of the text that an item replaces
	items         protocol.CompletionItemSlice
	labels        map[string]bool
}

func (s *server) Completion(ctx context.Context, params *protocol.CompletionParams) (protocol.CompletionResult, error) {
	r, err := s.begin(ctx, params.TextDocument)
	if err != nil {
		return nil, err
	}
	c := &completer{request: r, cursor: r.offset(params.Position), items: protocol.CompletionItemSlice{}, labels: map[string]bool{}}
	c.start = wordStart(r.File.Source.Text[:c.cursor])
	if directive, ok := r.directiveAt(c.cursor); ok && directive.Pos.Offset <= c.start {
		c.inDirective(directive)
	} else if !c.inComment() {
		c.inClause(params.Context.TriggerKind == protocol.CompletionTriggerKindTriggerCharacter)
	}
	return c.items, nil
}

// wordStart returns the offset of the word with which a text ends, or else its length.
func wordStart(text string) int {
	for {
		r, size := utf8.DecodeLastRuneInString(text)
		if word := "a" + string(r); size == 0 || parser.LeadingWord(word) != word {
			return len(text)
		}
		text = text[:len(text)-size]
	}
}

func (c *completer) inComment() bool {
	return slices.ContainsFunc(c.File.Comments, func(comment *parser.Comment) bool {
		return comment.Pos.Offset < c.cursor && c.cursor <= comment.End.Offset
	})
}

// add offers a text, and returns its item. That is a spare one if the text has been offered already.
func (c *completer) add(kind protocol.CompletionItemKind, text, detail string) *protocol.CompletionItem {
	if c.labels[text] {
		return new(protocol.CompletionItem)
	}
	c.labels[text] = true
	c.items = append(c.items, protocol.CompletionItem{
		Label: text, Kind: kind, Detail: protocol.NewOptional(detail), SortText: protocol.NewOptional(fmt.Sprintf("%06d", len(c.items))),
		TextEdit: &protocol.TextEdit{Range: c.between(c.File.Source, c.start, c.cursor), NewText: text},
	})
	return &c.items[len(c.items)-1]
}

var itemKinds = map[source.Subject]struct {
	kind   protocol.CompletionItemKind
	detail string
}{
	source.VariableSubject: {protocol.CompletionItemKindVariable, "variable"},
	source.MessageSubject:  {protocol.CompletionItemKindEvent, "message"},
	source.GoalSubject:     {protocol.CompletionItemKindMethod, "goal"},
	source.RoleSubject:     {protocol.CompletionItemKindClass, "role"},
}

// addNames offers what write makes of each occurrence of a subject, but for the word that is being typed. It skips those for which write returns "".
func (c *completer) addNames(subject source.Subject, write func(*symbols.Occurrence) string) {
	typed, seen := c.File.At(c.cursor), map[topic]bool{}
	for _, o := range c.Index.All(subject) {
		if _, isBuiltin := analysis.FindBuiltin(o.Name, o.Arity); o == typed || seen[topicOf(o)] || isBuiltin && subject == source.GoalSubject {
			continue
		}
		if text := write(o); text != "" {
			seen[topicOf(o)] = true
			c.add(itemKinds[subject].kind, text, itemKinds[subject].detail)
		}
	}
}

func (c *completer) inDirective(directive parser.Span) {
	text := c.File.Source.Text
	before := text[directive.Pos.Offset:c.start]
	form, known := source.FindForm(parser.LeadingWord(strings.TrimSpace(before)))
	after := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(before), form.Name))
	isSignature := form.Name == "message" || form.Name == "constraint" || form.Name == "role"
	switch {
	case strings.TrimSpace(before) == "":
		for _, form := range source.Forms() {
			c.add(protocol.CompletionItemKindKeyword, form.Name, form.Example).Documentation = markdown(describeForm(form))
		}
	case !known:
	case form.Subject == source.FileSubject && !strings.Contains(after, " "):
		c.start -= len(after)
		c.addFiles()
	case form.Name == "tighter" && after == "":
		c.add(protocol.CompletionItemKindKeyword, "or", "")
		c.add(protocol.CompletionItemKindKeyword, "then", "")
	case form.Name == "never" && strings.HasSuffix(after, "."):
		role := strings.TrimSuffix(after, ".")
		for _, outcome := range c.outcomes(role[wordStart(role):]) {
			c.add(protocol.CompletionItemKindEnumMember, outcome, "outcome")
		}
	case form.Name == "type" && strings.HasSuffix(after, "="), isSignature && strings.Contains(after, "(") && wordStart(after) < len(after):
		for _, name := range []string{"string", "int", "int64", "float64", "bool", "[]byte", "time.Time", "time.Duration", "lcc.Term", "lcc.ID"} {
			c.add(protocol.CompletionItemKindStruct, name, "Go type")
		}
	case form.Subject == source.FileSubject:
		c.addNames(source.RoleSubject, spell)
	case after != "" && (isSignature || form.Name == "type" || form.Name == "name"):
	case form.Name == "late" || form.Name == "stale":
		c.addNames(source.MessageSubject, func(o *symbols.Occurrence) string {
			if o.Arity == source.AnyArity {
				return ""
			}
			return fmt.Sprintf("%s/%d", spell(o), o.Arity)
		})
	case form.Subject == source.AnySubject:
		for _, subject := range []source.Subject{source.MessageSubject, source.GoalSubject, source.RoleSubject, source.VariableSubject} {
			c.addNames(subject, spell)
		}
	case form.Subject != source.NoSubject:
		c.addNames(form.Subject, spell)
	}
}

func (c *completer) addFiles() {
	dir := filepath.Dir(c.File.Source.Name)
	entries, _ := os.ReadDir(dir) // a buffer with no file has no directory
	for _, entry := range entries {
		if name := entry.Name(); filepath.Ext(name) == ".lcc" && filepath.Join(dir, name) != c.File.Source.Name {
			c.add(protocol.CompletionItemKindFile, "./"+name, "file")
		}
	}
	for _, name := range c.Spec.LibraryNames() {
		c.add(protocol.CompletionItemKindModule, name, "library protocol")
	}
}

// inClause offers only roles if the editor has asked because of a mark, since a list at every bracket would be in the way.
func (c *completer) inClause(afterMark bool) {
	words := c.File.WordsBefore(c.start)
	// back returns the word that is n before the cursor's.
	back := func(n int) parser.Word {
		if n > len(words) {
			return parser.Word{}
		}
		return words[len(words)-n]
	}
	is := func(w parser.Word, texts ...string) bool {
		return isSymbol(w) && slices.Contains(texts, w.Text)
	}
	switch last := back(1); {
	case last.End.Offset > c.start || last.Kind == parser.BrokenWord: // in quotes, closed or not
	case is(last, "(") && (is(back(2), "a", "r") || symbols.TakesRole(back(2))):
		c.addRoles(is(back(3), "=>", "<=") || !is(back(2), "a"))
	case afterMark:
	case is(last, "=>", "<="):
		c.addNames(source.RoleSubject, func(o *symbols.Occurrence) string {
			if !c.isAddressable(o) {
				return ""
			}
			return "a(" + spell(o) + ", " + c.idOf(o) + ")"
		})
	case last.Clause == 0 || is(last, "."):
	case inArguments(words):
		c.addVariables(last)
	case !isSymbol(last) || is(last, ")", "]", "}", "null"):
		for _, keyword := range []string{"then", "or", "par", "and"} {
			c.add(protocol.CompletionItemKindKeyword, keyword, "")
		}
	case is(last, "<-", "and", "||", "not"):
		c.addGoals()
		c.addVariables(last)
		c.addNames(source.MessageSubject, c.written) // a receive may follow its goal
	case is(last, "::", "then", "or", "par", "(", "{"):
		c.addNames(source.MessageSubject, c.written)
		c.add(protocol.CompletionItemKindKeyword, "null", "")
		c.addGoals()
		c.addVariables(last)
	default:
		c.addVariables(last)
	}
}

// inArguments reports whether the words end inside a list, or the brackets of a name.
func inArguments(words []parser.Word) bool {
	depth := 0
	for i, w := range slices.Backward(words) {
		switch {
		case w.Kind == parser.KeywordWord && (w.Text == "then" || w.Text == "par") || w.Kind == parser.OperatorWord && w.Text == "::":
			return false
		case w.Kind != parser.MarkWord:
		case w.Text == ")" || w.Text == "]":
			depth++
		case (w.Text == "(" || w.Text == "[") && depth > 0:
			depth--
		case w.Text == "[" || w.Text == "(" && i > 0 && (words[i-1].IsName() || words[i-1].Text == "a"):
			return true
		}
	}
	return false
}

// written returns a name with the arguments that it has in a clause, or "" if it is not in one.
func (c *completer) written(o *symbols.Occurrence) string {
	if o.InDirective() || o.Kind == parser.StringWord {
		return ""
	}
	return c.term(o)
}

// addRoles offers a role with its arguments if it is to be called, and else by name with those that can be addressed first.
func (c *completer) addRoles(byName bool) {
	c.addNames(source.RoleSubject, func(o *symbols.Occurrence) string {
		switch {
		case byName && c.isAddressable(o):
			return spell(o)
		case !byName && o.Kind == parser.HeadWord:
			return c.term(o)
		}
		return ""
	})
	c.addNames(source.RoleSubject, func(o *symbols.Occurrence) string {
		if !byName && slices.ContainsFunc(c.Index.Definitions(o), func(d *symbols.Occurrence) bool { return d.Kind == parser.HeadWord && d != c.File.At(c.cursor) }) {
			return ""
		}
		return spell(o)
	})
}

// isAddressable reports whether an occurrence suggests that its role is one of the cast: it is not a call, nor
// the head of the clause at the cursor or of a role that others call.
func (c *completer) isAddressable(o *symbols.Occurrence) bool {
	if o.Kind != parser.HeadWord {
		return o.Kind != parser.CallWord
	}
	if isOwn := o.Pos.File == c.File.Source && o.Clause != nil && o.Pos.Offset < c.start && len(c.File.WordsBefore(c.start)) <= len(c.File.WordsBefore(o.Clause.End.Offset)); isOwn {
		return false
	}
	return !slices.ContainsFunc(c.Index.References(o), func(call *symbols.Occurrence) bool {
		return call.Kind == parser.CallWord && call.Clause != nil && call.Clause.Head != nil && call.Clause.Head.Name != o.Name
	})
}

// idOf returns the id that the clause at the cursor has given a role in an address, or else a variable named after the role.
func (c *completer) idOf(role *symbols.Occurrence) string {
	words := c.File.WordsBefore(c.start)
	for i := len(words) - 3; i >= 0 && words[i].Clause == words[len(words)-1].Clause; i-- {
		if words[i].Kind == parser.AddressWord && words[i].Text == role.Name && words[i+2].Kind == parser.VariableWord {
			return words[i+2].Text
		}
	}
	first, size := utf8.DecodeRuneInString(role.Name)
	if name := strings.ToUpper(string(first)) + role.Name[size:]; parser.LeadingWord(name) == name && parser.IsVariable(name) {
		return name
	}
	return "_"
}

func (c *completer) addGoals() {
	c.addNames(source.GoalSubject, c.written)
	for _, builtin := range analysis.Builtins() {
		item := c.add(protocol.CompletionItemKindFunction, builtin.String(), "built in")
		item.Documentation = markdown(builtin.Holds)
	}
}

// addVariables offers those of the clause that holds a word.
func (c *completer) addVariables(w parser.Word) {
	c.addNames(source.VariableSubject, func(o *symbols.Occurrence) string {
		if clause := o.Clause; clause == nil || clause.Pos.File != w.Pos.File || w.Pos.Offset < clause.Pos.Offset || w.Pos.Offset > clause.End.Offset {
			return ""
		}
		return o.Name
	})
}
