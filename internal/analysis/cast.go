package analysis

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// maxAgents bounds the Min and Max of a declaration.
const maxAgents = 1_000_000

// cast knows who answers to each name in an address.
type cast struct {
	entries, undefined, aliases []*model.Role
	outside                     outsideRoles

	entriesNamed map[string][]*model.Role
	reachers     map[string][]*model.Role // the entry roles that can reach a helper of that name
	decls        map[string]*parser.RoleDecl
	addressed    map[string]*model.Role
}

func newCast(t *roleTable, undefined []*parser.RoleDecl) *cast {
	c := &cast{
		outside:      t.outside,
		entriesNamed: map[string][]*model.Role{},
		reachers:     map[string][]*model.Role{},
		decls:        map[string]*parser.RoleDecl{},
		addressed:    map[string]*model.Role{},
	}
	for _, decl := range undefined {
		c.decls[decl.Role.Text] = decl
	}
	reached := map[*role]bool{}
	for _, entry := range t.entries {
		entry.cast = newCastRole(entry.name, entry.pos(), entry.decl)
		entry.cast.Arity, entry.cast.Doc = entry.arity, entry.clauses[0].doc
		c.entries = append(c.entries, entry.cast)
		c.entriesNamed[entry.name] = append(c.entriesNamed[entry.name], entry.cast)
		for _, cycle := range slices.Backward(graph.Components([]*role{entry}, func(r *role) []*role { return r.callees })) {
			for _, r := range cycle {
				for _, clause := range r.clauses {
					if _, onlyNames := clause.body.(*parser.Null); !r.supplied && (r == entry || !onlyNames) {
						entry.cast.Source = append(entry.cast.Source, clause.lines()...)
					}
				}
				reached[r] = true
				if r.name != entry.name && !slices.Contains(c.reachers[r.name], entry.cast) {
					c.reachers[r.name] = append(c.reachers[r.name], entry.cast)
				}
			}
		}
	}
	for _, r := range t.roles {
		if reached[r] {
			c.noteAddresses(r)
		} else if len(t.broken) == 0 && len(t.entries) > 0 {
			t.faults.Warnf(r.pos(), "role %s is never played: no entry role reaches it", r.functor)
		}
	}
	for _, decl := range undefined {
		if name := decl.Role.Text; !t.broken[name] && (c.addressed[name] == nil || t.firstNamed(name) != nil) {
			fault := t.faults.Errorf(decl.Role.Pos, "role %s is declared but has no clause", functorOf(decl.Role))
			if !fault.Suggest(name, t.names()) && t.firstNamed(name) == nil {
				fault.Severity = diag.Warning
			}
		}
	}
	return c
}

// castBounds returns the least and the most agents that decl allows; 0 for the most is no bound.
func castBounds(decl *parser.RoleDecl) (least, most int) {
	least = 1
	if decl == nil {
		return least, 0
	}
	if decl.Min != nil {
		least = int(decl.Min.Int)
	}
	if decl.Kind.Text == "optional" && least == 1 {
		least = 0
	}
	if decl.Max != nil {
		most = int(decl.Max.Int)
	}
	return least, most
}

func newCastRole(name string, pos diag.Pos, decl *parser.RoleDecl) *model.Role {
	r := &model.Role{Name: name, Pos: pos}
	if decl != nil {
		r.Kind = decl.Kind.Text
	}
	r.Min, r.Max = castBounds(decl)
	r.Family = r.Min > 1 || r.Max > 1
	return r
}

func (c *cast) noteAddresses(r *role) {
	for _, clause := range r.clauses {
		walkSteps(clause.body, func(step parser.Def) {
			if address := addressOf(step); address != nil && isName(address.Role) {
				c.role(address.Role.Text, address.Role.Pos)
			}
		})
	}
}

func addressOf(step parser.Def) *parser.Agent {
	switch step := step.(type) {
	case *parser.Send:
		return step.To
	case *parser.Receive:
		return step.From
	}
	return nil
}

// role returns what name means in an address.
func (c *cast) role(name string, pos diag.Pos) *model.Role {
	if r := c.addressed[name]; r != nil {
		return r
	}
	var r *model.Role
	switch always, within := c.entriesNamed[name], c.reachers[name]; {
	case c.outside.named(name) != nil:
		r = c.outside.named(name)
	case len(always) == 1 && len(within) == 0:
		r = always[0]
	case len(always)+len(within) == 0:
		r = newCastRole(name, pos, c.decls[name])
		c.undefined = append(c.undefined, r)
	default:
		r = &model.Role{Name: name, Pos: pos, Always: always, Within: within}
		c.aliases = append(c.aliases, r)
	}
	c.addressed[name] = r
	return r
}

// clauseAlias returns the alias by which addresses name the clauses of a role, or nil.
func (c *cast) clauseAlias(name string) *model.Role {
	if r := c.addressed[name]; r != nil && r.IsAlias() {
		return r
	}
	return nil
}

// players returns the roles of the cast that r stands for: an entry role's name goes before a helper's.
func players(r *model.Role) []*model.Role {
	switch {
	case len(r.Always) > 0:
		return r.Always
	case len(r.Within) > 0:
		return r.Within
	}
	return []*model.Role{r}
}

// makeFamily lets r have any number of agents, unless its declaration bounds them.
func makeFamily(r *model.Role) {
	for _, player := range players(r) {
		player.Family = player.Family || player.Max != 1
	}
}

// nameAgent records that the literal id is an agent of r.
func nameAgent(r *model.Role, id *model.Expr, faults *diag.List) {
	if r == nil || len(players(r)) != 1 {
		return
	}
	r = players(r)[0]
	if slices.Contains(r.Named, id.Text) {
		return
	}
	r.Named = append(r.Named, id.Text)
	if len(r.Named) > 1 {
		makeFamily(r)
	}
	if r.Max > 0 && len(r.Named) > r.Max {
		faults.Errorf(id.Pos, "this names agent number %d of role %s, which is declared to have at most %d", len(r.Named), r.Name, r.Max)
	}
}

// all returns the finished roles: those of the cast, the aliases, and then the outside roles.
func (c *cast) all() []*model.Role {
	roles := slices.Concat(c.entries, c.undefined)
	for _, r := range roles {
		r.Min = max(r.Min, len(r.Named))
		if !r.Family {
			r.Max = 1
		}
	}
	return slices.Concat(roles, c.aliases, c.outside)
}
