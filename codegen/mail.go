package codegen

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/model"
)

// A mailType is the Go type of what lies in the mailboxes of some roles. It has a field for each
// message that can reach them. Mostly each role has its own. But a send needs to know the type,
// so roles share one if an address can name either, as a(_, X) does.
type mailType struct {
	name     string
	roles    []*model.Role
	messages []*model.Message
}

// planMail finds the mail type of each role that receives or is sent something, and of each role in an address.
func (p *Package) planMail() {
	p.mailOf = map[*model.Role]*mailType{}
	var wholeMessages []*model.Role // those that are sent a variable, which one function packs
	for _, op := range p.Sends() {
		peer := op.Route.Peer
		if p.mailOf[peer] == nil {
			p.shareMail(append(slices.DeleteFunc(p.Cast(), func(r *model.Role) bool { return !peer.PlayedBy(r) }), peer))
		}
		if op.Route.Message == nil {
			wholeMessages = append(wholeMessages, peer)
		}
	}
	p.packed = p.shareMail(wholeMessages)

	holds := map[*mailType]map[*model.Message]bool{}
	hold := func(role *model.Role, messages ...*model.Message) {
		if p.mailOf[role] == nil {
			p.shareMail([]*model.Role{role})
		}
		if holds[p.mailOf[role]] == nil {
			holds[p.mailOf[role]] = map[*model.Message]bool{}
		}
		for _, m := range messages {
			holds[p.mailOf[role]][m] = true
		}
	}
	for _, op := range p.Sends() {
		hold(op.Route.Peer, op.Route.Message)
	}
	for _, m := range p.Machines {
		if receives(m) {
			hold(m.Role, m.Receives...)
		}
	}
	for _, role := range p.Cast() {
		t := p.mailOf[role]
		if t == nil {
			continue
		}
		t.roles = append(t.roles, role)
		if len(t.roles) == 1 {
			t.messages = slices.DeleteFunc(slices.Clone(p.Messages), func(m *model.Message) bool { return t != p.packed && !holds[t][m] })
			p.mailTypes = append(p.mailTypes, t)
		}
	}
	for _, t := range p.mailTypes {
		owner := "shared"
		if len(t.roles) == 1 {
			owner = unexported(p.names.roles[t.roles[0]].base)
		}
		t.name = p.names.private(owner + "Mail")
	}
}

// shareMail gives one mail type to some roles, and to all that share theirs already.
func (p *Package) shareMail(roles []*model.Role) *mailType {
	shared := new(mailType)
	for _, role := range roles {
		if old := p.mailOf[role]; old != nil && old != shared {
			for other, t := range p.mailOf {
				if t == old {
					p.mailOf[other] = shared
				}
			}
		}
		p.mailOf[role] = shared
	}
	return shared
}

func receives(m *model.Machine) bool {
	for _, b := range m.Branches() {
		if b.Receive != nil {
			return true
		}
	}
	return false
}

// body returns message m as it lies in the mail at of.
func (p *Package) body(m *model.Message, of *jen.Statement) *jen.Statement {
	if len(m.Fields) == 0 {
		return jen.Id(p.names.messages[m].typ).Values()
	}
	return of.Dot(p.names.messages[m].member)
}

// mailHolding returns a value of type t that holds message, which is of m's type.
func (p *Package) mailHolding(t *mailType, m *model.Message, message jen.Code) *jen.Statement {
	if len(m.Fields) == 0 {
		return jen.Id(t.name).Values()
	}
	return jen.Id(t.name).Values(keyed(p.names.messages[m].member, message))
}

// describeMail returns the value of a role's field Mail.
func (p *Package) describeMail(t *mailType) jen.Code {
	kinds := mapSlice(t.messages, func(m *model.Message) jen.Code { return p.kind(m) })
	fields := []jen.Code{keyed("Kinds", jen.Index().Add(runtime("Kind")).Values(kinds...))}
	if p.hasVariableSize(t) {
		fields = append(fields, keyed("Size", jen.Parens(jen.Op("*").Id(t.name)).Dot("Size")))
	}
	return jen.Op("&").Add(runtime("Mail")).Types(jen.Id(t.name)).Add(rows(fields))
}

