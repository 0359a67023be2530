package compile_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// Each of these means something to Go, to go vet or to the generator.
var (
	hostileNames = strings.Fields(`func type range map select go var len nil string error any int64 append copy init main
		test windows linux_amd64 internal protocol messages payload unpack pack measure cast lcc context time slices strconv
		message new_message state hooks handler result outcome machine input start ended wait skip idle done on_end end advance
		term act set_term read_byte seek format marshal_json unlisted größe 名前 ǆem 'a-b' '9lives' '*/' 'x"y' _hidden role kind mail finish go_to reset`)
	hostileVariables = strings.Fields(`Type Range Len Nil String Error Err Ctx M E H Ok Id From To Msg Move Kind Body Core Cast
		Node Opts Lcc Time Slices Context State Result Outcome Term Act Name Wait Start Lane Lanes Frame Call Matched Found
		Payload Protocol Int Bool True Größe Ωmega Arg1 Got Items Zero T Entered Value NewHandler CopyJob Machine Mail Live Next Finish GoTo`)
	hostileText = []string{`""`, `"*/ \" %d"`, "\"`\"", `"+build ignore"`, `"//go:build x"`, `"é\n"`}
	goTypes     = strings.Fields(`int64 string float64 int uint8 bool lcc.ID lcc.Term []string [][]int64 []lcc.ID []byte
		map[string][]int *int time.Duration time.Time any [2]int`)
)

// A specWriter writes a random spec in which every variable is bound before it is used.
type specWriter struct {
	*rand.Rand
	entries, helpers []string
	inputs, outputs  map[string]int
	messages, goals  []string
	variables        []string
	used             map[string]bool
}

// A clauseWriter knows what is bound on the path that it is writing.
type clauseWriter struct {
	*specWriter
	role  int // its place among all roles
	fresh *[]string
	bound []string
	inPar bool
}

func pick[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

func sample(r *rand.Rand, items []string, n int) []string {
	items = slices.Clone(items)
	r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:n]
}

func randomSpec(seed uint64) string {
	r := rand.New(rand.NewPCG(seed, 0))
	roles := sample(r, hostileNames, 5)
	w := &specWriter{
		Rand: r, entries: roles[:2], helpers: roles[2 : 2+r.IntN(4)],
		inputs: map[string]int{}, outputs: map[string]int{}, used: map[string]bool{},
		messages: sample(r, hostileNames, 5), goals: sample(r, hostileNames, 6),
		variables: sample(r, hostileVariables, 24),
	}
	roles = slices.Concat(w.entries, w.helpers)
	var b strings.Builder
	for i, role := range roles {
		w.inputs[role], w.outputs[role] = r.IntN(3), r.IntN(5)/3
		kind := "auxiliary"
		if i < len(w.entries) {
			kind = "necessary"
		}
		fmt.Fprintf(&b, "r(%s, %s)\n", role, kind)
	}
	for i, role := range roles {
		for n := range 1 + r.IntN(5)/4 {
			b.WriteString(w.clause(i, role, n == 0))
		}
	}
	for _, v := range sample(r, w.variables, r.IntN(2)) {
		if w.used[v] {
			fmt.Fprintf(&b, "//lcc:type %s = %s\n", v, pick(r, goTypes))
		}
	}
	return b.String()
}

func call(name string, args []string) string {
	if len(args) == 0 {
		return name
	}
	return name + "(" + strings.Join(args, ", ") + ")"
}

func (w *specWriter) clause(index int, role string, first bool) string {
	fresh := sample(w.Rand, w.variables, len(w.variables))
	c := &clauseWriter{specWriter: w, role: index, fresh: &fresh}
	args := c.several(w.inputs[role], func() string {
		if first || w.IntN(2) == 0 {
			return c.bind()
		}
		return c.pattern(1)
	})
	directive, ending := "", ""
	if w.outputs[role] > 0 {
		out := c.unbound()
		args, ending = append(args, out), fmt.Sprintf(" then null <- %s(%s)", pick(w.Rand, w.goals), out)
		if index < len(w.entries) && first && !strings.Contains(role, "'") {
			directive = fmt.Sprintf("//lcc:role %s() (%s)\n", role, out)
			if w.IntN(2) == 0 {
				ending = " then (null <- " + out + " = 1 or null)"
			}
		}
	}
	return fmt.Sprintf("%s// %s\na(%s, Me) ::\n    (%s)%s.\n", directive, pick(w.Rand, hostileText), call(role, args), c.def(3), ending)
}

func (c *clauseWriter) several(n int, one func() string) []string {
	items := make([]string, n)
	for i := range items {
		items[i] = one()
	}
	return items
}

// aside writes something whose bindings do not outlast it.
func (c *clauseWriter) aside(write func(*clauseWriter) string) string {
	inner := *c
	inner.bound = slices.Clone(c.bound)
	return write(&inner)
}

func (c *clauseWriter) unbound() string {
	name := fmt.Sprint("V", len(c.used))
	if len(*c.fresh) > 0 {
		name, *c.fresh = (*c.fresh)[0], (*c.fresh)[1:]
	}
	c.used[name] = true
	return name
}

func (c *clauseWriter) bind() string {
	c.bound = append(c.bound, c.unbound())
	return c.bound[len(c.bound)-1]
}

