package parser_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

func parse(text string) (*parser.File, *diag.List) {
	faults := new(diag.List)
	return parser.Parse(&diag.File{Name: "t.lcc", Text: text}, faults), faults
}

func report(faults *diag.List) string {
	var out strings.Builder
	faults.Write(&out)
	return out.String()
}

func mustParse(t *testing.T, text string) *parser.File {
	t.Helper()
	file, faults := parse(text)
	if faults.Len() > 0 {
		t.Fatal(report(faults))
	}
	return file
}

func body(t *testing.T, text string) parser.Def {
	t.Helper()
	return mustParse(t, "a(x, X) :: "+text).Items[0].(*parser.Clause).Body
}

// outline prints a file's items as LCC, one to a line.
func outline(file *parser.File) string {
	var out strings.Builder
	for _, item := range file.Items {
		switch item := item.(type) {
		case *parser.Clause:
			fmt.Fprintf(&out, "%s :: %s.\n", item.Head, item.Body)
		case *parser.RoleDecl:
			args := slices.DeleteFunc([]*parser.Term{item.Role, item.Kind, item.Min, item.Max},
				func(t *parser.Term) bool { return t == nil })
			fmt.Fprintln(&out, &parser.Term{Kind: parser.Compound, Text: "r", Args: args})
		case *parser.Annotation:
			fmt.Fprintln(&out, item.Text)
		case *parser.Fact:
			fmt.Fprintf(&out, "%s.\n", item.Term)
		}
	}
	return out.String()
}

// steps holds bodies and how they print; "" stands for unchanged.
var steps = [][2]string{
	{"m()=>a(y,Y)<--p()", "m => a(y, Y) <- p"},
	{"m ⇒ a(y, _) ← p ∧ ¬q ∨ r", "m => a(y, _) <- (p and not(q) or r)"},
	{"p && q <- M ⇐ a(_, Y) <- r", "p and q <- M <= a(_, Y) <- r"},
	{"(p and q) <- m <= a(y, Y)", "p and q <- m <= a(y, Y)"},
	{"(p or q) and r <- _ <= a(R, Y)", ""},
	{"null <- m <= a(y, Y)", "m <= a(y, Y)"},
	{"{null par a(y(1), X) <- p}", "(null par a(y(1), X) <- p)"},
	{"k(own(P)) <- i(P is T + (Y - X))", ""},
	{"null <- p and (q || r)", "null <- p and (q or r)"},
	{"null <- not p and not X = 1", "null <- not(p) and not(X = 1)"},
	{"null <- not not(p or q)", "null <- not(not(p or q))"},
	{`null <- A != B and A \= B and A \== B`, "null <- A != B and A != B and A != B"},
	{"null <- A=B and A==B and A=<B and A>=B", "null <- A = B and A == B and A =< B and A >= B"},
	{"null <- p(x or y, (x and y))", "null <- p((x or y), (x and y))"},
	{"(A + B) * 2 > C", ""},
	{"(A + B) * 2 > C <- m <= a(y, Y) <- (A) > 1", "(A + B) * 2 > C <- m <= a(y, Y) <- A > 1"},
	{"X is (1 + (2 * 3)) - (4 mod 5)", "X is 1 + 2 * 3 - 4 mod 5"},
	{"X is (A - B) - C / (D / E)", "X is A - B - C / (D / E)"},
	{"X is -Y * -(A + 1) - -2", ""},
	{"null<-X<-1", "null <- X < -1"},
	{"null<-1<X and X=-1 and X=<-1 and X-1>-2.5", "null <- 1 < X and X = -1 and X =< -1 and X - 1 > -2.5"},
	{"m=>a(y,Y)<--1<X", "m => a(y, Y) <- 1 < X"},
	{"X = 1.", "X = 1"},
	{"X = [1.0, 1e3, 007, [], [H|T], [a, b | _]]", "X = [1.0, 1000.0, 7, [], [H | T], [a, b | _]]"},
	{`p('plain', 'Two words', 'it''s', "a\"\n(", '(', "// %")`, `p(plain, 'Two words', 'it\'s', "a\"\n(", '(', "// %")`},
	{"'then'(par, [or]) => a(not, Y)", "'then'('par', ['or']) => a('not', Y)"},
	{"is(mod) <- X is mod mod 2", "'is'('mod') <- X is 'mod' mod 2"},
	{"a(X) => a(a, A) <- a(X) and a", ""},
	{"null /* 1 */ then % 2\n null // 3", "null then null"},
}

