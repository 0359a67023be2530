package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

const clause = "\na(x, X) :: null.\n"

func report(faults *diag.List) string {
	var out strings.Builder
	faults.Write(&out)
	return out.String()
}

// summary prints the merged directives, separated by semicolons.
func summary(spec *Spec) string {
	var all []string
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	params := func(params []Param) (texts []string) {
		for _, p := range params {
			texts = append(texts, p.Name.Text+":"+p.Type.Text)
		}
		return texts
	}
	d := spec.Directives
	for _, t := range d.Types {
		add("%s=%s", t.Variable.Text, t.Type.Text)
	}
	for _, s := range d.Messages {
		add("message %s%v act=%s is=%s", s.Name.Text, params(s.In), s.Act.Text, s.Is.Text)
	}
	for _, s := range d.Constraints {
		add("constraint %s%v%v", s.Name.Text, params(s.In), params(s.Out))
	}
	for _, s := range d.Roles {
		add("role %s%v%v", s.Name.Text, params(s.In), params(s.Out))
	}
	for _, m := range d.Late {
		add("late %s/%d", m.Name.Text, m.Arity)
	}
	for _, w := range d.Shared {
		add("shared %s", w.Text)
	}
	for _, n := range d.Names {
		add("name %s=%s", n.Old.Text, n.New.Text)
	}
	for i, file := range spec.Files {
		if tighter, ok := d.Tighter[file]; ok {
			add("tighter %d=%s", i, tighter)
		}
	}
	return strings.Join(all, "; ")
}

var goodDirectives = map[string]string{
	"//lcc:type Task = []example.com/app.Job // why": "Task=[]example.com/app.Job",
	"//lcc:type\u00a0M=map[string]int\u00a0\r":       "M=map[string]int",
	"//lcc:type F = func(a, b int) % why":            "F=func(a, b int)",
	"//lcc:type X = int\n//lcc:type X = int":         "X=int",

	"//lcc:message offer(price int64) act=propose is=reply": "message offer[price:int64] act=propose is=reply",
	"//lcc:message 'no-go' act = reject-proposal":           "message no-go[] act=reject-proposal is=",
	"//lcc:message bid(Bidder, offer)":                      "message bid[Bidder: offer:] act= is=",
	"//lcc:message m(a)\n//lcc:message m(a, b)":             "message m[a:] act= is=; message m[a: b:] act= is=",
	"//lcc:constraint c(a, b int64, c) (d map[int]bool,)":   "constraint c[a:int64 b:int64 c:][d:map[int]bool]",
	"//lcc:role counter() (total int64)":                    "role counter[][total:int64]",

	"//lcc:late cancel/0, done":                       "late cancel/0; late done/-1",
	"//lcc:shared Task, x.Pair[a, b], Task":           "shared Task; shared x.Pair[a, b]",
	"//lcc:name m/2 = Pair\n//lcc:name Old = Über":    "name m/2=Pair; name Old=Über",
	"//lcc:tighter then":                              "tighter 0=then",
	"// lcc:type X = int":                             "X=int",
	"%lcc:type X = int":                               "X=int",
	"//LCC:type X = int":                              "X=int",
	"// lcc: type X = int":                            "X=int",
	"/* lcc:type X = int */":                          "X=int",
	"// //lcc:type X = int":                           "",
	"/*\n//lcc:type X = int\n*/":                      "",
	"// lcc: a calculus\n// LCC: message passing too": "",
}

func TestDirectives(t *testing.T) {
	for text, want := range goodDirectives {
		var faults diag.List
		if got := summary(LoadText("t.lcc", text+clause, nil, &faults)); got != want || faults.Len() > 0 {
			t.Errorf("%s\ngot  %s\nwant %s\n%s", text, got, want, report(&faults))
		}
	}
}

