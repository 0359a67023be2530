package codegen

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/model"
)

// protocolFile holds the package comment, the cast, and what describes the protocol to the runtime.
func (p *Package) protocolFile() *jen.File {
	f := p.newFile()
	if p.usesProtobuf() {
		f.Anon(gotypes.ProtobufPath)
	}
	for _, line := range p.packageComment().lines() {
		f.PackageComment(line)
	}
	declare(f, prose("This fails to compile if package lcc does not match the lccgen that wrote this file.").above().
		Const().Id("_").Op("=").Add(lcc("GeneratedCodeVersion2")))
	p.declareCast(f)
	p.declareConstants(f)

	n := p.names
	fields := []jen.Code{
		keyed("Name", jen.Lit(p.Name)),
		keyed("Fingerprint", jen.Lit(p.Fingerprint)),
		keyed("Roles", jen.Index().Add(runtime("RoleSpec")).Add(rows(mapSlice(p.Roles, p.roleSpec)))),
		keyed("Messages", jen.Index().String().Add(rows(mapSlice(p.Messages, func(m *model.Message) jen.Code {
			return keyed(n.messages[m].kind, jen.Lit(m.String()))
		})))),
	}
	if p.Token != "" {
		fields = slices.Insert(fields, 1, keyed("Token", jen.Lit(p.Token)))
	}
	if p.Follows != nil {
		fields = slices.Insert(fields, len(fields)-2, keyed("Follows", jen.Id(p.predecessors)))
	}
	fields = append(fields, p.kindsField("Late", func(m *model.Message) bool { return m.Act != "" && m.Late })...)
	declare(f, jen.Var().Id(n.protocol).Op("=").Op("&").Add(runtime("Protocol")).Add(rows(fields)))
	if p.Follows != nil {
		p.declarePredecessors(f)
	}
	for _, t := range p.mailTypes {
		p.declareMail(f, t)
	}
	if p.packed.name != "" {
		declare(f, p.packFunc())
	}
	for _, helper := range p.values.Funcs() {
		declare(f, helper)
	}
	return f
}

func (p *Package) packageComment() comment {
	c := prose("Package %s runs the %s protocol.", p.target.Name, p.Name).author(p.Doc).
		prose("To play a role, implement its handler. Embed the role's hooks in it, and write only the hooks that you need.")
	c = c.gap()
	for _, m := range p.Machines {
		r := p.names.roles[m.Role]
		usual := r.serve
		if m.Initiates() {
			usual = r.run
		}
		c = append(c, fmt.Sprintf("  - %s: [%s] and [%s], for [%s]", m.Role.Name, r.handler, r.hooks, usual))
	}
	return c.prose("Serve the agents that answer on an [lcc.Node], and then run the one that begins, with a [%s] that names them.", p.names.cast)
}

func (p *Package) declareCast(f *jen.File) {
	n := p.names
	var fields, parts []jen.Code
	for _, role := range p.Cast() {
		name := n.roles[role].castField
		field, part := jen.Id(name).Add(lcc("ID")), "One"
		if role.Family {
			field, part = jen.Id(name).Index().Add(lcc("ID")), "Many"
		}
		if note := castNote(role); note != "" {
			field.Comment(comment{note}.lines()[0])
		}
		fields = append(fields, field)
		parts = append(parts, keyed(n.roles[role].constant, jen.Values(keyed(part, jen.Id("cast").Dot(name)))))
	}
	declare(f, prose("%s says who plays each role in one conversation. The agent that begins may leave itself out.", n.cast).above().
		Type().Id(n.cast).Struct(fields...))
	declare(f, jen.Func().Params(jen.Id("cast").Id(n.cast)).Id("parts").Params().Index().Add(runtime("Part")).Block(
		jen.Return(jen.Index().Add(runtime("Part")).Add(rows(parts))),
	))
}

func castNote(role *model.Role) string {
	var notes []string
	switch {
	case role.Family && role.Max > 0:
		notes = append(notes, fmt.Sprintf("%d to %d agents", role.Min, role.Max))
	case role.Family && role.Min > 0:
		notes = append(notes, fmt.Sprintf("at least %d", role.Min))
	case role.Min == 0:
		notes = append(notes, "optional")
	}
	if len(role.Named) > 0 {
		notes = append(notes, "named in the spec as "+list(mapSlice(role.Named, strconv.Quote), "and"))
	}
	if role.Machine == nil {
		notes = append(notes, "played outside this package")
	}
	return list(notes, "and")
}

