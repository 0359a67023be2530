package compile_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"
)

// What a durable node stores is found again by the fingerprint and by these keys.
func TestStoredFormChangesOnlyWithTheProtocol(t *testing.T) {
	const buyer = "a(buyer(Item), B) :: ask(Item) => a(shop, S) then offer(P) <= a(shop, S) then (yes => a(shop, S) or no => a(shop, S)).\n"
	const shop = "a(shop, S) :: ask(Item) <= a(buyer, B) then offer(1) => a(buyer, B) then (yes <= a(buyer, B) or no <= a(buyer, B)).\n"
	stored := regexp.MustCompile(`Fingerprint: +"\w+"|visit\("[^"]+"|State\w+: +"\w+"`)
	form := func(spec string) map[string]bool {
		files, _ := generate(t, spec)
		parts := map[string]bool{}
		for _, f := range files {
			for _, part := range stored.FindAllString(string(f.Content), -1) {
				parts[part[strings.Index(part, `"`):]] = true
			}
		}
		if len(parts) < 8 {
			t.Fatalf("found only %v in\n%s", parts, spec)
		}
		return parts
	}
	edit := func(old, new string) string { return strings.Replace(buyer+shop, old, new, 1) }
	for spec, same := range map[string]bool{
		"// A comment.\n" + shop + "\n\n" + buyer: true,
		edit("ask(Item) => a(shop, S) then offer(P) <= a(shop, S)", "{ask(Item) ⇒ a(shop,S)\n then offer(P) ⇐ a(shop,S)}"): true,
		"//lcc:name Item = Goods\n//lcc:name ask = Enquiry\n//lcc:late no\n" + buyer + shop:                                true,
		edit("offer(1)", "offer(2)"):                false,
		"//lcc:type Item = string\n" + buyer + shop: false,
	} {
		if got := maps.Equal(form(buyer+shop), form(spec)); got != same {
			t.Errorf("the stored form is the same: %v, want %v, for\n%s", got, same, spec)
		}
	}
}
