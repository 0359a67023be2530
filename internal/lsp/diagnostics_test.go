package lsp_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"

	"github.com/lccgen/lccgen/internal/lsp"
)

const shop = `// The buyer asks once.
a(buyer(Item), B) ::
    want(Item) => a(seller, S) then
    ( offer(Price) <= a(seller, S) or sold_out <= a(seller, S) ).

a(seller, S) ::
    want(Item) <= a(buyer, B) then
    ( offer(Price) => a(buyer, B) <- in_stock(Item, Price) and Price > 0 or sold_out => a(buyer, B) ).
`

const deadlock = `a(left, L) :: hello => a(right, R) then pong <= a(right, R) then ping => a(right, R).
a(right, R) :: hello <= a(left, L) then ping <= a(left, L) then pong => a(left, L).
`

func TestFaultsFollowTheText(t *testing.T) {
	e := newEditor(t)
	e.edit("shop.lcc", shop)
	e.wantFaults("shop.lcc")
	e.edit("shop.lcc", strings.Replace(shop, "S) then", "S) thne", 1))
	e.wantFaults("shop.lcc", "[thne] got")
	e.edit("shop.lcc", strings.Replace(shop, "a(seller, S) then", "a(sellar, S) then", 1))
	e.wantFaults("shop.lcc", "[want] buyer sends want/1 to sellar, but nobody plays sellar")
	e.edit("shop.lcc", shop)
	e.wantFaults("shop.lcc")

	e.edit("shop.lcc", "a(")
	e.diagnostics("shop.lcc")
	e.must(e.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("shop.lcc")}))
	e.wantFaults("shop.lcc")
}

