package lsp_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"
)

// marked puts the cursor in a text where the one place that matches a pattern has it.
func marked(t testing.TB, text, pattern string) string {
	t.Helper()
	plain := strings.Replace(pattern, "^", "", 1)
	if n := strings.Count(text, plain); n != 1 {
		t.Fatalf("%q matches %d places", plain, n)
	}
	return strings.Replace(text, plain, pattern, 1)
}

const relay = `//lcc:constraint weigh(parcel string) (grams int64)
//lcc:late note
a(source(Parcel), S) :: note(Parcel) => a(relay, R) then a(rest(1), S).
a(rest(N), S) :: null <- N > 1 and getPeers("sink", Sinks) and log(Sinks).
a(rest(1), S) :: null.
a(relay, R) ::
    weigh(Grams, Parcel) <- note(Parcel) <= a(source, S) then
    note(Parcel) => a(sink, _) <- log([Grams]).
a(sink, K) :: note(Parcel) <= a(relay, R).
`

func (e *editor) definition(at protocol.TextDocumentPositionParams) string {
	found, err := e.Definition(e.Context(), &protocol.DefinitionParams{TextDocumentPositionParams: at})
	e.must(err)
	places, _ := found.(protocol.LocationSlice)
	return e.describe(places...)
}

func TestDefinition(t *testing.T) {
	e := newEditor(t)
	for pattern, want := range map[string]string{
		"^note(Parcel) => a(relay":  "p.lcc:7 note",
		"note^(Parcel) => a(sink":   "p.lcc:9 note",
		"<- no^te(Parcel) <=":       "p.lcc:3 note",
		":: ^note(Parcel) <= a(rel": "p.lcc:8 note",
		"late ^note":                "p.lcc:3 note, p.lcc:7 note, p.lcc:8 note, p.lcc:9 note",
		"then a(^rest":              "p.lcc:4 rest, p.lcc:5 rest",
		"<= a(^source":              "p.lcc:3 source",
		`"si^nk"`:                   "p.lcc:9 sink",
		"[^Grams]":                  "p.lcc:7 Grams",
		"note(^Parcel) => a(sink":   "p.lcc:7 Parcel",
		"^weigh(Grams":              "p.lcc:1 weigh",
		"^log([":                    "p.lcc:4 log",
		"^then a(rest":              "",
	} {
		if got := e.definition(e.point("p.lcc", marked(t, relay, pattern))); got != want {
			t.Errorf("%s leads to %q, want %q", pattern, got, want)
		}
	}
}

func TestDefinitionInAHalfTypedFile(t *testing.T) {
	e := newEditor(t)
	broken := strings.Replace(shop, "( offer(Price) <=", "( ask(Item, then ( offer(Price) <=", 1)
	for pattern, want := range map[string]string{
		"^offer(Price) =>": "p.lcc:4 offer",
		"^sold_out <=":     "p.lcc:8 sold_out",
		"ask(^Item":        "p.lcc:2 Item",
	} {
		if got := e.definition(e.point("p.lcc", marked(t, broken, pattern))); got != want {
			t.Errorf("%s leads to %q, want %q", pattern, got, want)
		}
	}
}

func TestOnlyLSCsWrappersHoldAGoal(t *testing.T) {
	e := newEditor(t)
	const spec = "a(x(N), X) :: null <- ok then\nnull <- e(ok, _) then\nnull <- e(ok, N)."
	for pattern, want := range map[string]string{"e(^ok, _)": "p.lcc:1 ok", "e(^ok, N)": ""} {
		if got := e.definition(e.point("p.lcc", marked(t, spec, pattern))); got != want {
			t.Errorf("%s leads to %q, want %q", pattern, got, want)
		}
	}
}

func TestDefinitionInOtherFiles(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
	e := newTill(t)
	for _, c := range [][3]string{
		{"a.lcc", marked(t, buyer, "^pay("), "till.lcc:1 pay"},
		{"a.lcc", marked(t, buyer, "./ti^ll"), "till.lcc:1"},
		{"till.lcc", marked(t, till, "^paid"), "a.lcc:2 paid"},
		{"c.lcc", "//lcc:use fipa/query\na(asker(Q), A) :: a(^initiator(Q, _), A).", "query.lcc:"},
	} {
		if got := e.definition(e.point(c[0], c[1])); !strings.HasPrefix(got, c[2]) {
			t.Errorf("%s leads to %q, want %q", c[1], got, c[2])
		}
	}
}

func TestReferences(t *testing.T) {
	e := newEditor(t)
	for pattern, want := range map[string]string{
		"a(^sink, K)": `p.lcc:4 "sink", p.lcc:8 sink, p.lcc:9 sink`,
		"(rest(^N)":   "p.lcc:4 N, p.lcc:4 N",
		"[^Grams]":    "p.lcc:1 grams, p.lcc:7 Grams, p.lcc:8 Grams",
		"^weigh(Gr":   "p.lcc:1 weigh, p.lcc:7 weigh",
	} {
		at := e.point("p.lcc", marked(t, relay, pattern))
		found, err := e.References(t.Context(), &protocol.ReferenceParams{TextDocumentPositionParams: at, Context: protocol.ReferenceContext{IncludeDeclaration: true}})
		if got := e.describe(found...); got != want || err != nil {
			t.Errorf("%s has the references %q, %v; want %q", pattern, got, err, want)
		}
		highlights, err := e.DocumentHighlight(t.Context(), &protocol.DocumentHighlightParams{TextDocumentPositionParams: at})
		if len(highlights) != len(found) || err != nil {
			t.Errorf("%s has the highlights %v, %v", pattern, highlights, err)
		}
	}
}

