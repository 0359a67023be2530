package e2e_test

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// prose returns a page without its blocks.
func prose(t *testing.T, page string) string { return fence.ReplaceAllString(read(t, page), "") }

// anchors returns the anchors that GitHub gives the headings of a page.
func anchors(t *testing.T, page string) []string {
	var found []string
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return found
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(pages(t), "CHANGELOG.md", "examples/orders/README.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	_, index, _ := strings.Cut(read(t, readme), "## Documentation")
	for _, page := range pages(t) {
		if page != readme && !strings.Contains(index, "]("+page+")") {
			t.Errorf("%s has no row for %s", readme, page)
		}
	}
}
