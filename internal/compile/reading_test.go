package compile_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const listener = "\na(q, Q) :: M <= a(p, P) then a(q, Q)."

// TestHowTheCodeReads looks for parts of the generated code, with each run of white space as one space.
func TestHowTheCodeReads(t *testing.T) {
	for _, c := range []struct {
		name, spec string
		has, lacks []string
	}{{
		name: "a move keeps the constant that tells it apart",
		spec: `a(p, P) :: reply(250) => a(q, Q) or reply(550) => a(q, Q) or reply(-1) => a(q, Q) or rate(0.5) => a(q, Q) or rate(1.5) => a(q, Q)
			or say(1, "Hi there", 7) => a(q, Q) or say(1, "bye", 8) => a(q, Q) or only(3) => a(q, Q).` + listener,
		has: []string{") Reply250()", ") Reply550()", ") ReplyMinus1()", ") Rate0Point5()", ") SayHiThere()", ") SayBye()", ") Only()",
			`POutcomeReply POutcome = "reply"`, `m.finish(POutcomeReply2, "reply_550")`},
	}, {
		name: "moves that nothing tells apart are numbered",
		spec: "a(p(X, Y), P) :: say(X) => a(q, Q) or say(Y) => a(q, Q)." + listener,
		has:  []string{") Say()", ") Say2()"},
	}, {
		name: "a return is named after its call",
		spec: `a(p, P) :: w => a(q, Q) then a(help, P) then x => a(q, Q) then a(help, P) then y => a(q, Q).
			a(help, P) :: h => a(q, Q) then i => a(q, Q).` + listener,
		has: []string{`"return_to_p_before_x return_to_p_before_y"`},
	}, {
		name: "variables avoid the generator's names",
		spec: "a(p, P) :: m(H, Mail, Machine, Type) <= a(r, E) then go <= a(r, H) then n(Mail, Machine, Type) => a(r, E).",
		has:  []string{"hID lcc.ID mailTerm lcc.Term machine lcc.Term typeTerm lcc.Term", "m.e = from"},
	}, {
		name: "comments are whole",
		spec: "a(p, P) :: (hello => a(q, Q) then bye => a(q, Q)) par (\n" + repeat(50, "m%[1]d => a(q, Q)", "\n or ") +
			" or long(" + repeat(60, "Value%[1]d", ", ") + ") => a(q, Q))." + listener,
		has:   []string{"// m49 => a(q, Q)", "Value59) => a(q, Q)", "s.M49"},
		lacks: []string{" ...)", "// ...", " or more", "Value59..."},
	}, {
		name: "a settled test and a branch that cannot be reached are left out",
		spec: "//lcc:type N = int64\na(p(N), P) :: x => a(q, Q) <- N < 1 or y => a(q, Q) <- N >= 1 or z => a(q, Q) <- N = 5." + listener,
		has:  []string{"if m.n < 1 {"}, lacks: []string{"m.n >= 1", "m.n == 5"},
	}, {
		name: "an ending does not copy an output that is always empty",
		spec: "//lcc:role p() (out)\na(p(Out), P) :: a(wait(Out), P).\n" +
			"a(wait(Out), P) :: yes(Out) <= a(r, R) or no <= a(r, R) or (later <= a(r, R) then a(wait(Out), P)).",
		has: []string{"m.result.outOut = msg.Out"}, lacks: []string{"m.out ", "m.hasOut"},
	}, {
		name: "a list that each pass both keeps and extends is not copied",
		spec: `a(p, P) :: a(loop([], []), P).
			a(loop(All, Last), P) :: (x(X) <= a(r, R) then a(loop([X | All], All), P)) or (y <= a(r, R) then z(All, Last) => a(r, R)).`,
		has: []string{"machine.Prepended("}, lacks: []string{"machine.Share("},
	}, {
		name: "a list is extended in place on the way back from recursion",
		spec: "//lcc:role p(n) (list)\na(p(N, List), P) :: a(count(N, List), P).\n" +
			"a(count(N, List), P) :: null <- N = 0 and List = [] or (a(count(N - 1, Rest), P) then null <- List = [N | Rest]).",
		has: []string{"machine.Prepend(m.Buffers(), &m."}, lacks: []string{"machine.Share("},
	}} {
		t.Run(c.name, func(t *testing.T) {
			files, faults := generate(t, c.spec)
			if files == nil {
				t.Fatal(faults.Sorted()[0].Message)
			}
			if err := gentest.TypeCheck(files); err != nil {
				t.Fatal(err)
			}
			var all []byte
			for _, f := range files {
				all = append(all, f.Content...)
			}
			code := regexp.MustCompile(`\s+`).ReplaceAllString(string(all), " ")
			for _, part := range c.has {
				if !strings.Contains(code, part) {
					t.Errorf("the code lacks %q", part)
				}
			}
			for _, part := range c.lacks {
				if strings.Contains(code, part) {
					t.Errorf("the code has %q", part)
				}
			}
		})
	}
}
