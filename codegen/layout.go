package codegen

import (
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// layout names the fields and methods of a machine's struct.
type layout struct {
	members   *namespace
	variables []jen.Code // the fields that depend on the spec
	methods   map[*model.State]string
	fields    map[*model.Var]string
	stacks    map[*model.Stack]string
	saved     map[*model.Var]string // the field of a frame that keeps a slot
	entered   map[int]string        // by lane, the field that holds when a state with a timeout was entered
	buffers   map[bufferKey]int

	timed     map[*model.State]bool
	refusable map[*model.Constraint]bool
	// These are set once a state has called the helper.
	usesGoTo, usesFinish bool
}

type bufferKey struct {
	pos      diag.Pos
	typeName string
}

func (r *roleWriter) planLayout() {
	r.layout = layout{
		members: newNamespace("h", "state", "lanes", "result", "mail", "notify", "goTo", "finish"),
		methods: map[*model.State]string{}, fields: map[*model.Var]string{}, stacks: map[*model.Stack]string{},
		saved: map[*model.Var]string{}, entered: map[int]string{}, buffers: map[bufferKey]int{},
		timed: map[*model.State]bool{}, refusable: map[*model.Constraint]bool{},
	}
	for _, method := range r.m.Methods {
		r.refusable[method.Constraint] = method.MayRefuse
	}
	for _, s := range r.m.States {
		r.methods[s] = r.members.claim(unexported(exported(s.Name)), "State")
	}
	r.nameFields()
	for _, stack := range r.m.Stacks {
		r.stacks[stack] = r.addField(unexported(exported(stack.Name))+"Stack", jen.Index().Id(r.frames[stack]))
	}
	for _, s := range r.m.States {
		r.timed[s] = s.HasTimeout()
		if r.timed[s] && r.entered[s.Lane] == "" {
			r.entered[s.Lane] = r.addField(r.enteredName(s), jen.Qual("time", "Time").Comment("when the current choice was entered"))
		}
	}
}

func (r *roleWriter) enteredName(s *model.State) string {
	if r.members.taken["entered"] {
		return r.methods[s] + "Entered"
	}
	return "entered"
}

// nameFields gives each field the name of its variable. Where that is not enough it
// puts the helper role before it, and failing that the kind of value after it.
func (r *roleWriter) nameFields() {
	fields := r.m.Layout.Fields
	word := func(field *model.Var) string {
		if field.Unnamed {
			return kindWords[field.Type.Kind]
		}
		return exported(field.Name)
	}
	count := map[string]int{}
	for _, field := range fields {
		count[word(field)]++
	}
	held := heldNames(&r.m.Layout)
	isTaken := func(name string) bool { return r.members.taken[name] || token.IsKeyword(name) }
	for _, field := range fields {
		name := unexported(word(field))
		if field.Owner != "" && (field.Unnamed || count[word(field)] > 1 || isTaken(name)) {
			name = unexported(exported(field.Owner)) + word(field)
		}
		typ, kind := r.typ(field.Type), kindWords[field.Type.Kind]
		if field == r.m.Outcome {
			typ = jen.Id(r.outcome)
		} else if r.m.Layout.Peers[field] {
			typ, kind = runtime("Peer"), "Peer"
		}
		r.fields[field] = r.members.claim(name, kind)
		declaration := jen.Id(r.fields[field]).Add(typ)
		if names := held[field]; len(names) > 1 {
			slices.Sort(names)
			declaration.Comment("holds " + list(names, "or"))
		}
		r.variables = append(r.variables, declaration)
	}
}

// heldNames returns, for each field, the different names of the variables that it holds.
func heldNames(l *model.Layout) map[*model.Var][]string {
	held := map[*model.Var][]string{}
	for slot, field := range l.FieldOf {
		if name := exported(slot.Name); !slot.Unnamed && !slices.Contains(held[field], name) {
			held[field] = append(held[field], name)
		}
	}
	return held
}

func (r *roleWriter) addField(name string, typ jen.Code) string {
	name = r.members.claim(name, "")
	r.variables = append(r.variables, jen.Id(name).Add(typ))
	return name
}

func (r *roleWriter) field(v *model.Var) *jen.Statement { return self(r.fields[v]) }
