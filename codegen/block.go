package codegen

import (
	"slices"

	"github.com/dave/jennifer/jen"
)

// A cond is a condition in both of its senses.
type cond struct {
	holds, fails jen.Code
	// subjects are what it tests. Two tests of one subject are never joined, since go vet objects to some such pairs.
	subjects []place
	or       bool // holds is a chain of ||
	and      bool // holds is a chain of &&
}

func truth(code jen.Code, subjects ...place) cond {
	return cond{holds: code, fails: jen.Op("!").Add(code), subjects: subjects}
}

func (c cond) negated() cond {
	return cond{holds: c.fails, fails: c.holds, subjects: c.subjects, or: c.and, and: c.or}
}

// subjectsOf returns what a comparison of a and b tests. Those of two constants all have one subject.
func subjectsOf(a, b value) []place {
	subjects := slices.DeleteFunc([]place{a.place, b.place}, place{}.equal)
	if len(subjects) == 0 && a.cheap && b.cheap {
		return []place{{}}
	}
	return subjects
}

func shareSubject(conds []cond, c cond) bool {
	return slices.ContainsFunc(conds, func(other cond) bool {
		return slices.ContainsFunc(other.subjects, func(subject place) bool { return slices.ContainsFunc(c.subjects, subject.equal) })
	})
}

func allOf(conds []cond) cond {
	if len(conds) == 1 {
		return conds[0]
	}
	all := cond{and: true}
	var holds, fails []jen.Code
	for _, c := range conds {
		if c.or {
			c.holds, c.fails = jen.Parens(c.holds), jen.Parens(c.fails)
		}
		holds, fails = append(holds, c.holds), append(fails, c.fails)
		all.subjects = append(all.subjects, c.subjects...)
	}
	all.holds, all.fails = joined("&&", holds), joined("||", fails)
	return all
}

func anyOf(conds []cond) cond { return allOf(mapSlice(conds, cond.negated)).negated() }

// A block is a list of statements that is still being written.
type block struct {
	parent *block
	items  []*item
	names  map[string]bool
	// opener is the if statement whose body this is, as long as more conditions may join it.
	opener   *item
	returned bool
}

// An item is a statement. One with a body is an if statement, or whatever wrap makes of the body.
type item struct {
	code  jen.Code
	conds []cond
	body  *block
	wrap  func([]jen.Code) jen.Code
}

func (b *block) child() *block { return &block{parent: b, names: map[string]bool{}} }

func (b *block) add(code jen.Code) *item {
	b.items = append(b.items, &item{code: code})
	return b.items[len(b.items)-1]
}

// nest adds a statement with a body, and returns the body.
func (b *block) nest(wrap func([]jen.Code) jen.Code) *block {
	body := b.child()
	b.items = append(b.items, &item{body: body, wrap: wrap})
	return body
}

// when returns the block that runs if c holds.
func (b *block) when(c cond) *block {
	if b.opener != nil && b.isEmpty() && !shareSubject(b.opener.conds, c) {
		b.opener.conds = append(b.opener.conds, c)
		return b
	}
	body := b.child()
	body.opener = &item{conds: []cond{c}, body: body}
	b.items = append(b.items, body.opener)
	return body
}

func (b *block) isEmpty() bool {
	return !slices.ContainsFunc(b.items, func(it *item) bool { return it.code != nil || it.body != nil })
}

func (b *block) has(name string) bool {
	return b != nil && (b.names[name] || b.parent.has(name))
}

func (b *block) render() []jen.Code {
	var code []jen.Code
	for _, it := range b.items {
		switch {
		case it.wrap != nil:
			code = append(code, it.wrap(it.body.render()))
		case it.body != nil:
			code = append(code, jen.If(allOf(it.conds).holds).Block(it.body.render()...))
		case it.code != nil:
			code = append(code, it.code)
		}
	}
	return code
}
