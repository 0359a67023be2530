package lsp_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/templates"
)

func (e *editor) rename(at protocol.TextDocumentPositionParams, name string) error {
	if _, err := e.PrepareRename(e.Context(), &protocol.PrepareRenameParams{TextDocumentPositionParams: at}); err != nil {
		return err
	}
	edit, err := e.Rename(e.Context(), &protocol.RenameParams{TextDocumentPositionParams: at, NewName: name})
	if err == nil {
		e.apply(edit)
	}
	return err
}

func library(t testing.TB, name string) string {
	data, err := fs.ReadFile(templates.Library, name+".lcc")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestRename(t *testing.T) {
	const outcomes = `//lcc:never x.stop and y.go
a(x, X) :: ( go => a(y, Y) ) or ( stop => a(y, Y) then log(stop) then a(stop, X) ).
a(stop, X) :: null.
a(y, Y) :: go <= a(x, X) or stop <= a(x, X).
`
	const records = "//lcc:message bid(price int64)\na(x, X) :: all([bid(1)]) => a(y, Y).\na(y, Y) :: all(Bids) <= a(x, X).\n"
	e := newEditor(t)
	for _, c := range []struct {
		spec, pattern, name string
		// want holds pairs of what is replaced, and by what.
		want []string
	}{
		{relay, "late ^note", "memo", []string{"note", "memo"}},
		{relay, "a(^sink, K)", "'the end'", []string{`"sink"`, `"the end"`, "sink", "'the end'"}},
		{relay, "^weigh(Gr", "then", []string{"weigh", "'then'"}},
		{relay, "(rest(^N)", "Größe", []string{"(N)", "(Größe)", "N >", "Größe >"}},
		{relay, "[^Grams]", "NetWeight", []string{"Grams", "NetWeight", "grams", "netWeight"}},
		{shop, "offer(^Price) <=", "Cost", []string{"(Price) <=", "(Cost) <="}},
		{"//lcc:type Price = int\n" + shop, "offer(^Price) <=", "Cost", []string{"Price", "Cost"}},
		{shop + "a(half, H) :: want(1) => ", "^want(1)", "need", []string{"want", "need"}},
		{records, "[^bid", "offer", []string{"bid(", "offer("}},
		{outcomes, "^go =>", "run", []string{"go", "run"}},
		{outcomes, "^stop =>", "halt", []string{"stop =>", "halt =>", "stop <=", "halt <="}},
		{outcomes, "a(^stop, X) ::", "halt", []string{"a(stop", "a(halt", "x.stop", "x.halt"}},
	} {
		err := e.rename(e.point("p.lcc", marked(t, c.spec, c.pattern)), c.name)
		if want := strings.NewReplacer(c.want...).Replace(c.spec); err != nil || e.texts["p.lcc"] != want {
			t.Errorf("%s to %s: %v\n%s", c.pattern, c.name, err, e.texts["p.lcc"])
		}
	}
}

func TestRenameRefusesToChangeTheMeaning(t *testing.T) {
	e := newEditor(t)
	for _, c := range [][4]string{
		{shop, "^want(Item) =>", "offer", "offer is in use already"},
		{shop, "^want(Item) =>", "Want", "starts with a small letter"},
		{shop, "^want(Item) =>", "two words", "starts with a small letter"},
		{shop, "offer(^Price) <=", "Item", "Item is in use already"},
		{shop, "offer(^Price) <=", "price", "starts with a capital letter"},
		{shop, "=> a(^seller", "buyer", "buyer is in use already"},
		{shop, "^sold_out <=", "wanT", ""},
		{shop, "^in_stock", "length", "length is built in"},
		{relay, "^getPeers", "peers", "getPeers is built in"},
		{"//lcc:type Id = string\na(x(Id), X) :: null.\na(y(N), Y) :: log(N).", "log(^N)", "Id", "may change what the protocol does"},
		{"//lcc:type Id = string\na(x(Id), X) :: null.\na(y(N), Y) :: log(N) then", "log(^N)", "Id", "may change what the protocol does"},
		{"a(x, X) :: go => a(y, north).", "^north", "south", "north is a value"},
		{"a(x, X) :: go(1 => a(y, Y).\na(y, Y) :: go(N) <= a(x, X).", "^go(N)", "run", "a syntax error hides what go means"},
		{"a(x, X) :: say(\"a) then go => a(y, Y).\na(y, Y) :: go <= a(x, X).", "^go <=", "run", "a syntax error hides what go means"},
		{"//lcc:use fipa/query\na(asker(Q), A) :: a(initiator(Q, _), A).", "a(^initiator", "first", "the library's fipa/query.lcc names initiator too"},
	} {
		err := e.rename(e.point("p.lcc", marked(t, c[0], c[1])), c[2])
		if (err == nil) != (c[3] == "") || !strings.Contains(fmt.Sprint(err), c[3]) {
			t.Errorf("%s to %s: got %v, want %q", c[1], c[2], err, c[3])
		}
	}
}

func TestRenameReachesEveryProtocolThatSharesAFile(t *testing.T) {
	e := newTill(t)
	e.must(e.rename(e.point("a.lcc", marked(t, buyer, "^paid")), "receipt"))
	for name, was := range map[string]string{"a.lcc": buyer, "b.lcc": buyer, "till.lcc": till} {
		if want := strings.Replace(was, "paid", "receipt", 1); e.texts[name] != want {
			t.Errorf("%s is %q", name, e.texts[name])
		}
	}
}

func TestRenameLeavesAReadOnlyFileAlone(t *testing.T) {
	e := newTill(t)
	e.must(os.Chmod(filepath.Join(e.dir, "till.lcc"), 0o444))
	if err := e.rename(e.point("a.lcc", marked(t, buyer, "^paid")), "receipt"); !strings.Contains(fmt.Sprint(err), "is read-only") {
		t.Errorf("got %v", err)
	}
}

func TestRenameInALibrarySpec(t *testing.T) {
	e := newEditor(t)
	spec := library(t, "fipa/request")
	e.edit("p.lcc", spec)
	found, err := e.DocumentSymbol(t.Context(), &protocol.DocumentSymbolParams{TextDocument: e.id("p.lcc")})
	e.must(err)
	for _, clause := range found.(protocol.DocumentSymbolSlice) {
		for _, named := range append(clause.Children, clause) {
			e.edit("p.lcc", spec)
			if err := e.rename(protocol.TextDocumentPositionParams{TextDocument: e.id("p.lcc"), Position: named.SelectionRange.Start}, "renamed"); err != nil {
				t.Errorf("%s: %v", named.Name, err)
			}
			e.wantFaults("p.lcc")
		}
	}
}

func (e *editor) actions(name string, at protocol.Range) (actions []*protocol.CodeAction) {
	found, err := e.CodeAction(e.Context(), &protocol.CodeActionParams{TextDocument: e.id(name), Range: at})
	e.must(err)
	for _, action := range found {
		actions = append(actions, action.(*protocol.CodeAction))
	}
	return actions
}

func TestQuickFixes(t *testing.T) {
	const timer = "a(x, X) :: ask => a(y, Y) then ( tell <= a(y, Y) or null <- timeout(\"5s\") ).\na(y, Y) :: ask <= a(x, X) then tell => a(x, X).\n"
	const late = "//lcc:late tell/0\n" + timer
	const family = "r(y, necessary)\na(x, X) :: null <- getPeers(y, [A, B | _]) then go => a(y, _).\na(y, Y) :: go <= a(x, X).\n"
	for _, c := range []struct{ spec, from, to, titles, want string }{
		{late, "then (", "thne (", "Replace thne with then", ""},
		{late, " then (", " (", "Add then", ""},
		{late, `"5s") )`, `"5s")`, "Add )", strings.Replace(late, `"5s") )`, `"5s"))`, 1)},
		{late, "tell => a(x, X)", "tell => a(x, X))", "Remove )", ""},
		{late, "ask =>", "ask", "Add =>|Add <=|Add then", ""},
		{"a(x, X) :: go => a(y, Y) or ( log then confirm => a(y, Y) ) or confirm => a(y, Y).\na(y, Y) :: go <= a(x, X) or confirm <= a(x, X).", "confirm", "confrim", "Replace confrim with confirm", ""},
		{late, "ask =>", "ask ->", "Replace -> with =>", ""},
		{late, "X) then tell", "X). then tell", "Remove .", ""},
		{late, `"5s"`, "5", `Replace 5 with "5s"|Replace 5 with "5ms"`, ""},
		{late, "timeout", "timout", "Replace timout with timeout", ""},
		{late, "lcc:late", "lcc:lat", "Replace lat with late", ""},
		{late, "late tell", "late tel", "Replace tel with tell", ""},
		{shop, "Price > 0", "Price ≥ 0", "Replace ≥ with >=", strings.Replace(shop, "> 0", ">= 0", 1)},
		{shop, "Price > 0", "Price <= 0", "Replace <= with =<", strings.Replace(shop, "> 0", "=< 0", 1)},
		{shop, "Price > 0", "Pryce > 0", "Replace Pryce with Price", ""},
		{shop, "Item, Price", "Item Price", "Add ,", ""},
		{shop, "=> a(seller", "=> a(sellar", "Replace sellar with seller", ""},
		{shop, "sold_out <=", "soldout <=", "Replace soldout with sold_out", ""},
		{"// Doc.\n" + timer, "", "", "Add //lcc:late tell/0", "//lcc:late tell/0\n\n// Doc.\n" + timer},
		{"//lcc:protocol p\r\n" + timer, "", "", "Add //lcc:late tell/0", "//lcc:protocol p\r\n" + late[:17] + "\r\n" + timer},
		{family, "", "", "Declare r(y, necessary, 2)", strings.Replace(family, "necessary", "necessary, 2", 1)},
	} {
		e := newEditor(t)
		e.edit("p.lcc", strings.Replace(c.spec, c.from, c.to, 1))
		all := e.diagnostics("p.lcc")
		if len(all) == 0 {
			t.Errorf("%s: there is no fault", c.titles)
			continue
		}
		actions := e.actions("p.lcc", all[0].Range)
		var titles []string
		for _, action := range actions {
			titles = append(titles, action.Title)
		}
		if !strings.HasPrefix(strings.Join(titles, "|"), c.titles) {
			t.Errorf("got the fixes %q, want %s, for %s", titles, c.titles, all[0].Message)
			continue
		}
		e.apply(actions[0].Edit)
		if e.wantFaults("p.lcc"); e.texts["p.lcc"] != cmp.Or(c.want, c.spec) {
			t.Errorf("%s gives\n%s", c.titles, e.texts["p.lcc"])
		}
	}
}

func TestNoFixRemovesWhatAnOpenCommentSwallows(t *testing.T) {
	e := newEditor(t)
	e.edit("p.lcc", "/* x\n"+shop)
	if actions := e.actions("p.lcc", e.diagnostics("p.lcc")[0].Range); len(actions) > 0 {
		t.Errorf("got the fix %s", actions[0].Title)
	}
}

func TestFormatting(t *testing.T) {
	e := newEditor(t)
	tidy := library(t, "fipa/request")
	untidy := strings.Replace(tidy, " => a(", "=>a(  ", 1)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for _, c := range [][2]string{{untidy, tidy}, {tidy, tidy}, {crlf(untidy), crlf(tidy)}, {"a(é,X)::null", "a(é, X) :: null.\n"}, {"a(x,X)::(", "a(x,X)::("}} {
		e.edit("p.lcc", c[0])
		edits, err := e.Formatting(t.Context(), &protocol.DocumentFormattingParams{TextDocument: e.id("p.lcc")})
		if got := applied(c[0], edits); err != nil || got != c[1] || (len(edits) == 0) != (c[0] == c[1]) {
			t.Errorf("got %v\n%s\nwant\n%s", err, got, c[1])
		}
		if len(edits) > 0 && edits[0].Range.End.Line > edits[0].Range.Start.Line+1 {
			t.Errorf("the edit covers %v, though one line changes", edits[0].Range)
		}
	}
}

func (e *editor) complete(at protocol.TextDocumentPositionParams, trigger protocol.CompletionTriggerKind) (items protocol.CompletionItemSlice) {
	found, err := e.Completion(e.Context(), &protocol.CompletionParams{TextDocumentPositionParams: at, Context: protocol.CompletionContext{TriggerKind: trigger}})
	e.must(err)
	items, _ = found.(protocol.CompletionItemSlice)
	return items
}

func TestCompletion(t *testing.T) {
	e := newEditor(t)
	e.write("other.lcc", till)
	spec := shop + "a(thank(Who), B) :: null.\na(guest, G) :: a(thank(G), G).\n"
	e.edit("p.lcc", spec)
	e.diagnostics("p.lcc")
	for typed, want := range map[string]string{
		"//lcc:^":                                 "type|message|constraint|",
		"//lcc:la^":                               "type|",
		"//lcc:late ^":                            "want/1|offer/1|sold_out/0.",
		"//lcc:stale want/1, s^":                  "want/1|offer/1|sold_out/0.",
		"//lcc:constraint ^":                      "in_stock.",
		"//lcc:type ^":                            "Item|B|S|Price|Who|G.",
		"//lcc:type Item = ^":                     "string|",
		"//lcc:idle ^":                            "buyer|seller|thank|guest.",
		"//lcc:never seller.^":                    "idle|offer|sold_out.",
		"//lcc:use fipa/q^":                       "./other.lcc|fipa/brokering|",
		"// a comment ^":                          ".",
		"a(x(N), X) :: ^":                         "want(Item)|offer(Price)|sold_out|null|in_stock(Item, Price)|",
		"a(x(N), X) :: ( of^ or":                  "want(Item)|offer(Price)|",
		"a(x(N), X) :: go => ^":                   "a(buyer, Buyer)|a(seller, Seller)|a(guest, Guest).",
		"a(x, X) :: go => a(guest, Q) or go <= ^": "a(buyer, Buyer)|a(seller, Seller)|a(guest, Q).",
		"a(x(N), X) :: go <= a(^":                 "buyer|seller|guest|thank|x.",
		"a(x(N), X) :: a(th^":                     "buyer(Item)|seller|thank(Who)|guest|x(N).",
		"a(x(N), X) :: null <- ^":                 "in_stock(Item, Price)|_findPeers(role, Ids)|append(A, B, C)|",
		"a(x(N), X) :: null <- getPeers(^":        "buyer|seller|guest|",
		"a(x(N), X) :: go(N, [^":                  "N|X.",
		"a(x(N), X) :: null <- N > ^":             "N|X.",
		"a(x(N), X) :: go => a(seller, S) ^":      "then|or|par|and.",
		`a(x(N), X) :: say("th^`:                  ".",
		`a(x(N), X) :: say("a th^ b")`:            ".",
	} {
		var labels []string
		for _, item := range e.complete(e.point("p.lcc", spec+typed), protocol.CompletionTriggerKindInvoked) {
			labels = append(labels, item.Label)
		}
		if got := strings.Join(labels, "|") + "."; !strings.HasPrefix(got, want) {
			t.Errorf("%s\n got %s\nwant %s", typed, got, want)
		}
		e.edit("p.lcc", spec)
		e.diagnostics("p.lcc")
	}
}

func TestCompletionReplacesTheWordSoFar(t *testing.T) {
	e := newEditor(t)
	for _, c := range [][3]string{{"//lcc:use fipa/q^", "fipa/query", "//lcc:use fipa/query"}, {"a(é, X) :: null. a(x, X) :: a(é^, X)", "é", "a(é, X) :: null. a(x, X) :: a(é, X)"}} {
		items := e.complete(e.point("p.lcc", c[0]), protocol.CompletionTriggerKindInvoked)
		i := slices.IndexFunc(items, func(item protocol.CompletionItem) bool { return item.Label == c[1] })
		if i < 0 || applied(e.texts["p.lcc"], []protocol.TextEdit{*items[i].TextEdit.(*protocol.TextEdit)}) != c[2] {
			t.Errorf("%s: got %+v", c[0], items)
		}
	}
	if items := e.complete(e.point("p.lcc", shop+"a(x, X) :: (^"), protocol.CompletionTriggerKindTriggerCharacter); len(items) > 0 {
		t.Errorf("a bracket brings up %d items", len(items))
	}
}

// Each request is made at the end of each prefix of a spec. The editor fails the test on an error or a panic.
func TestEveryPrefixOfASpecGetsAnswers(t *testing.T) {
	e, ctx := newEditor(t), t.Context()
	spec := "//lcc:never sink.done and not ('x y'.z)\n//lcc:follows \"./no ne.lcc\" deploy=sink\nr(sink, necessary) @annotation(é) /* 😀 */\n" + relay
	answers := 0
	for size := range spec {
		at := e.point("p.lcc", spec[:size]+"^")
		answers += len(e.complete(at, protocol.CompletionTriggerKindInvoked)) + len(e.hover(at)) + len(e.definition(at))
		_, err := e.DocumentSymbol(ctx, &protocol.DocumentSymbolParams{TextDocument: at.TextDocument})
		e.must(err)
		_, err = e.SemanticTokensFull(ctx, &protocol.SemanticTokensParams{TextDocument: at.TextDocument})
		e.must(err)
		for _, d := range e.diagnostics("p.lcc") {
			cut(spec[:size], d.Range)
			answers += len(e.actions("p.lcc", d.Range))
		}
	}
	if answers < len(spec) {
		t.Errorf("there were only %d answers", answers)
	}
}
