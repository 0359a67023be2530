package takeover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/graph"
	"github.com/lccgen/lccgen/internal/model"
)

// origins says in which ways each slot of a machine gets a value, such as from a certain message or by adding 1.
// It tells slots apart where no proof does, and shows when an edit has changed what one counts.
type origins struct {
	own    map[*model.Var][]string
	copies map[*model.Var][]*model.Var // the slots whose values it is given
}

func findOrigins(m *model.Machine) origins {
	o := origins{map[*model.Var][]string{}, map[*model.Var][]*model.Var{}}
	for _, input := range m.Inputs {
		o.own[input] = []string{"input"}
	}
	for _, b := range m.Branches() {
		locals := describeLocals(b)
		for _, store := range b.Exit.Stores {
			if isSlot(store.Value) {
				o.copies[store.Slot] = append(o.copies[store.Slot], store.Value.Var)
			} else if !store.Slot.IsCaller {
				o.own[store.Slot] = append(o.own[store.Slot], locals.describe(store.Value))
			}
		}
	}
	return o
}

func (o origins) of(slot *model.Var) (all []string) {
	for _, source := range slices.Concat(graph.Components([]*model.Var{slot}, func(v *model.Var) []*model.Var { return o.copies[v] })...) {
		all = append(all, o.own[source]...)
	}
	return all
}

// hasOriginsOf reports whether a slot of the new machine can get its value in every way that one of the old machine can.
func (m *matcher) hasOriginsOf(next, old *model.Var) bool {
	ways := m.newOrigins.of(next)
	return !slices.ContainsFunc(m.oldOrigins.of(old), func(way string) bool { return !slices.Contains(ways, way) })
}

// descriptions says how each local of a branch was bound, in words that hold no name of a variable.
type descriptions map[*model.Var]string

// longestDescription keeps a chain of values that each use the last one twice from growing without bound.
const longestDescription = 1000

func describeLocals(b *model.Branch) descriptions {
	d := descriptions{}
	if r := b.Receive; r != nil {
		d.bind("sender "+r.Peer.String(), r.From)
		d.bind(originOf(r.Message), r.Args...)
	}
	model.WalkOps(b.Ops(), func(op *model.Op) { d.bind(d.describeOp(op), op.Results...) })
	return d
}

// originOf describes a message that is received, which is nil if a variable stands for it.
func originOf(m *model.Message) string {
	if m == nil {
		return "message _"
	}
	return "message " + m.String()
}

func partOf(whole string, place int) string { return fmt.Sprintf("%s.%d", whole, place) }

func (d descriptions) describeOp(op *model.Op) string {
	name := op.Name
	if op.Kind == model.Ask {
		name = op.Constraint.Name
	}
	return fmt.Sprintf("%d %s %s(%s)", op.Kind, name, op.Role, d.describeAll(op.Args))
}

func (d descriptions) bind(source string, patterns ...*model.Expr) {
	source = source[:min(len(source), longestDescription)]
	for i, pattern := range patterns {
		if pattern == nil {
			continue
		}
		part := partOf(source, i)
		if pattern.Kind == model.Bind && pattern.Var != nil {
			d[pattern.Var] = part
		}
		d.bind(part, append(slices.Clip(pattern.Args), pattern.Tail)...)
	}
}

func (d descriptions) describe(e *model.Expr) string {
	switch {
	case e == nil:
		return ""
	case e.Kind == model.Use:
		return d[e.Var] // nothing for a slot, or for what the handler supplies to a move
	case e.IsLiteral() && e.Type.Kind == model.DurationType:
		return "duration"
	}
	return fmt.Sprintf("%d %q %d %g(%s|%s)", e.Kind, e.Text, e.Int, e.Float, d.describeAll(e.Args), d.describe(e.Tail))
}

func (d descriptions) describeAll(exprs []*model.Expr) string {
	return strings.Join(namesOf(exprs, d.describe), ",")
}