var badDirectives = map[string]string{
	"//lcc:tpye X = int":                       "did you mean //lcc:type?",
	"// lcc:tpye X = int":                      "did you mean //lcc:type?",
	"//lcc:frobnicate":                         "the directives are type, message",
	"//lcc:":                                   "want the name of a directive",
	"//lcc:type price = int":                   `:1:12: got "price", want a variable`,
	"//lcc:type X int":                         `:1:14: got "int", want "="`,
	"//lcc:type X =":                           "want a Go type",
	"//lcc:type X = map[string":                `want "]"`,
	"//lcc:type X = int, Y = int":              "want the end of the directive",
	"//lcc:message m(a int":                    `want "," or ")"`,
	"//lcc:message m(int64)":                   "got the type int64 alone",
	"//lcc:message m(time.Time)":               "want the name of a parameter",
	"//lcc:message m(a) (b)":                   `want "act=" or "is="`,
	"//lcc:message m act=a act=b":              "act= is given twice",
	"//lcc:message m is=":                      "want a name",
	"//lcc:constraint c(a) int64":              "want the end of the directive",
	"//lcc:role r(a) (a)":                      "two parameters are named a",
	"//lcc:use":                                "want a file or a library name",
	"//lcc:use ./directive.go":                 ":1:11: cannot read directive.go",
	"//lcc:tighter par":                        `got "par", want "or" or "then"`,
	"//lcc:late m/x":                           "want a number of arguments",
	"//lcc:late m/1 n/1":                       "want the end of the directive",
	"//lcc:shared A,":                          "want a Go type",
	"//lcc:name m = lower":                     "want an exported Go name",
	"//lcc:type X = int\n//lcc:type X = bool":  "t.lcc:2:12: two directives disagree about the type of X",
	"//lcc:tighter or\n//lcc:tighter then":     "t.lcc:1:15: note: the other is here",
	"//lcc:role r(a) (b)\n//lcc:role r(a, b)":  "disagree about the role r/2",
	"//lcc:message m is=a\n//lcc:message m() ": "disagree about the message m/0",
}

func TestDirectiveErrors(t *testing.T) {
	for text, want := range badDirectives {
		var faults diag.List
		LoadText("t.lcc", text+clause, nil, &faults)
		if got := report(&faults); faults.Len() != 1 || !strings.Contains(got, want) {
			t.Errorf("%s\ngot %swant one error with %s", text, got, want)
		}
	}
}

func TestEveryDirectiveHasAValidExample(t *testing.T) {
	if len(forms) != len(parser.DirectiveNames()) {
		t.Errorf("%d forms for the directives %v", len(forms), parser.DirectiveNames())
	}
	for _, name := range parser.DirectiveNames() {
		var faults diag.List
		if parseFlag(name+" "+forms[name].example, &faults) == nil {
			t.Error(report(&faults))
		}
	}
}

func TestFlags(t *testing.T) {
	const text = "//lcc:type A = int\n//lcc:type B = int\n//lcc:tighter or" + clause
	var faults diag.List
	spec := LoadText("t.lcc", text, []string{"type C = bool", "//lcc:type A = string", "tighter then"}, &faults)
	if got, want := summary(spec), "A=string; B=int; C=bool; tighter 0=then"; got != want || faults.Len() > 0 {
		t.Errorf("got %s, want %s\n%s", got, want, report(&faults))
	}

	LoadText("t.lcc", text, []string{"type A = int", "type A = bool", "tighter or", "tighter then", "tpye"}, &faults)
	var got []string
	for _, d := range faults.Sorted() {
		got = append(got, d.Pos.String())
	}
	if want := []string{"-set:1:1", "-set:1:6", "-set:1:9"}; !slices.Equal(got, want) {
		t.Errorf("got %swant errors at %v", report(&faults), want)
	}
}

func FuzzLoadText(f *testing.F) {
	for _, cases := range []map[string]string{goodDirectives, badDirectives} {
		for text := range cases {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		var faults diag.List
		LoadText("t.lcc", text, []string{text}, &faults)
		for _, d := range faults.Sorted() {
			if !d.Pos.IsValid() {
				t.Errorf("no position in %s", report(&faults))
			}
		}
	})
}
