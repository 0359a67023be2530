package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// A functor is a name and an arity.
type functor struct {
	name  string
	arity int
}

func (f functor) String() string { return fmt.Sprintf("%s/%d", f.name, f.arity) }

func functorOf(t *parser.Term) functor { return functor{t.Text, len(t.Args)} }

func isName(t *parser.Term) bool { return t.Kind == parser.Atom || t.Kind == parser.Compound }

// A role is all clauses of one name and arity.
type role struct {
	functor
	clauses  []*clause
	decl     *parser.RoleDecl
	callees  []*role
	returns  bool
	supplied bool
	cast     *model.Role // set for an entry role
}

func (r *role) pos() diag.Pos { return r.clauses[0].head.Role.Pos }

func (r *role) kind() string {
	if r.decl == nil {
		return ""
	}
	return r.decl.Kind.Text
}

// A clause has a body without groups, in which each chain has one kind of connective.
type clause struct {
	head *parser.Agent
	doc  []string
	body parser.Def
	span parser.Span
}

// lines returns the clause as it was written.
func (c *clause) lines() []string {
	text := parser.Plain(c.span.Pos.File.Text[c.span.Pos.Offset:c.span.End.Offset])
	return strings.Split(text, "\n")
}

// roleTable holds the roles of a spec.
type roleTable struct {
	roles   []*role // in source order
	byName  map[functor]*role
	entries []*role
	outside outsideRoles
	// broken holds the names of roles that lost a clause or a declaration to an error.
	broken map[string]bool
	// returning holds, for each part of a body, whether it has a way to end.
	returning map[parser.Def]bool
	cast      *cast
	faults    *diag.List
}

func collectRoles(spec *source.Spec, faults *diag.List) *roleTable {
	t := &roleTable{byName: map[functor]*role{}, outside: newOutsideRoles(spec.Directives.Outside), broken: map[string]bool{}, faults: faults}
	var decls []*parser.RoleDecl
	for _, file := range spec.Files {
		for _, head := range file.Broken {
			t.broken[head.Role.Text] = true
		}
		for _, item := range file.Items {
			if t.refusesOutside(item) {
				continue
			}
			switch item := item.(type) {
			case *parser.RoleDecl:
				decls = append(decls, item)
			case *parser.Clause:
				body := normalize(item.Body, spec.Directives.Tighter[file], faults)
				t.addClause(&clause{item.Head, item.Doc, body, item.Span})
			}
		}
	}
	t.linkCalls()
	undefined := t.declare(decls)
	t.findEntries()
	t.findReturns()
	t.warnOfUnreached()
	t.cast = newCast(t, undefined)
	return t
}

func normalize(def parser.Def, tighter string, faults *diag.List) parser.Def {
	switch def := def.(type) {
	case *parser.Group:
		return normalize(def.Body, tighter, faults)
	case *parser.Chain:
		nested := *parser.Nest(def, tighter, faults).(*parser.Chain)
		nested.Parts = slices.Clone(nested.Parts)
		for i, part := range nested.Parts {
			nested.Parts[i] = normalize(part, tighter, faults)
		}
		return &nested
	}
	return def
}

// walkSteps calls visit for each send, receive, call and null in def.
func walkSteps(def parser.Def, visit func(parser.Def)) {
	chain, ok := def.(*parser.Chain)
	if !ok {
		visit(def)
		return
	}
	for _, part := range chain.Parts {
		walkSteps(part, visit)
	}
}

func (t *roleTable) addClause(c *clause) *role {
	if !isName(c.head.Role) {
		t.faults.Errorf(c.head.Role.Pos, "a clause must name its role, but has %s", c.head.Role).
			WithHint("a role's name starts with a small letter")
		return nil
	}
	key := functorOf(c.head.Role)
	r := t.byName[key]
	if r == nil {
		r = &role{functor: key}
		t.byName[key] = r
		t.roles = append(t.roles, r)
	}
	r.clauses = append(r.clauses, c)
	return r
}

func (t *roleTable) linkCalls() {
	for _, caller := range t.roles {
		for _, c := range caller.clauses {
			walkSteps(c.body, func(step parser.Def) {
				if call, ok := step.(*parser.Call); ok {
					if callee := t.resolveCall(call.Role.Role); callee != nil {
						caller.callees = append(caller.callees, callee)
					}
				}
			})
		}
	}
}

