package takeover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
)

// An Argument is one place in a message.
type Argument struct {
	Message string // as name/arity
	Place   int
}

// A Change says what an edit has done to the arguments of the messages that one role sends and receives.
type Change struct {
	// Remade holds the arguments that the role makes in another way, and Reused those that it uses in another way.
	Remade, Reused map[Argument]bool
	// Forwards gives, for an argument that the role receives, those in which it sends the value on.
	Forwards map[Argument][]Argument
}

// FindChange compares the ways in which values flow through two versions of a machine.
// A way that has only been added, or only removed, leaves the meaning of the others as it was.
func FindChange(t *model.Takeover) Change {
	name := func(v *model.Var) string { return v.Name }
	old := findFlows(t.Old, Places(namesOf(t.Old.Inputs, name), namesOf(t.New.Inputs, name)))
	next := findFlows(t.New, samePlaces(len(t.New.Inputs)))
	change := Change{Forwards: next.forwards}
	if !t.Alike {
		change.Remade, change.Reused = replaced(old.made, next.made), replaced(old.used, next.used)
	}
	return change
}

// replaced returns the arguments that have both lost a way and gained one.
func replaced(old, next map[Argument][]string) map[Argument]bool {
	hasOther := func(ways, known []string) bool {
		return slices.ContainsFunc(ways, func(way string) bool { return !slices.Contains(known, way) })
	}
	changed := map[Argument]bool{}
	for argument, ways := range old {
		changed[argument] = hasOther(ways, next[argument]) && hasOther(next[argument], ways)
	}
	return changed
}

// flows describes, with no name of a variable, where the arguments that a machine sends come from, and where those that it receives go.
type flows struct {
	origins    origins
	received   map[string]Argument // by the description of its origin
	made, used map[Argument][]string
	forwards   map[Argument][]Argument
}

// findFlows knows each input of the machine by the place that is given for it.
func findFlows(m *model.Machine, inputPlaces []int) *flows {
	f := &flows{
		origins: findOrigins(m), received: map[string]Argument{},
		made: map[Argument][]string{}, used: map[Argument][]string{}, forwards: map[Argument][]Argument{},
	}
	for i, input := range m.Inputs {
		f.origins.own[input][0] = fmt.Sprint("input ", inputPlaces[i])
	}
	for _, message := range m.Receives {
		for i := range message.Fields {
			f.received[partOf(originOf(message), i)] = Argument{message.String(), i}
		}
	}
	for _, b := range m.Branches() {
		locals := describeLocals(b)
		model.WalkOps(b.Ops(), func(op *model.Op) { f.addOp(op, locals) })
	}
	return f
}

func (f *flows) addOp(op *model.Op, locals descriptions) {
	isSend := op.Kind == model.Send && op.Route.Message != nil
	var constants descriptions // it knows no local
	use := constants.describeOp(op) + constants.describeAll(op.Results)
	if isSend {
		use = "send " + op.Route.Message.String()
	}
	for i, arg := range op.Args {
		f.walk(arg, "", locals, func(path, origin string) {
			from, part, isReceived := f.findReceived(origin)
			if isReceived {
				f.used[from] = append(f.used[from], part+" in "+partOf(use, i)+path)
			}
			if !isSend {
				return
			}
			to := Argument{op.Route.Message.String(), i}
			f.made[to] = append(f.made[to], path+" from "+origin)
			if isReceived {
				f.forwards[from] = append(f.forwards[from], to)
			}
		})
	}
}

// findReceived returns the argument that an origin describes, and the rest of the description if it is a part of that.
func (f *flows) findReceived(origin string) (argument Argument, part string, ok bool) {
	for end := len(origin); end > 0; end = strings.LastIndexByte(origin[:end], '.') {
		if argument, ok := f.received[origin[:end]]; ok {
			return argument, origin[end:], true
		}
	}
	return Argument{}, "", false
}

// walk calls visit with each origin of each innermost part of a value, and with the path to that part.
func (f *flows) walk(e *model.Expr, path string, locals descriptions, visit func(path, origin string)) {
	switch {
	case e == nil:
	case isSlot(e):
		for _, origin := range f.origins.of(e.Var) {
			visit(path, origin)
		}
	case len(e.Args) == 0:
		visit(path, locals.describe(e))
	default:
		for i, arg := range append(slices.Clip(e.Args), e.Tail) {
			f.walk(arg, partOf(path+" "+e.Text, i), locals, visit)
		}
	}
}
