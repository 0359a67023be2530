package sl_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

var (
	atom, text, frame, slot = lcc.Atom, lcc.String, sl.Frame, sl.Slot

	forms = map[string]lcc.Term{
		`(open)`:                            atom("open"),
		`((owns ann "Earl Grey"))`:          frame("owns", atom("ann"), text("Earl Grey")),
		`((n 12 -3 1.5 1.0e+21 "12"))`:      frame("n", lcc.Int(12), lcc.Int(-3), lcc.Float(1.5), lcc.Float(1e21), text("12")),
		`((is true "true"))`:                frame("is", atom("true"), text("true")),
		`((say "a \"(b\" \\c" "" "Grüße"))`: frame("say", text(`a "(b" \\c`), text(""), text("Grüße")),
		`((at 20300102T030405006Z))`:        frame("at", lcc.TermOf(time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.UTC))),
		`((raw #4"AP8= #0"))`:               frame("raw", lcc.TermOf([]byte{0, 255}), lcc.TermOf([]byte{})),
		`((f (sequence a b) (sequence)))`:   frame("f", lcc.List(atom("a"), atom("b")), lcc.List()),
		`((f (set a) (set) set))`:           frame("f", frame("set", atom("a")), frame("set"), atom("set")),
		`((book :title Dune :"a b" (c)))`:   frame("book", slot("title", atom("Dune")), slot("a b", frame("c"))),
		`((iota ?x (= (- ?x 1) ?"y z")))`:   frame("iota", atom("?x"), frame("=", frame("-", atom("?x"), lcc.Int(1)), atom("?y z"))),
		`((p a) (q b))`:                     lcc.List(frame("p", atom("a")), frame("q", atom("b"))),
		`((sequence a))`:                    lcc.List(atom("a")),
		`(("two words" a))`:                 frame("two words", atom("a")),
	}
)

func TestEachFormIsWrittenAndRead(t *testing.T) {
	for content, term := range forms {
		if got, err := sl.Format(term); got != content || err != nil {
			t.Errorf("%v was written as %s, %v; want %s", term, got, err, content)
		}
		if got, err := sl.Parse(content); !got.Equal(term) || err != nil {
			t.Errorf("%s was read as %v, %v; want %v", content, got, err, term)
		}
	}
}

func TestOtherSpellingsAreRead(t *testing.T) {
	got, err := sl.Parse("\r\n( (f\t+5 007 0x1F .5 5. 1.0E10 1e3 Größe (SEQUENCE a)) )\n")
	want := frame("f", lcc.Int(5), lcc.Int(7), lcc.Int(31), lcc.Float(.5), lcc.Float(5), lcc.Float(1e10), lcc.Float(1e3), atom("Größe"), lcc.List(atom("a")))
	if got.String() != want.String() || err != nil {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestAnAtomNeverPassesForSomethingElse(t *testing.T) {
	for _, name := range []string{"", "12", "+5", ".5", "-x", ":slot", "#1", "a b", "a)", `a"`, "20300102T030405006Z", "é"} {
		content, err := sl.Format(frame("f", atom(name)))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := sl.Parse(content); !got.Equal(frame("f", text(name))) || err != nil {
			t.Errorf("%q went as %s, and came as %v, %v", name, content, got, err)
		}
	}
}

func TestFramesAreTakenApart(t *testing.T) {
	book := frame("book", slot("Title", atom("Dune")), slot("tags", frame("set")))
	title, found := sl.Lookup(book, "title")
	tags, _ := sl.Lookup(book, "tags")
	if _, hasPrice := sl.Lookup(book, "price"); !found || hasPrice || !title.Is("Dune", 0) || sl.Name(tags) != "set" || len(sl.Args(tags)) != 0 {
		t.Errorf("got the title %v and the tags %v", title, tags)
	}
}

func TestBadContentIsRefused(t *testing.T) {
	for content, want := range map[string]string{
		"":                            `want "("`,
		"tea":                         `want "("`,
		"()":                          "want a term",
		"((f a)":                      `want ")"`,
		"(a) b":                       "nothing after",
		`((f "a))`:                    "no closing quote",
		"((f :a))":                    "want a term",
		"((f :a :b c))":               "want a term",
		"((:a b))":                    "want a name",
		"(((f)))":                     "want a name",
		`((f #9"AA))`:                 "claims 9 bytes",
		`((f #2"!!))`:                 "Base64",
		"((f 9223372036854775808))":   "out of range",
		"((f 1e999))":                 "out of range",
		"((f 20301302T030405006Z))":   "out of range",
		strings.Repeat("(f ", 100000): "nest more than 200",
		"(" + strings.Repeat("a ", sl.MaxSize/2) + ")": "larger than",
	} {
		if got, err := sl.Parse(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %.40v, %v; want an error with %q", content, got, err, want)
		}
	}
}

func TestWhatSLCannotSayIsRefused(t *testing.T) {
	deep, wide := atom("a"), atom("a")
	for range sl.MaxDepth {
		deep = frame("f", deep)
	}
	for range 60 { // it shares its parts, so it is small in memory
		wide = frame("f", wide, wide)
	}
	for want, term := range map[string]lcc.Term{
		"no number":          lcc.Float(math.NaN()),
		"backslash":          text(`a\`),
		"not UTF-8":          atom("\xff"),
		"no form in SL":      lcc.TermOf(struct{ A int }{1}),
		"a slot belongs":     slot("a", atom("b")),
		"out of range":       lcc.TermOf(time.Time{}),
		"nest more than 200": deep,
		"larger than":        wide,
	} {
		if _, err := sl.Format(term); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// FuzzParse checks that Parse survives any input, and that writing and reading changes nothing but needless quotes.
func FuzzParse(f *testing.F) {
	for content := range forms {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		term, err := sl.Parse(content)
		if err != nil {
			return
		}
		written, err := sl.Format(term)
		if err != nil {
			if !strings.Contains(err.Error(), "backslash") && !strings.Contains(err.Error(), "larger than") {
				t.Fatalf("%v cannot be written: %v", term, err)
			}
			return
		}
		if again, err := sl.Parse(written); err != nil || !quoted(again).Equal(quoted(term)) {
			t.Fatalf("%v went as %s, and came as %v, %v", term, written, again, err)
		}
	})
}

// quoted returns t with a string for each atom.
func quoted(t lcc.Term) lcc.Term {
	args := t.Args()
	for i, arg := range args {
		args[i] = quoted(arg)
	}
	switch t.Kind() {
	case lcc.AtomTerm:
		return text(t.Name())
	case lcc.ListTerm:
		return lcc.List(args...)
	case lcc.CompoundTerm:
		return lcc.Compound(t.Name(), args...)
	}
	return t
}
