package diag

import (
	"strings"
	"unicode/utf8"
)

// Nearest returns the candidate of which word is most likely a misspelling.
//
// Case is ignored, and swapping two neighbours is one edit. A word may be one
// edit away for every three characters, up to three; a word of one or two
// characters may differ only in case. Of equally near candidates the first in
// alphabetical order wins, so their order does not matter.
func Nearest(word string, candidates []string) (string, bool) {
	const maxEdits = 3
	target := []rune(strings.ToLower(word))
	limit := min(len(target)/3, maxEdits)
	best, found := "", false
	for _, candidate := range candidates {
		if candidate == word {
			return word, true
		}
		if gap := utf8.RuneCountInString(candidate) - len(target); gap > limit || -gap > limit {
			continue
		}
		edits := distance(target, []rune(strings.ToLower(candidate)), limit)
		if edits < limit || edits == limit && (!found || candidate < best) {
			best, found, limit = candidate, true, edits
		}
	}
	return best, found
}

// distance returns the number of edits between a and b, or limit+1 if there are
// more. With so small a limit, trying each edit is cheaper than filling a table.
func distance(a, b []rune, limit int) int {
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 || limit == 0 {
		return min(len(a)+len(b), limit+1)
	}
	rest := min(distance(a[1:], b[1:], limit-1), distance(a[1:], b, limit-1), distance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, distance(a[2:], b[2:], limit-1))
	}
	return rest + 1
}