func TestSteps(t *testing.T) {
	for _, c := range steps {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got := body(t, c[0]).String(); got != want {
			t.Errorf("%s\ngot  %s\nwant %s", c[0], got, want)
		}
	}
}

func TestTheWordOr(t *testing.T) {
	if chain, ok := body(t, "null <- p or q").(*parser.Chain); !ok || chain.Joints[0].Op != parser.Or {
		t.Error("outside brackets, it must join steps")
	}
	if _, ok := body(t, "(null <- p or q)").(*parser.Group).Body.(*parser.Chain); !ok {
		t.Error("in brackets opened before the condition, it must join steps")
	}
	if either := body(t, "null <- (p or q or r)").(*parser.Null).Guard.(*parser.Any); len(either.Parts) != 3 {
		t.Errorf("got %d goals, want 3", len(either.Parts))
	}
}

func argument(t *testing.T, text string) *parser.Term {
	t.Helper()
	return body(t, "p("+text+")").(*parser.Null).Goal.(*parser.Goal).Term.Args[0]
}

func TestTermKinds(t *testing.T) {
	for kind, texts := range map[parser.TermKind][]string{
		parser.Variable: {"X", "_Foo", "_1", "Über", "Цена"},
		parser.Wildcard: {"_"},
		parser.Atom:     {"m", "m()", "'X'", "_findPeers", "über", "価格", "मूल्य"},
		parser.Int:      {"1", "-1"},
		parser.Float:    {"1.5", "-2e-3"},
		parser.String:   {`"x"`},
		parser.List:     {"[]"},
		parser.Compound: {"f(x)", "f (x)"},
		parser.Operator: {"(x or y)", "-X", "not(x)"},
	} {
		for _, text := range texts {
			if got := argument(t, text).Kind; got != kind {
				t.Errorf("%s has kind %d, want %d", text, got, kind)
			}
		}
	}
	if got := argument(t, "-9223372036854775808").Int; got != math.MinInt64 {
		t.Errorf("got %d, want the least int64", got)
	}
}

func TestCondOf(t *testing.T) {
	either := parser.CondOf(argument(t, "p and (q and not(r)) or X > 1")).(*parser.Any)
	all := either.Parts[0].(*parser.All)
	if got := fmt.Sprint(all.Parts[:2], all.Parts[2].(*parser.Not).Cond, either.Parts[1]); got != "[p q] r X > 1" {
		t.Errorf("got %s", got)
	}
}