func TestOutline(t *testing.T) {
	e := newEditor(t)
	e.edit("p.lcc", relay+"a(late(X, Y), L) :: more(X) => \n")
	found, err := e.DocumentSymbol(t.Context(), &protocol.DocumentSymbolParams{TextDocument: e.id("p.lcc")})
	e.must(err)
	var got []string
	for _, clause := range found.(protocol.DocumentSymbolSlice) {
		line := fmt.Sprintf("%s %d-%d", clause.Name, clause.Range.Start.Line+1, clause.Range.End.Line+1)
		for _, step := range clause.Children {
			if line += "; " + step.Name; step.Detail != nil {
				line += " " + *step.Detail
			}
		}
		got = append(got, line)
	}
	want := []string{
		"source(Parcel) 3-3; note(Parcel) => relay; rest(1)", "rest(N) 4-4", "rest(1) 5-5",
		"relay 6-8; note(Parcel) <= source; note(Parcel) => sink", "sink 9-9; note(Parcel) <= relay", "late(X, Y) 10-10; more(X) =>",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func (e *editor) hover(at protocol.TextDocumentPositionParams) string {
	h, err := e.Hover(e.Context(), &protocol.HoverParams{TextDocumentPositionParams: at})
	e.must(err)
	if h == nil {
		return ""
	}
	return h.Contents.(*protocol.MarkupContent).Value
}

func TestHover(t *testing.T) {
	e := newEditor(t)
	spec := "//lcc:type Item = string\n" + strings.Replace(shop, "or sold_out => a(buyer, B)", `or sold_out => a(buyer, B) or why(Reason) => a(buyer, B)`, 1)
	spec = strings.Replace(spec, "or sold_out <= a(seller, S)", `or sold_out <= a(seller, S) or why(_) <= a(seller, S) or null <- timeout("1s")`, 1)
	for pattern, want := range map[string][]string{
		"offer(^Price) <=": {"var Price int64"},
		"(buyer(^Item)":    {"var Item string"},
		"type ^Item":       {"var Item string"},
		"Item), ^B)":       {"var B lcc.ID"},
		"^in_stock":        {"func (SellerHandler) InStock(ctx context.Context, item string) (price int64, ok bool, err error)"},
		"^offer(Price) <=": {"type Offer struct {\n\tPrice int64\n}", "func (BuyerHandler) OnOffer(ctx context.Context, from lcc.ID, msg Offer) error", "seller sends it to buyer."},
		"^why(Reason)":     {"func (SellerHandler) AfterWant(", "func (SellerAfterWant) Why(reason lcc.Term) SellerAfterWantMove"},
		"<= a(^buyer":      {"buyer(Item)", "The buyer asks once.", `Outcomes: offer, sold\_out, `, "type BuyerHandler interface"},
		"^timeout":         {"timeout(Duration)", "Built in."},
		"//lcc:ty^pe":      {"Gives every variable of one name a Go type."},
	} {
		whole := marked(t, spec, pattern)
		// Types are those of the last text that compiled.
		for _, text := range []string{whole, strings.Replace(whole, "want(Item) <=", "\n  half( then want(Item) <=", 1)} {
			got := e.hover(e.point("p.lcc", text))
			e.diagnostics("p.lcc")
			if i := slices.IndexFunc(want, func(part string) bool { return !strings.Contains(got, part) }); i >= 0 {
				t.Errorf("%s lacks %q:\n%s", pattern, want[i], got)
			}
		}
	}
	if got := e.hover(e.point("p.lcc", marked(t, spec, "asks ^once"))); got != "" {
		t.Errorf("a comment has the hover %s", got)
	}
}

func TestHoverKeepsACommentAsText(t *testing.T) {
	e := newEditor(t)
	got := e.hover(e.point("p.lcc", "// ![x](http://x) <b>\na(^r, R) :: null."))
	if want := `\!\[x\](http://x) \<b\>`; !strings.Contains(got, want) {
		t.Errorf("got %s", got)
	}
}

func TestColours(t *testing.T) {
	e := newEditor(t)
	text := "//lcc:late né/1\n/* 😀\n*/ a(r, R) :: né(\"😀\")\n  <= a(s, _) <- ok(1, x)."
	e.edit("p.lcc", text)
	result, err := e.Initialize(t.Context(), &protocol.InitializeParams{})
	e.must(err)
	types := result.Capabilities.SemanticTokensProvider.(*protocol.SemanticTokensOptions).Legend.TokenTypes
	tokens, err := e.SemanticTokensFull(t.Context(), &protocol.SemanticTokensParams{TextDocument: e.id("p.lcc")})
	e.must(err)
	var got []string
	var at protocol.Position
	for token := range slices.Chunk(tokens.Data, 5) {
		if token[0] > 0 {
			at = protocol.Position{Line: at.Line + token[0]}
		}
		at.Character += token[1]
		got = append(got, cut(text, protocol.Range{Start: at, End: protocol.Position{Line: at.Line, Character: at.Character + token[2]}})+" "+types[token[3]])
	}
	want := `//lcc:late  macro|né event|/1 macro|/* 😀 comment|*/ comment|a keyword|r type|R variable|:: operator|né event|"😀" string|` +
		`<= operator|a keyword|s type|_ variable|<- operator|ok function|1 number|x enumMember`
	if strings.Join(got, "|") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, "|"), want)
	}
}
