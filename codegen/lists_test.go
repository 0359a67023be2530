package codegen_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

var listRoles = flag.Int("lists", testutil.Size(10, 60), "how many random roles to run that change lists")

// A listRole goes through phases, each a loop with three lists. It shows them on each pass, and then
// takes the step that a message names. The test works out what it must show, on lists that it never changes.
type listRole [3][]listStep

// variables holds the lists A, B, C and R, and the numbers X and H as lists of one item.
type variables map[string][]int64

// A listStep passes new lists to a phase if its goal is true, and otherwise leaves all as it is.
type listStep struct {
	goal   listGoal
	picky  bool   // a test of X follows the goal
	helper string // if set, the list that it gives to a helper first
	args   [3][]string
	phase  int
}

// A listGoal binds R, and in some cases H.
type listGoal struct {
	text string
	run  func(v variables) bool
}

var listNames = []string{"A", "B", "C"}

func randomGoal(r *rand.Rand, list string) listGoal {
	other := listNames[r.IntN(3)]
	drop := func(n int) func(variables) bool {
		return func(v variables) bool {
			if len(v[list]) < n {
				return false
			}
			v["H"], v["R"] = v[list][:1], v[list][n:]
			return true
		}
	}
	switch r.IntN(8) {
	case 0, 1:
		return listGoal{"append(" + list + ", [X], R)", func(v variables) bool {
			v["R"] = slices.Concat(v[list], v["X"])
			return true
		}}
	case 2:
		return listGoal{fmt.Sprintf("length(%s, N) and N < 80 and append(%s, %[1]s, R)", other, list), func(v variables) bool {
			v["R"] = slices.Concat(v[list], v[other])
			return len(v[other]) < 80
		}}
	case 3:
		return listGoal{list + " = [H | R]", drop(1)}
	case 4:
		return listGoal{list + " = [H, _ | R]", drop(2)}
	}
	return listGoal{"select(X, " + list + ", R)", func(v variables) bool {
		i := slices.Index(v[list], v["X"][0])
		if i >= 0 {
			v["R"] = slices.Concat(v[list][:i], v[list][i+1:])
		}
		return i >= 0
	}}
}

func randomStep(r *rand.Rand, phase int) listStep {
	changed := r.IntN(3)
	s := listStep{goal: randomGoal(r, listNames[changed]), picky: r.IntN(3) == 0, phase: phase}
	item := "X"
	if strings.Contains(s.goal.text, "H") {
		item = "H"
	}
	if r.IntN(6) == 0 {
		s.helper = listNames[r.IntN(3)]
	}
	for i, name := range listNames {
		other := listNames[r.IntN(3)]
		unusual := [][]string{{other}, {other}, {"R"}, {item, other}, {item, "R"}, {item}, {}}
		switch n := r.IntN(12); {
		case n == 0:
			s.args[i] = unusual[r.IntN(len(unusual))]
		case i == changed:
			s.args[i] = []string{"R"}
		case n < 3:
			s.args[i] = []string{item, name}
		default:
			s.args[i] = []string{name}
		}
	}
	return s
}

// randomRole ends each phase but the last with a step that leads to the next, and may shuffle the lists.
func randomRole(r *rand.Rand) (role listRole) {
	for phase := range role {
		for range 2 + r.IntN(2) {
			role[phase] = append(role[phase], randomStep(r, phase))
		}
		leave := randomStep(r, min(phase+1, len(role)-1))
		if leave.phase > phase {
			leave.args[r.IntN(3)] = []string{listNames[r.IntN(3)]}
		}
		role[phase] = append(role[phase], leave)
	}
	return role
}

// spell writes parts, of which only the last may be a list, as one list.
func spell(parts []string) string {
	switch n := len(parts); {
	case n == 0 || parts[n-1] == "X" || parts[n-1] == "H":
		return "[" + strings.Join(parts, ", ") + "]"
	case n == 1:
		return parts[0]
	}
	return "[" + parts[0] + " | " + parts[1] + "]"
}