func TestAReportLinksEachStepOfItsConversation(t *testing.T) {
	e := newEditor(t)
	e.edit("p.lcc", deadlock)
	all := e.diagnostics("p.lcc")
	if len(all) != 1 || !strings.Contains(string(all[0].Message.(protocol.String)), "\nhint: these agents wait for each other") {
		t.Fatalf("got %+v", all)
	}
	var got []string
	for _, related := range all[0].RelatedInformation {
		got = append(got, related.Message+" at "+e.describe(related.Location))
	}
	want := []string{"right waits here for ping from left at p.lcc:2 ping", "1. left => right: hello at p.lcc:1 hello", "2. right <= left: hello at p.lcc:2 hello"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestColumnsCountUTF16(t *testing.T) {
	for name, text := range map[string]string{
		"accents and emoji": `a(café, C) :: null <- say("😀é𝒳") and N > 0.`,
		"CRLF":              "// é\r\n\r\na(café, C) ::\r\n\tnull <- say(\"😀\") and N > 0.\r\n",
		"byte-order mark":   "\ufeffa(c, C) :: null <- N > 0.",
	} {
		e := newEditor(t)
		e.edit("p.lcc", text)
		if got := e.faults("p.lcc"); !slices.Equal(got, []string{"[N] N is not bound here"}) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestChangesToPartsOfTheText(t *testing.T) {
	e := newEditor(t)
	e.edit("p.lcc", "a(c, C) ::\n null <- say(\"😀\") and ok.\n")
	part := func(line, from, to uint32, text string) protocol.TextDocumentContentChangeEvent {
		r := protocol.Range{Start: protocol.Position{Line: line, Character: from}, End: protocol.Position{Line: line, Character: to}}
		return &protocol.TextDocumentContentChangePartial{Range: r, Text: text}
	}
	e.versions["p.lcc"]++
	e.change("p.lcc", part(1, 23, 25, "N > 0"), part(0, 10, 999, "\n"), part(99, 0, 0, "// end"))
	e.texts["p.lcc"] = "a(c, C) ::\n\n null <- say(\"😀\") and N > 0.\n// end"
	e.wantFaults("p.lcc", "[N] N is not bound here")
}

// endless has more states than a test could wait for.
func endless(e *editor) string {
	e.write("go.mod", "module scratch\n")
	e.write("gen.go", "package scratch\n//go:generate go tool lccgen -states 2000000000 p.lcc\n")
	spec := "a(counter, C) :: a(count(0), C).\na(count(N), C) :: null <- N >= 4000000000 or ( null <- step then a(count(N + 1), C) ) or null <- stop.\n"
	e.write("p.lcc", spec)
	return spec
}

func TestANewerTextCancelsACheck(t *testing.T) {
	e := newEditorWith(t, 0)
	e.edit("p.lcc", endless(e))
	e.wantFaults("p.lcc") // what it has found so far
	e.edit("p.lcc", deadlock)
	e.await("p.lcc", func(all []protocol.Diagnostic) bool { return len(all) == 1 })
	e.must(e.Shutdown(t.Context()))
	// The old check would run for hours. If it has not been cancelled, this waits until the test times out.
	for isChecking() {
	}
}

func isChecking() bool {
	stacks := make([]byte, 1<<20)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "check.(*search).run")
}

func TestASpecIsCheckedWithTheFlagsOfItsGenerateLine(t *testing.T) {
	e := newEditor(t)
	e.write("go.mod", "module scratch\n\ngo 1.26\n")
	e.write("out/types.go", "package out\n\ntype Job struct{ Size int }\n")
	e.write("cmd/gen.go", "package main\n\n//go:generate go run example.com/cmd/lccgen@v1 -o ../out -force -set \"type Task = Job\" ../specs/p.lcc\n")
	spec := strings.ReplaceAll(deadlock, "hello", "hello(Task)")
	e.write("specs/p.lcc", spec)
	at := e.point("specs/p.lcc", strings.Replace(spec, "Task", "^Task", 1))
	e.wantFaults("specs/p.lcc", "[pong] warning: deadlock")
	if got := e.hover(at); !strings.Contains(got, "var Task Job") {
		t.Errorf("got %s", got)
	}

	e.write("out/types.go", "package out\n\ntype Jobs struct{ Size int }\n")
	e.must(e.DidChangeWatchedFiles(t.Context(), &protocol.DidChangeWatchedFilesParams{Changes: []protocol.FileEvent{{URI: e.id("out/types.go").URI, Type: protocol.FileChangeTypeChanged}}}))
	e.wantFaults("specs/p.lcc", "[a(left] -set:1:13: unknown type Job")
	e.write("out/types.go", "package out\n\ntype Job int\n")
	e.must(e.DidSave(t.Context(), &protocol.DidSaveTextDocumentParams{TextDocument: e.id("specs/p.lcc")}))
	e.wantFaults("specs/p.lcc", "[pong] warning: deadlock")
}

const (
	till  = "a(till, T) :: pay(Sum) <= a(buyer, B) then paid => a(buyer, B).\n"
	buyer = "//lcc:use ./till.lcc\na(buyer(Sum), B) :: pay(Sum) => a(till, T) then paid <= a(till, T).\n"
)

// newTill has two protocols that use one file.
func newTill(t *testing.T) *editor {
	e := newEditor(t)
	e.write("go.mod", "module scratch\n")
	e.write("gen.go", "package scratch\n//go:generate lccgen -o a a.lcc\n//go:generate lccgen gen -o b b.lcc\n//go:generate lccgen doc till.lcc\n")
	e.write("till.lcc", till)
	e.write("a.lcc", buyer)
	e.write("b.lcc", buyer)
	return e
}

func TestAFileThatIsUsedIsCheckedAsAPartOfItsProtocol(t *testing.T) {
	e := newTill(t)
	e.edit("till.lcc", till)
	e.wantFaults("till.lcc")
	e.edit("a.lcc", buyer)
	e.wantFaults("a.lcc")
	e.wantFaults("till.lcc")

	e.edit("till.lcc", strings.Replace(till, "paid =>", "null <- Total > 0 then paid =>", 1))
	e.wantFaults("till.lcc", "[Total] Total is not bound here")
	e.wantFaults("a.lcc", "[./till.lcc] till.lcc:1:52: Total is not bound here")
	e.must(e.DidClose(t.Context(), &protocol.DidCloseTextDocumentParams{TextDocument: e.id("till.lcc")}))
	e.wantFaults("a.lcc")
}

func TestAModuleBehindALink(t *testing.T) {
	e := newTill(t)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(e.dir, link); err != nil {
		t.Skip(err)
	}
	e.dir = link
	e.edit("till.lcc", till)
	e.wantFaults("till.lcc")
	e.edit("till.lcc", strings.Replace(till, "paid", "pain", 1))
	e.wantFaults("till.lcc", "[pain]")
}

func TestFormsOfAGenerateLine(t *testing.T) {
	for lines, want := range map[string][]string{
		"//go:generate -command gen go tool lccgen -force\n//go:generate gen $PWD/p.lcc": {"[pong] warning: deadlock"},
		"//go:generate lccgen -forse p.lcc":                                              {"[a(left] the go:generate line at "},
		"//go:generate lccgen -force p.lcc missing.lcc":                                  {"[a(left] the go:generate line at "},
		"//go:generate othergen -force p.lcc":                                            {"[pong] deadlock"},
	} {
		e := newEditor(t)
		e.write("go.mod", "module scratch\n")
		e.write("gen.go", "package scratch\n"+lines)
		e.write("p.lcc", deadlock)
		e.edit("p.lcc", deadlock)
		e.wantFaults("p.lcc", want...)
	}
}

func TestABufferWithNoFile(t *testing.T) {
	e := newEditor(t)
	e.must(e.DidOpen(t.Context(), &protocol.DidOpenTextDocumentParams{TextDocument: protocol.TextDocumentItem{URI: "untitled:Untitled-1", Text: shop}}))
	found, err := e.References(t.Context(), &protocol.ReferenceParams{TextDocumentPositionParams: protocol.TextDocumentPositionParams{
		TextDocument: protocol.TextDocumentIdentifier{URI: "untitled:Untitled-1"}, Position: protocol.Position{Line: 2, Character: 5},
	}})
	if err != nil || len(found) != 2 || found[1].URI != "untitled:Untitled-1" {
		t.Errorf("got %v, %v", found, err)
	}
}

func TestWhatIsNotUnderstoodDoesNotEndTheServer(t *testing.T) {
	e := newEditor(t)
	e.must(e.conn.Notify(t.Context(), "custom/notice", nil))
	e.must(e.conn.Notify(t.Context(), protocol.MethodTextDocumentDidOpen, []int{1}))
	e.change("never opened.lcc")
	if _, err := e.conn.Call(t.Context(), "custom/request", struct{}{}, nil); err == nil {
		t.Error("an unknown request succeeded")
	}
	if _, err := e.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: protocol.TextDocumentPositionParams{TextDocument: e.id("x.lcc")}}); !strings.Contains(fmt.Sprint(err), "is not open") {
		t.Errorf("got %v", err)
	}
	e.edit("shop.lcc", shop)
	e.wantFaults("shop.lcc")
}

func TestTheServerEndsWithItsClient(t *testing.T) {
	e := newEditor(t)
	e.must(e.Shutdown(t.Context()))
	e.must(e.Exit(t.Context()))
	e.must(<-e.ended)

	e = newEditor(t)
	e.must(e.Exit(t.Context()))
	if err := <-e.ended; !errors.Is(err, lsp.ErrNoShutdown) {
		t.Errorf("got %v", err)
	}

	e = newEditor(t)
	e.must(e.conn.Close())
	e.must(<-e.ended)
}
