package upgrade

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/takeover"
)

// The search finds agents that do not fit each other. It cannot find two that fit and yet misunderstand each other,
// as when one sends dollars and the other now takes cents. The checks here look for edits to two roles that only make sense together.

// checkArguments looks for an argument that its sender makes, and its receiver uses, in other ways than before.
func (f fit) checkArguments() {
	var changes []takeover.Change
	remadeBy := map[takeover.Argument]*model.Role{}
	var remake func(argument takeover.Argument, by *model.Role)
	remake = func(argument takeover.Argument, by *model.Role) {
		if remadeBy[argument] != nil {
			return
		}
		remadeBy[argument] = by
		for _, change := range changes {
			for _, onward := range change.Forwards[argument] {
				remake(onward, by)
			}
		}
	}
	changes = mapped(f.old.Takeovers, takeover.FindChange)
	for i, change := range changes {
		for argument, remade := range change.Remade {
			if remade {
				remake(argument, f.old.Takeovers[i].New.Role)
			}
		}
	}
	for _, m := range f.next.Messages {
		for place := range m.Fields {
			argument := takeover.Argument{Message: m.String(), Place: place}
			user := slices.IndexFunc(changes, func(c takeover.Change) bool { return c.Reused[argument] })
			if maker := remadeBy[argument]; maker != nil && user >= 0 {
				f.faults.Errorf(m.Pos, "%s makes %s in another way, and %s uses it in another way, so a mix of versions may misread it",
					maker, describeArgument(m, place), f.old.Takeovers[user].New.Role).
					WithHint("if it still means the same, change the one role in this version and the other in the next; if not, %s", sideBySide)
				break
			}
		}
	}
}

func describeArgument(m *model.Message, place int) string {
	return fmt.Sprintf("the argument %s of %s", cmp.Or(m.Fields[place].Name, fmt.Sprint("in place ", place+1)), m)
}

// checkGoals looks for a goal that has moved from one role to another.
func (f fit) checkGoals() {
	lostBy := map[string]*model.Role{}
	for _, t := range f.old.Takeovers {
		for name := range goalsOnlyOf(t.Old, t.New) {
			lostBy[name] = t.New.Role
		}
	}
	for _, t := range f.old.Takeovers {
		gained := goalsOnlyOf(t.New, t.Old)
		for _, name := range slices.Sorted(maps.Keys(gained)) {
			if from := lostBy[name]; from != nil {
				f.faults.Errorf(gained[name].Uses[0].Pos, "the goal %s has moved from %s to %s, so a mix of versions may ask it twice, or not at all", name, from, t.New.Role).
					WithHint("if it may be asked twice, add it in this version and remove it in the next; if not, %s", sideBySide)
			}
		}
	}
}

// goalsOnlyOf returns, by name, the goals that one machine asks and the other does not.
func goalsOnlyOf(m, other *model.Machine) map[string]*model.Method {
	goals := map[string]*model.Method{}
	for _, method := range m.Methods {
		goals[method.Constraint.Name] = method
	}
	for _, method := range other.Methods {
		delete(goals, method.Constraint.Name)
	}
	return goals
}