func TestSpans(t *testing.T) {
	file := mustParse(t, "a(é, X) ::\n  m ⇒ a(y, Y) <- (A + B) > 1 then (null).")
	clause := file.Items[0].(*parser.Clause)
	chain := clause.Body.(*parser.Chain)
	send := chain.Parts[0].(*parser.Send)
	for want, span := range map[string]parser.Span{
		"1:1 " + file.Source.Text:        clause.Span,
		"1:6 X":                          clause.Head.ID.Span,
		"2:3 m ⇒ a(y, Y) <- (A + B) > 1": send.Span,
		"2:7 a(y, Y)":                    send.To.Span,
		"2:18 (A + B) > 1":               send.Guard.Extent(),
		"2:35 (null)":                    chain.Parts[1].Extent(),
	} {
		got := fmt.Sprintf("%d:%d %s", span.Pos.Line, span.Pos.Col, file.Source.Text[span.Pos.Offset:span.End.Offset])
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

const sample = `/**
 * A shop.
 *
 * It sells tea.
 */

r(buyer, initial) r(shop(Stock), necessary, 1, 2).
@annotation (@role(buyer),
    note("a ) b", x:y))

// -----------
// Asks once:
//lcc:type Item = string
//   - then waits.
a(buyer, B) ::= ask("green tea") => a(shop, S) // not a doc
% Answers.
a(shop(Stock), S) :: ask(Item) <= a(buyer, B)
plays('ann', buyer)

// Too far away.

a(idle, I) :: null.
a(shop([]), corner).
open. // last
`

func docs(file *parser.File) string {
	all := [][]string{file.Doc}
	for _, item := range file.Items {
		if clause, ok := item.(*parser.Clause); ok {
			all = append(all, clause.Doc)
		}
	}
	return fmt.Sprintf("%q", all)
}

func TestItems(t *testing.T) {
	const want = `r(buyer, initial)
r(shop(Stock), necessary, 1, 2)
@annotation (@role(buyer),
    note("a ) b", x:y))
a(buyer, B) :: ask("green tea") => a(shop, S).
a(shop(Stock), S) :: ask(Item) <= a(buyer, B).
plays(ann, buyer).
a(idle, I) :: null.
a(shop([]), corner).
open.
`
	if got := outline(mustParse(t, sample)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestDocs(t *testing.T) {
	for text, want := range map[string]string{
		sample:                             `[["A shop." "" "It sells tea."] ["Asks once:" "  - then waits."] ["Answers."] []]`,
		"// Of the role.\na(x, X) :: null": `[[] ["Of the role."]]`,
		"a(x, X) ::\n// Inside.\nnull":     `[[] []]`,
		"% lcc:late m\n\n// LCC: use with care.\n\na(x, X) :: null": `[["LCC: use with care."] []]`,
	} {
		if got := docs(mustParse(t, text)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestSavedFileVariants(t *testing.T) {
	describe := func(file *parser.File) string {
		out := outline(file) + docs(file)
		for _, item := range file.Items {
			out += " " + item.Extent().Pos.String()
		}
		for _, comment := range file.Comments {
			out += fmt.Sprintf("\n%s %q", comment.Pos, comment.Text)
		}
		return out
	}
	want := describe(mustParse(t, sample))
	for name, text := range map[string]string{
		"CRLF":                strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(sample, "\n", "\r"),
		"byte-order mark":     "\ufeff" + sample,
		"no final newline":    strings.TrimSuffix(sample, "\n"),
		"non-breaking spaces": strings.ReplaceAll(sample, " ", "\u00a0"),
		"narrow spaces":       strings.ReplaceAll(sample, " ", "\u202f"),
		"ideographic spaces":  strings.ReplaceAll(sample, " ", "\u3000"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := describe(mustParse(t, text)); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

// FuzzParse checks that any input is survived, and that what was accepted prints
// as LCC that reads back the same.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("'cafe\u0301'. '\uf9f8'.") // names that only quotes keep from being normalised
	for _, c := range steps {
		f.Add("a(x, X) :: " + c[0])
	}
	for _, c := range errorCases(f) {
		for line := range strings.Lines(string(c.Data)) {
			spec, _, _ := strings.Cut(line, " ### ")
			f.Add(spec)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, faults := parse(text)
		for _, d := range faults.Sorted() {
			if !d.Pos.IsValid() {
				t.Errorf("no position for %s", d.Message)
			}
		}
		printed := outline(file)
		again, faults := parse(printed)
		if strings.Contains(report(faults), "limit") {
			t.Skip("printing added brackets")
		}
		if got := outline(again); got != printed {
			t.Errorf("printed\n%sread back\n%s%s", printed, got, report(faults))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, copies := range []int{100, 1000} {
		text := strings.Repeat(sample, copies)
		b.Run(fmt.Sprint(copies), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				parse(text)
			}
		})
	}
}
