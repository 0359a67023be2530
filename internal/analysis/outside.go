package analysis

import (
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// outsideRoles holds the roles that are played by calls, in the order of their names.
// That order does not change when a directive is moved, and neither does the fingerprint.
type outsideRoles []*model.Role

func newOutsideRoles(names []source.Word) outsideRoles {
	byName := map[string]*model.Role{}
	for _, name := range names {
		byName[name.Text] = &model.Role{Name: name.Text, Pos: name.Pos, Outside: true}
	}
	var roles outsideRoles
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		roles = append(roles, byName[name])
	}
	return roles
}

// named returns the outside role of that name, or nil.
func (roles outsideRoles) named(name string) *model.Role {
	for _, r := range roles {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// refusesOutside reports an item that defines or declares an outside role, and returns whether it is one.
// A clause is refused because it would promise an order and a number of messages to which no caller is held.
func (t *roleTable) refusesOutside(item parser.Item) bool {
	var name *parser.Term
	var what, mend string
	switch item := item.(type) {
	case *parser.Clause:
		name = item.Head.Role
		what = "a clause: its calls may come in any order, twice or never"
		mend = "remove the clause; the receives from the role say what it sends, and //lcc:message gives the names and types of the fields"
	case *parser.RoleDecl:
		name = item.Role
		what = "a kind or a number of agents: it is not in the cast"
		mend = "remove the declaration; any number of callers may play the role"
	default:
		return false
	}
	outside := t.outside.named(name.Text)
	if outside == nil {
		return false
	}
	t.faults.Errorf(name.Pos, "the outside role %s cannot have %s", outside, what).
		WithNote(outside.Pos, "it is made an outside role here").
		WithHint("%s", mend)
	t.broken[name.Text] = true
	return true
}

// checkOutsideRoute reports a send or a receive that an outside role cannot be the other end of.
func (cb *clauseBinder) checkOutsideRoute(route *model.Route, message *parser.Term, sent bool) {
	switch {
	case !route.Peer.IsOutside():
	case sent:
		cb.faults.Errorf(message.Pos, "%s is sent to the outside role %s, which only sends", message, route.Peer).
			WithHint("tell it by a goal of the handler, as in null <- notify(...)")
	case route.Message == nil:
		cb.faults.Errorf(message.Pos, "a receive from the outside role %s must name its message, but has %s", route.Peer, message).
			WithHint("write a receive for each message, since each gets a function of its own that sends it")
	}
}

// outsideSender returns the pattern for the id in a receive from an outside role. There is no such id, so the pattern is the wildcard.
func (cb *clauseBinder) outsideSender(id *parser.Term, role *model.Role) *model.Expr {
	const mend = "write a(%s, _); to know who called, make that an argument of the message"
	switch id.Kind {
	case parser.Wildcard:
	case parser.Variable:
		use := cb.clause.otherUse(id.Text, role)
		if use != nil {
			fault := cb.faults.Errorf(use.Pos, "%s is used here, but stands for the id of the outside role %s, which has none", use.Text, role).
				WithNote(id.Pos, "it is in an address of %s here", role).
				WithHint(mend, role)
			if cb.clause.awaitsEndOf(use) {
				fault.WithHint(outsideNeverEnds)
			}
			cb.pattern(id) // Binding it spares the author a second error for the same use.
		}
	default:
		cb.faults.Errorf(id.Pos, "the outside role %s has no id, but this address gives it %s", role, id).WithHint(mend, role)
	}
	return &model.Expr{Kind: model.Ignore, Pos: id.Pos}
}

const outsideNeverEnds = "an outside role is never gone; to stop waiting for it, use timeout or deadline"

// otherUse returns the first place at which c has a variable other than as the id in an address of role, or nil.
func (c *clause) otherUse(variable string, role *model.Role) (use *parser.Term) {
	ids := map[*parser.Term]bool{}
	walkSteps(c.body, func(step parser.Def) {
		address := addressOf(step)
		if address != nil && address.Role.Text == role.Name {
			ids[address.ID] = true
		}
	})
	c.walkVariables(func(v *parser.Term) {
		if use == nil && v.Text == variable && !ids[v] {
			use = v
		}
	})
	return use
}

// awaitsEndOf reports whether a term of c is the argument of gone.
func (c *clause) awaitsEndOf(id *parser.Term) (found bool) {
	walkSteps(c.body, func(step parser.Def) {
		for _, cond := range conditionsOf(step) {
			walkGoals(cond, true, func(goal *parser.Term) {
				found = found || functorOf(goal) == functor{"gone", 1} && goal.Args[0] == id
			})
		}
	})
	return found
}

// checkOutsideGoal reports a built-in goal that asks for the agents of an outside role, or for its end.
func (cb *clauseBinder) checkOutsideGoal(goal *parser.Term, hint string) {
	name := goal.Args[0]
	role := cb.roles.outside.named(name.Text)
	if role != nil && name.Kind != parser.Variable {
		cb.faults.Errorf(name.Pos, "%s cannot be asked of the outside role %s, which has no agents", goal.Text, role).WithHint("%s", hint)
	}
}

// checkOutsideDirectives reports each outside role that nobody receives from, and each other directive that names one.
func (b *binder) checkOutsideDirectives(faults *diag.List) {
	c := b.roles.cast
	for _, role := range b.roles.outside {
		if c.addressed[role.Name] != nil {
			continue
		}
		near, ok := diag.Nearest(role.Name, slices.Sorted(maps.Keys(c.addressed)))
		if ok {
			faults.Errorf(role.Pos, "the spec has no role %s", role).WithHint("did you mean %s?", near).WithReplacement(role.Name, near)
		} else {
			faults.Errorf(role.Pos, "nobody receives from the outside role %s", role).
				WithHint("add a receive such as approve <= a(%s, _), or remove the directive", role)
		}
	}
	for _, never := range b.directives.Nevers {
		for _, term := range never.Formula.Terms() {
			if b.roles.outside.named(term.Role) != nil {
				faults.Errorf(term.Pos, "the outside role %s has no outcome, since no machine plays it", term.Role).
					WithHint("name an outcome of the role that receives from it")
			}
		}
	}
}