func (c *clauseWriter) variable() string {
	if len(c.bound) == 0 {
		return "Me"
	}
	return pick(c.Rand, c.bound)
}

func (c *clauseWriter) term(depth int, leaf func() string) string {
	part := func() string { return c.term(depth-1, leaf) }
	switch n := c.IntN(20); {
	case n < 2:
		return pick(c.Rand, []string{"0", "1", "-7", "2.5", "true", "false", "[]"})
	case n == 2:
		return pick(c.Rand, hostileText)
	case n == 3:
		return pick(c.Rand, hostileNames)
	case depth == 0 || n > 6:
		return leaf()
	case n == 4:
		return call(pick(c.Rand, c.messages), c.several(1+c.IntN(2), part))
	case n == 5:
		return "[" + strings.Join(c.several(c.IntN(3), part), ", ") + "]"
	}
	return "[" + part() + " | " + leaf() + "]"
}

func (c *clauseWriter) value() string { return c.term(2, c.variable) }

func (c *clauseWriter) pattern(depth int) string {
	return c.term(depth, func() string {
		return pick(c.Rand, []func() string{c.bind, c.bind, c.bind, c.variable, func() string { return "_" }})()
	})
}

func (c *clauseWriter) goal(depth int) string {
	inner := func(c *clauseWriter) string { return c.cond(depth - 1) }
	switch n := c.IntN(24); {
	case n < 2:
		return c.value() + " = " + c.pattern(2)
	case n < 4:
		return c.value() + pick(c.Rand, []string{" == ", " != ", " < ", " >= "}) + c.value()
	case n == 4:
		sum := c.variable() + pick(c.Rand, []string{" + ", " - ", " * ", " / ", " mod "}) + pick(c.Rand, []string{"2", c.variable()})
		return c.bind() + " is " + sum
	case n == 5:
		return fmt.Sprintf("%s(%s, %s, %s)", pick(c.Rand, []string{"append", "select"}), c.value(), c.variable(), c.pattern(1))
	case n == 6:
		return fmt.Sprintf("length(%s, %s) and member(%s, %s)", c.variable(), c.bind(), c.value(), c.variable())
	case n == 7:
		return pick(c.Rand, []string{`timeout("90s")`, "deadline(" + c.variable() + ")", "gone(" + c.variable() + ")", "true", "false"})
	case n == 8:
		return pick(c.Rand, []string{"now(", "getPeer(" + c.entries[0] + ", "}) + c.bind() + ")"
	case n < 11 && depth > 0:
		return "not (" + c.aside(inner) + ")"
	case n < 13 && depth > 0:
		return "(" + c.aside(inner) + " or " + c.aside(inner) + ")"
	case n == 13 && depth > 0:
		first, second, both := c.aside(inner), c.value(), c.bind()
		return fmt.Sprintf("(%s and ask(%s) or %[2]s = %s)", first, both, second)
	}
	args := c.several(c.IntN(3), c.value)
	return call(pick(c.Rand, c.goals), append(args, c.several(c.IntN(2), func() string { return c.pattern(1) })...))
}

func (c *clauseWriter) cond(depth int) string {
	return strings.Join(c.several(1+c.IntN(3)/2, func() string { return c.goal(depth) }), " and ")
}

func (c *clauseWriter) guard() string {
	if c.IntN(2) == 0 {
		return ""
	}
	return " <- " + c.cond(2)
}

func (c *clauseWriter) message(arg func() string, whole func() string) string {
	if c.IntN(15) == 0 {
		return whole()
	}
	return call(pick(c.Rand, c.messages), c.several(c.IntN(3), arg))
}

func (c *clauseWriter) step() string {
	roles := slices.Concat(c.entries, c.helpers)
	switch n := c.IntN(10); {
	case n < 3:
		guard := c.guard()
		id := pick(c.Rand, []string{"_", c.variable()})
		message := c.message(func() string { return c.pattern(1) }, c.bind)
		return fmt.Sprintf("%s => a(%s, %s)%s", strings.ReplaceAll(message, "| _", "| []"), pick(c.Rand, roles), id, guard)
	case n < 6:
		id := pick(c.Rand, []func() string{c.bind, c.variable})()
		message := c.message(func() string { return c.pattern(2) }, c.bind)
		return fmt.Sprintf("%s <= a(%s, %s)%s", message, pick(c.Rand, append(roles, "_")), id, c.guard())
	case n < 8 && !c.inPar:
		guard, role := c.guard(), pick(c.Rand, roles[min(c.role, c.IntN(len(roles))):])
		args := append(c.several(c.inputs[role], c.value), c.several(c.outputs[role], c.unbound)...)
		return fmt.Sprintf("a(%s, Me)%s", call(role, args), guard)
	}
	return "null" + c.guard()
}

func (c *clauseWriter) def(depth int) string {
	part := func(c *clauseWriter) string { return "(" + c.def(depth-1) + ")" }
	switch n := c.IntN(10); {
	case depth == 0 || n == 0:
		return c.step()
	case n < 5:
		return strings.Join(c.several(2+c.IntN(2), func() string { return part(c) }), " then ")
	case n < 9:
		return strings.Join(c.several(2+c.IntN(2), func() string { return c.aside(part) }), " or ")
	}
	side := func(c *clauseWriter) string {
		c.inPar = true
		return part(c)
	}
	return c.aside(side) + " par " + c.aside(side)
}