// arguments returns the arguments of m, as they lie in the receiver of a mail type's method.
func (p *Package) arguments(m *model.Message) []*jen.Statement {
	return mapSlice(p.names.messages[m].fields, func(field string) *jen.Statement { return p.body(m, jen.Id("m")).Dot(field) })
}

// sizes returns the size of each argument of m that has no fixed one.
func (p *Package) sizes(m *model.Message) (sizes []jen.Code) {
	for i, argument := range p.arguments(m) {
		if size := p.values.Size(argument, p.goType(m.Fields[i].Type)); size != nil {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

func (p *Package) hasVariableSize(t *mailType) bool {
	return slices.ContainsFunc(t.messages, func(m *model.Message) bool { return p.sizes(m) != nil })
}

func (p *Package) declareMail(f *jen.File, t *mailType) {
	owners := list(mapSlice(t.roles, (*model.Role).String), "or")
	declare(f, prose("%s holds one message for the role %s. Its kind travels beside it.", t.name, owners).above().
		Type().Id(t.name).StructFunc(func(g *jen.Group) {
		for _, m := range t.messages {
			if len(m.Fields) > 0 {
				g.Id(p.names.messages[m].member).Id(p.names.messages[m].typ)
			}
		}
	}))
	// method declares one whose work depends on the kind. It has no case for a message of which each returns nothing.
	method := func(name, job string, params []jen.Code, result, otherwise jen.Code, each func(*model.Message) []jen.Code) {
		var cases, body []jen.Code
		for _, m := range t.messages {
			if code := each(m); len(code) > 0 {
				cases = append(cases, jen.Case(p.kind(m)).Block(code...))
			}
		}
		if cases != nil {
			body = append(body, jen.Switch(jen.Id("kind")).Block(cases...))
		}
		if otherwise != nil {
			body = append(body, jen.Return(otherwise))
		}
		params = append([]jen.Code{jen.Id("kind").Add(runtime("Kind"))}, params...)
		declare(f, prose("%s %s.", name, job).above().Func().Params(jen.Id("m").Op("*").Id(t.name)).Id(name).Params(params...).Add(result).Block(body...))
	}
	method("Message", "returns the message that m holds", nil, lcc("Message"), jen.Nil(), func(m *model.Message) []jen.Code {
		return []jen.Code{jen.Return(p.body(m, jen.Id("m")))}
	})
	method("Visit", "shows visit the arguments of the message", []jen.Code{jen.Id("visit").Add(runtime("Visitor"))}, nil, nil, func(m *model.Message) (visits []jen.Code) {
		fields := p.arguments(m)
		for i, key := range fieldKeys(m) {
			visits = append(visits, visitCall(key, fields[i]))
		}
		return visits
	})
	if p.hasVariableSize(t) {
		method("Size", "returns the bytes in the arguments that have no fixed size", nil, jen.Int(), jen.Lit(0), func(m *model.Message) []jen.Code {
			if sizes := p.sizes(m); sizes != nil {
				return []jen.Code{jen.Return(joined("+", sizes))}
			}
			return nil
		})
	}
}

func (p *Package) hasUnlisted() bool {
	return slices.ContainsFunc(p.Messages, (*model.Message).IsUnlisted)
}

func (p *Package) packFunc() jen.Code {
	n, unlisted := p.names, p.Messages[0]
	return prose("%s returns the message that a term spells.", n.pack).above().
		Func().Id(n.pack).Params(jen.Id("t").Add(lcc("Term"))).Params(runtime("Kind"), jen.Id(p.packed.name)).BlockFunc(func(g *jen.Group) {
		for _, m := range p.Messages[1:] {
			msg := jen.Id("msg")
			if len(m.Fields) == 0 {
				msg = jen.Id("_")
			}
			g.If(jen.List(msg, jen.Id("ok")).Op(":=").Add(lcc("As")).Types(jen.Id(n.messages[m].typ)).Call(jen.Id("t")), jen.Id("ok")).Block(
				jen.Return(p.kind(m), p.mailHolding(p.packed, m, jen.Id("msg"))),
			)
		}
		g.Return(p.kind(unlisted), p.mailHolding(p.packed, unlisted, jen.Id(n.messages[unlisted].constructor).Call(jen.Id("t"))))
	})
}