func (p *Package) declareConstants(f *jen.File) {
	declare(f, enumeration(runtime("Role"), mapSlice(p.Roles, func(r *model.Role) *jen.Statement { return p.role(r) })))
	if len(p.Messages) > 0 {
		declare(f, enumeration(runtime("Kind"), mapSlice(p.Messages, p.kind)))
	}
}

// enumeration declares constants that count up from zero.
func enumeration(typ jen.Code, names []*jen.Statement) *jen.Statement {
	names[0].Add(typ).Op("=").Iota()
	return jen.Const().DefsFunc(func(g *jen.Group) {
		for _, name := range names {
			g.Add(name)
		}
	})
}

func (p *Package) role(r *model.Role) *jen.Statement {
	if r == nil {
		return runtime("AnyRole")
	}
	return jen.Id(p.names.roles[r].constant)
}

func (p *Package) kind(m *model.Message) *jen.Statement { return jen.Id(p.names.messages[m].kind) }

func (p *Package) roleSpec(r *model.Role) jen.Code {
	fields := []jen.Code{keyed("Name", jen.Lit(r.Name))}
	roles := func(key string, roles []*model.Role) {
		if len(roles) > 0 {
			constants := mapSlice(roles, func(r *model.Role) jen.Code { return p.role(r) })
			fields = append(fields, keyed(key, jen.Index().Add(runtime("Role")).Values(constants...)))
		}
	}
	roles("Always", r.Always)
	roles("Within", r.Within)
	if r.Min > 0 {
		fields = append(fields, keyed("Min", jen.Lit(r.Min)))
	}
	if r.Max > 0 {
		fields = append(fields, keyed("Max", jen.Lit(r.Max)))
	}
	if len(r.Named) > 0 {
		fields = append(fields, keyed("Named", jen.Index().Add(lcc("ID")).Values(mapSlice(r.Named, func(id string) jen.Code { return jen.Lit(id) })...)))
	}
	if r.Machine != nil && r.Machine.Eager() {
		fields = append(fields, keyed("Eager", jen.True()))
	}
	if r.Machine != nil && r.Machine.Lanes > 1 {
		fields = append(fields, keyed("Par", jen.True()))
	}
	if r.Machine != nil && r.Machine.HasDeadline() {
		fields = append(fields, keyed("Deadlines", jen.True()))
	}
	if r.Outside {
		fields = append(fields, keyed("Outside", jen.True()))
	}
	if r.Machine != nil && slices.ContainsFunc(p.Machines, func(m *model.Machine) bool { return m.Watches(r) }) {
		fields = append(fields, keyed("Watched", jen.True()))
	}
	if t := p.mailOf[r]; t != nil && !r.IsAlias() {
		fields = append(fields, keyed("Mail", p.describeMail(t)))
	}
	if r.Machine != nil {
		roles("Hears", slices.DeleteFunc(p.Cast(), func(other *model.Role) bool { return !r.Machine.Hears(other) }))
		fields = append(fields, p.messageFields(r.Machine)...)
		fields = append(fields, keyed("States", jen.Index().Add(runtime("StateSpec")).Add(rows(stateSpecs(r.Machine)))))
	}
	return keyed(p.names.roles[r].constant, rows(fields))
}

// messageFields lists what a role sends and what opens it. Only a FIPA platform needs the
// last two lists, so they leave out the messages that have no performative.
func (p *Package) messageFields(m *model.Machine) []jen.Code {
	opens, later, last := among(m.Openings()), among(m.TakenLater()), among(m.SentLast())
	return slices.Concat(
		p.kindsField("Sends", among(m.Sent())),
		p.kindsField("Opens", opens),
		p.kindsField("Repeats", func(message *model.Message) bool { return message.Act != "" && opens(message) && later(message) }),
		p.kindsField("Last", func(message *model.Message) bool { return message.Act != "" && last(message) }),
	)
}

// among returns a test for the members of a set in which nil stands for any message.
func among(set map[*model.Message]bool) func(*model.Message) bool {
	return func(m *model.Message) bool { return set[m] || set[nil] }
}

// kindsField lists the messages that pass a test. It returns no field if none does.
func (p *Package) kindsField(key string, test func(*model.Message) bool) []jen.Code {
	var kinds []jen.Code
	for _, message := range p.Messages {
		if test(message) {
			kinds = append(kinds, p.kind(message))
		}
	}
	if kinds == nil {
		return nil
	}
	return []jen.Code{keyed(key, jen.Index().Add(runtime("Kind")).Values(kinds...))}
}
