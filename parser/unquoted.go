package parser

import (
	"regexp"
	"strings"
	"unicode"
)

// A mail address, a host name or a URL is a name only in quotes. One without them is
// scanned as a name all the same, so that the missing quotes cause one error and no more.

const (
	// urlText stops at whatever may follow a term, and leaves out a full stop at its end.
	urlText = `[^\s\pZ,()\[\]{}|"'<>]*[^\s\pZ,()\[\]{}|"'<>.]`
	// innerMarks may stand in an address, but not at either end.
	innerMarks = ".+-"
)

var (
	// The last label of a host starts with a letter, which tells it from arithmetic such as n-1.5.
	hostName = regexp.MustCompile(`^([^.+@]+\.)+\pL[^.+@]*$|^[0-9]+(\.[0-9]+){3}$`)
	// afterScheme is the rest of a URL, and afterHost a port and a path, though not a comment.
	afterScheme = regexp.MustCompile(`^://` + urlText + `|^:[\pL\pN_.+-]+@` + urlText)
	afterHost   = regexp.MustCompile(`^(:[0-9]+)?(/[\pL\pN](` + urlText + `)?)?`)
)

// unquotedName returns the mail address, host name or URL that starts at the scanner's place, if any.
func (s *scanner) unquotedName() string {
	rest := s.rest()
	if s.pos.Offset < s.searched || strings.ContainsAny(rest[:1], innerMarks) {
		return ""
	}
	run := rest[:len(rest)-len(strings.TrimLeftFunc(rest, inAddress))]
	s.searched = s.pos.Offset + len(run)
	name := strings.TrimRight(run, innerMarks)
	after := rest[len(name):]
	switch {
	case name == "":
		return ""
	case strings.HasPrefix(after, ":") && afterScheme.MatchString(after):
		return name + afterScheme.FindString(after)
	case !strings.ContainsAny(name, "@.") || s.runsIntoItem(name, after):
		return ""
	case strings.Contains(name, "@") && name != "@", !IsVariable(name) && hostName.MatchString(name):
		return name + afterHost.FindString(after)
	}
	return ""
}

func inAddress(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune("_@"+innerMarks, r)
}

// runsIntoItem reports whether text ends with the start of an item, which needs
// no space before it, as in "ready.a(...)" or "ready@annotation(...)".
func (s *scanner) runsIntoItem(text, after string) bool {
	hasArguments := strings.HasPrefix(strings.TrimLeftFunc(after, IsSpace), "(")
	return strings.HasPrefix(text, "null.") || strings.HasSuffix(text, "@annotation") || hasArguments && s.outsideBrackets()
}

// lacksQuotes reports whether t is a result of unquotedName.
func (t token) lacksQuotes() bool {
	return t.kind == nameToken && LeadingQuoted(t.written()) == "" && LeadingWord(t.written()) != t.written()
}

// checkQuotes reports each name that lacks its quotes in the item from start to the next token.
// An annotation may hold any text.
func (s *section) checkQuotes(start int) {
	if s.at(start).is("@") {
		return
	}
	for _, t := range s.tokens[start:s.index()] {
		if t.lacksQuotes() {
			at := strings.IndexAny(t.text, "@.:")
			quoted := &Term{Kind: Atom, Text: t.text}
			s.errorf(t.Pos, "the name %s holds %s, and so needs quotes", clip(t.text), quote(t.text[at:at+1])).
				WithHint("put it in single quotes: %s", quoted).WithReplacement(t.written(), quoted.String())
		}
	}
}