func (role listRole) spec(name string) string {
	text := fmt.Sprintf("a(%s(A, B, C), K) :: a(%[1]s_0(A, B, C), K).\n", name)
	for phase, steps := range role {
		var branches []string
		for i, s := range steps {
			goal := s.goal.text
			if s.picky {
				goal += " and X > 20"
			}
			if s.helper != "" {
				goal += " then a(hold(" + s.helper + "), K)"
			}
			branches = append(branches, fmt.Sprintf(
				"(step(%d, X) <= a(peer, peer) then ((null <- %s then a(%s_%d(%s, %s, %s), K)) or a(%[3]s_%[8]d(A, B, C), K) <- true))",
				i, goal, name, s.phase, spell(s.args[0]), spell(s.args[1]), spell(s.args[2]), phase))
		}
		text += fmt.Sprintf("a(%s_%d(A, B, C), K) :: show(A, B, C) => a(peer, peer) then (\n    %s).\n", name, phase, strings.Join(branches, "\n or "))
	}
	return text
}

const listPreamble = `
//lcc:type A = []int64
//lcc:type B = []int64
//lcc:type C = []int64
//lcc:type R = []int64
//lcc:type X = int64
//lcc:message step(n int64, x int64)
//lcc:message show(a []int64, b []int64, c []int64)
a(hold(A), K) :: step(_, X) <= a(peer, peer) then show([X | A], A, []) => a(peer, peer).
`

// A listRun is read by the program in testdata/lists.
type listRun struct {
	Role   int
	Inputs [3][]int64
	Steps  [][2]int64
	Shown  [][3][]int64
}

func (role listRole) run(r *rand.Rand) (run listRun) {
	for i := range run.Inputs {
		// Lists of about 64 items are where the runtime changes its ways.
		for range []int{0, 3, 62, 67, 90}[r.IntN(5)] {
			run.Inputs[i] = append(run.Inputs[i], r.Int64N(60))
		}
	}
	lists, phase := run.Inputs, 0
	run.Shown = append(run.Shown, lists)
	for range 40 {
		i, x := r.IntN(len(role[phase])), r.Int64N(60)
		if role[phase][i].phase != phase {
			i = r.IntN(len(role[phase]))
		}
		s, v := role[phase][i], variables{"A": lists[0], "B": lists[1], "C": lists[2], "X": {x}}
		run.Steps = append(run.Steps, [2]int64{int64(i), x})
		if s.goal.run(v) && (!s.picky || x > 20) {
			if held := v[s.helper]; s.helper != "" {
				run.Steps = append(run.Steps, [2]int64{0, -1})
				run.Shown = append(run.Shown, [3][]int64{slices.Concat([]int64{-1}, held), held, nil})
			}
			lists, phase = [3][]int64{}, s.phase
			for j, parts := range s.args {
				for _, part := range parts {
					lists[j] = append(lists[j], v[part]...)
				}
			}
		}
		run.Shown = append(run.Shown, lists)
	}
	return run
}

// TestListsKeepTheirValues holds that sharing fields and changing lists in place never show.
func TestListsKeepTheirValues(t *testing.T) {
	t.Parallel()
	spec, constructors := listPreamble, ""
	var runs []listRun
	for seed := range *listRoles {
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		role := randomRole(r)
		spec += fmt.Sprintf("r(keeper%d, optional)\n", seed) + role.spec(fmt.Sprint("keeper", seed))
		constructors += fmt.Sprintf("func(a, b, c []int64) subject {\nm := NewKeeper%dMachine(\"k\", Keeper%[1]dHooks{}, Cast{Peer: \"peer\"}, a, b, c)\n"+
			"return subject{m, m.logic, func(s Step) error { return m.Receive(\"peer\", s) }}\n},\n", seed)
		for range 8 {
			run := role.run(r)
			run.Role = seed
			runs = append(runs, run)
		}
	}
	m := gentest.NewModule(t)
	if err := os.CopyFS(m.Dir, os.DirFS("../testdata/lists")); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(runs)
	if err != nil {
		t.Fatal(err)
	}
	m.Write("runs.json", string(encoded))
	m.Write("keepers/spec.lcc", spec)
	m.Write("keepers/roles.go", "package keepers\n\nvar roles = []func(a, b, c []int64) subject{\n"+constructors+"}\n")
	if code, said := m.Generate("keepers", "-force", "-states", "1"); code != 0 {
		t.Fatalf("exit %d\n%s", code, said)
	}
	m.Go("run", ".")

	code, err := os.ReadFile(filepath.Join(m.Dir, "keepers", "machines_lcc.go"))
	if err != nil {
		t.Fatal(err)
	}
	for _, call := range []string{"= append(", ".Prepend(", ".RemoveAt(", ".RemoveFirst(", ".Replace(", ".Share(", ".Appended(", ".Prepended(", ".Without(", ".When("} {
		if !strings.Contains(string(code), call) {
			t.Errorf("no role has %s", call)
		}
	}
}
