package codegen

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// What follows is for editors, which show the Go that a part of a spec becomes. It has no bodies and no comments.

// A Method is one that a goal or a step becomes.
type Method struct {
	Pos diag.Pos
	Go  string
	// IsHook is set if the step is a receive.
	IsHook bool
}

// MessageType returns the declaration of a message's struct.
func (p *Package) MessageType(m *model.Message) string {
	names := p.names.messages[m]
	var fields []jen.Code
	for i, field := range m.Fields {
		fields = append(fields, jen.Id(names.fields[i]).Add(p.typ(field.Type)))
	}
	return goText(jen.Type().Id(names.typ).Struct(fields...))
}

// TypeName returns a type as the generated code spells it.
func (p *Package) TypeName(t *model.Type) string {
	const declaration = "var _ "
	return goText(jen.Var().Id("_").Add(p.typ(t)))[len(declaration):]
}

// Handler returns the interface of a machine's handler, without its hooks.
func (p *Package) Handler(m *model.Machine) string {
	r := newRoleWriter(p, m)
	methods := mapSlice(r.requiredMethods(), func(h handlerMethod) jen.Code { return h.signature() })
	return goText(jen.Type().Id(r.handler).Interface(append(methods, jen.Comment("... and the hooks, which "+r.hooks+" supplies"))...))
}

// Methods returns the handler's method for each goal and each receive of a machine, and the decision and the move for each free choice.
func (p *Package) Methods(m *model.Machine) (all []Method) {
	r := newRoleWriter(p, m)
	declarations := map[string]string{}
	for _, method := range slices.Concat(r.requiredMethods(), r.hookList()) {
		declarations[method.name] = goText(jen.Func().Params(jen.Id(r.handler)).Add(method.signature()))
	}
	for _, method := range m.Methods {
		for _, use := range method.Uses {
			all = append(all, Method{Pos: use.Pos, Go: declarations[r.constraints[method.Constraint]]})
		}
	}
	for _, s := range m.States {
		for _, b := range s.Tries {
			if b.Receive != nil && b.Receive.Message != nil {
				all = append(all, Method{b.Pos, declarations[r.hookMethods[b.Receive.Message]], true})
			}
		}
		for i, move := range s.Moves {
			d := r.decisions[s]
			maker := jen.Func().Params(jen.Id(d.typ)).Id(d.moves[i]).Params(r.typedMoveParams(move)...).Id(d.move)
			all = append(all, Method{Pos: move.Pos, Go: declarations[d.method]}, Method{Pos: move.Pos, Go: goText(maker)})
		}
	}
	return all
}

func goText(code *jen.Statement) string { return fmt.Sprintf("%#v", code) }