func (t *roleTable) resolveCall(name *parser.Term) *role {
	if !isName(name) {
		t.faults.Errorf(name.Pos, "a role call must name a role, but has %s", name)
		return nil
	}
	if r := t.byName[functorOf(name)]; r != nil {
		return r
	}
	if t.broken[name.Text] {
		return nil
	}
	if c := suppliedClause(name); c != nil {
		r := t.addClause(c)
		r.supplied = true
		return r
	}
	fault := t.faults.Errorf(name.Pos, "role %s is called but has no clause", functorOf(name))
	if other := t.firstNamed(name.Text); other != nil {
		fault.WithNote(other.pos(), "%s is defined here", other.functor).
			WithHint("give the call as many arguments as the clause has")
	} else {
		fault.Suggest(name.Text, append(t.names(), suppliedNames()...))
	}
	return nil
}

func (t *roleTable) firstNamed(name string) *role {
	for _, r := range t.roles {
		if r.name == name {
			return r
		}
	}
	return nil
}

func (t *roleTable) names() []string {
	names := make([]string, len(t.roles))
	for i, r := range t.roles {
		names[i] = r.name
	}
	return names
}

var (
	entryKinds = []string{"initial", "necessary", "optional", "cyclic"}
	roleKinds  = append([]string{"auxiliary"}, entryKinds...)
)

// declare attaches each declaration to its role, and returns those of roles that have no clause.
func (t *roleTable) declare(decls []*parser.RoleDecl) (undefined []*parser.RoleDecl) {
	for _, decl := range decls {
		t.checkDecl(decl)
		r := t.byName[functorOf(decl.Role)]
		if r == nil && len(decl.Role.Args) == 0 {
			r = t.firstNamed(decl.Role.Text)
		}
		switch {
		case r == nil:
			undefined = append(undefined, decl)
		case r.decl != nil && describeDecl(r.decl) != describeDecl(decl):
			t.faults.Errorf(decl.Pos, "role %s is declared twice, differently", r.name).
				WithNote(r.decl.Pos, "the other declaration")
		default:
			r.decl = decl
		}
	}
	return undefined
}

func describeDecl(decl *parser.RoleDecl) string {
	least, most := castBounds(decl)
	return fmt.Sprint(decl.Kind.Text, least, most)
}

func (t *roleTable) checkDecl(decl *parser.RoleDecl) {
	switch kind := decl.Kind.Text; {
	case kind == "uncommitted":
		t.faults.Errorf(decl.Kind.Pos, "uncommitted roles are not supported: the cast is fixed when a conversation starts").
			WithHint("declare the role optional").WithReplacement(kind, "optional")
	case !slices.Contains(roleKinds, kind):
		t.faults.Errorf(decl.Kind.Pos, "%s is not a kind of role", decl.Kind).
			WithHint("the kinds are %s", strings.Join(roleKinds, ", ")).Suggest(kind, roleKinds)
	}
	for _, bound := range []*parser.Term{decl.Min, decl.Max} {
		if bound != nil && (bound.Int < 0 || bound.Int > maxAgents) {
			t.faults.Errorf(bound.Pos, "the number of agents must be from 0 to %d", maxAgents)
		}
	}
	if decl.Max != nil && decl.Max.Int < max(decl.Min.Int, 1) {
		t.faults.Errorf(decl.Max.Pos, "the most agents that a role may have cannot be below %d", max(decl.Min.Int, 1))
	}
}

func (t *roleTable) components() [][]*role {
	return graph.Components(t.roles, func(r *role) []*role { return r.callees })
}

// findEntries picks the declared entry roles and, of each cycle of calls that
// no role outside it calls and that has none, the first undeclared role.
func (t *roleTable) findEntries() {
	cycleOf := map[*role]int{}
	for i, cycle := range t.components() {
		for _, r := range cycle {
			cycleOf[r] = i
		}
	}
	covered := map[int]bool{}
	for _, r := range t.roles {
		if slices.Contains(entryKinds, r.kind()) {
			covered[cycleOf[r]] = true
		}
		for _, callee := range r.callees {
			if cycleOf[callee] != cycleOf[r] {
				covered[cycleOf[callee]] = true
			}
		}
	}
	for _, r := range t.roles {
		if slices.Contains(entryKinds, r.kind()) || r.decl == nil && !covered[cycleOf[r]] {
			covered[cycleOf[r]] = true
			t.entries = append(t.entries, r)
		}
	}
	if len(t.entries) == 0 && len(t.roles) > 0 && !t.faults.HasErrors() {
		t.faults.Errorf(t.roles[0].pos(), "no role can start: all are auxiliary").
			WithHint("declare one as r(%s, initial)", t.roles[0].name)
	}
}
