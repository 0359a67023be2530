package codegen

import (
	"go/types"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/govalue"
	"github.com/lccgen/lccgen/internal/model"
)

// checkPayloads reports the Go types that generated code cannot name or copy, and warns of those that some nodes refuse.
func (p *Package) checkPayloads(faults *diag.List) {
	p.checkNameable(faults)
	for _, m := range p.Messages {
		for _, field := range m.Fields {
			if err := p.values.Copyable(p.goType(field.Type)); err != nil {
				faults.Errorf(m.Pos, "message %s cannot be sent: %v", m, err).
					WithHint("give the type a Clone method or, if its values are never changed, write //lcc:shared %s", field.Type).
					WithDirective("//lcc:shared " + field.Type.String())
			}
		}
	}
	if !faults.HasErrors() {
		p.warnNotPortable(faults)
		p.warnProtobufByValue(faults)
	}
}

// warnProtobufByValue reports each type once. A message has a lock, so go vet rejects code that assigns one.
func (p *Package) warnProtobufByValue(faults *diag.List) {
	var reported typeList
	p.eachType(func(t *model.Type, pos diag.Pos) {
		if t.Go == nil {
			return
		}
		if message := govalue.ProtobufByValue(t.Go); message != nil && reported.add(t) {
			name := types.TypeString(message, (*types.Package).Name)
			faults.Warnf(pos, "a value here has the type %s, with the protobuf message %s by value: go vet rejects code that copies one", t, name).
				WithHint("use the pointer *%s in its place", name)
		}
	})
}

func (p *Package) checkNameable(faults *diag.List) {
	var reported typeList
	p.eachValue(func(t *model.Type, pos diag.Pos) {
		if t != nil && !p.values.Nameable(p.goType(t)) && reported.add(t) {
			faults.Errorf(pos, "a value here has the type %s, which generated code cannot name: it is unexported or internal", t).
				WithHint("export an alias of it, from a package that a directive names")
		}
	})
}

// warnNotPortable looks at what a node looks at: the messages that travel, and all that a machine stores.
// It reports each type once. That is only a warning, since a node in one process takes any type.
func (p *Package) warnNotPortable(faults *diag.List) {
	var reported typeList
	warn := func(pos diag.Pos, t *model.Type, where, name, node string) {
		if err := govalue.Portable(p.goType(t)); err != nil && reported.add(t) {
			faults.Warnf(pos, "in %s, %s is not portable: %v", where, name, err).
				WithHint("the protocol can run in one process, but a %s node will refuse it", node)
		}
	}
	for _, m := range p.Messages {
		if slices.ContainsFunc(p.mailTypes, func(t *mailType) bool { return slices.Contains(t.messages, m) }) {
			for i, key := range fieldKeys(m) {
				warn(m.Pos, m.Fields[i].Type, "the message "+m.String(), key, "networked")
			}
		}
	}
	for _, m := range p.Machines {
		role := "the role " + m.Role.Name
		for _, slot := range storedSlots(m) {
			pos := slot.Pos
			if !pos.IsValid() {
				pos = m.Role.Pos
			}
			warn(pos, slot.Type, role, specName(slot.Name), "durable")
		}
		for _, out := range m.Outputs {
			warn(m.Role.Pos, out.Type, role, out.Name, "durable")
		}
	}
}

// storedSlots returns the variables that a machine's Visit shows, in its fields and in its stacks.
func storedSlots(m *model.Machine) []*model.Var {
	slots := slices.DeleteFunc(slices.Clone(m.Slots), func(slot *model.Var) bool { return m.Layout.FieldOf[slot] == nil })
	for _, stack := range m.Stacks {
		for _, frame := range stack.Frames {
			slots = append(slots, frame.Saved...)
		}
	}
	return slots
}

// usesProtobuf reports whether any value of the protocol can hold a protobuf message.
func (p *Package) usesProtobuf() (uses bool) {
	p.eachType(func(t *model.Type, _ diag.Pos) { uses = uses || t.Go != nil && govalue.HoldsProtobuf(t.Go) })
	return uses
}

type typeList []*model.Type

// add reports whether t is new to the list.
func (l *typeList) add(t *model.Type) bool {
	isNew := !slices.ContainsFunc(*l, t.Equal)
	if isNew {
		*l = append(*l, t)
	}
	return isNew
}
