package analysis

import (
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
)

// A use is a set of things that the spec does with a value.
type use uint16

const (
	asInteger use = 1 << iota // an integer literal
	asFloat                   // a float literal
	asNumber                  // an operand of arithmetic
	asCount                   // a length
	asOrdered                 // an operand of < and its like
	asString                  // a string literal
	asAtom                    // an atom other than true and false
	asBool                    // true or false
	asID
	asDuration
	asTime
	asList
	asCompound
	asMessage // a whole message
)

// kinds lists, in order of preference, the uses that suggest each kind and those that it allows.
var kinds = []struct {
	kind           model.TypeKind
	suggest, allow use
}{
	{model.IDType, asID, asID | asString | asAtom | asBool | asOrdered},
	{model.DurationType, asDuration, asDuration | asString | asNumber | asOrdered},
	{model.TimeType, asTime, asTime | asOrdered},
	{model.StringType, asString, asString | asOrdered},
	{model.IntType, asInteger | asNumber | asCount | asOrdered, asInteger | asNumber | asCount | asOrdered},
	{model.FloatType, asFloat, asFloat | asInteger | asNumber | asCount | asOrdered},
	{model.BoolType, asBool, asBool},
	{model.ListType, asList, asList},
	{model.RecordType, asCompound, asCompound},
}

// allowed returns the uses that a value of the given kind can be put to.
func allowed(kind model.TypeKind) use {
	switch kind {
	case model.TermType:
		return ^use(0)
	case model.StringType:
		// An atom does not suggest a string, but may spell one that is declared.
		return asString | asAtom | asBool | asOrdered
	}
	for _, k := range kinds {
		if k.kind == kind {
			return k.allow
		}
	}
	return 0
}

// inferKind returns the one kind that serves all uses, or else that of terms.
func inferKind(uses use) model.TypeKind {
	if uses&asDuration != 0 {
		uses &^= asInteger // reported as a duration without its unit
	}
	for _, k := range kinds {
		if uses&k.suggest != 0 && uses&^k.allow == 0 {
			return k.kind
		}
	}
	return model.TermType
}

// A class is a set of values that must have one type.
type class struct {
	parent   *class
	uses     use
	declared *model.Type
	origin   source.Word // where the declared type is named
	elem     *class
	shapes   []shape

	resolved  *model.Type
	resolving bool
	cyclic    bool
}

// A shape is a compound that the values of a class may be.
type shape struct {
	functor
	args []*class
}

func (c *class) find() *class {
	for c.parent != nil {
		if c.parent.parent != nil {
			c.parent = c.parent.parent
		}
		c = c.parent
	}
	return c
}

func (c *class) kind() model.TypeKind {
	if c = c.find(); c.declared != nil {
		return c.declared.Kind
	}
	return inferKind(c.uses)
}

func (c *class) element() *class {
	if c = c.find(); c.elem == nil {
		c.elem = &class{}
	}
	return c.elem
}

func declaredClass(t *model.Type, origin source.Word) *class {
	c := &class{declared: t, origin: origin}
	if t.Kind == model.ListType {
		c.elem = declaredClass(t.Elem, origin)
	}
	return c
}

// unify makes a and b one class, because of what stands at pos.
func (in *inferrer) unify(a, b *class, pos diag.Pos) {
	if a, b = a.find(), b.find(); a == b {
		return
	}
	if a.declared != nil && b.declared != nil && !a.declared.Equal(b.declared) {
		in.faults.Errorf(pos, "this value would have to be both %s and %s", a.declared, b.declared).
			WithNote(a.origin.Pos, "%s is declared here", a.declared).
			WithNote(b.origin.Pos, "%s is declared here", b.declared)
		return
	}
	if len(a.shapes) < len(b.shapes) {
		a, b = b, a
	}
	b.parent = a
	a.uses |= b.uses
	if a.declared == nil {
		a.declared, a.origin = b.declared, b.origin
	}
	if a.elem == nil {
		a.elem = b.elem
	} else if b.elem != nil {
		in.unify(a.elem, b.elem, pos)
	}
	for _, s := range b.shapes {
		in.addShape(a, s, pos)
	}
}

func (in *inferrer) addShape(c *class, s shape, pos diag.Pos) {
	c = c.find()
	for _, known := range c.shapes {
		if known.functor == s.functor {
			for i, arg := range s.args {
				in.unify(known.args[i], arg, pos)
			}
			return
		}
	}
	c.shapes = append(c.shapes, s)
}

// agree reports whether the classes can become one without any of them becoming a term.
func (in *inferrer) agree(classes []*class, depth int) bool {
	var uses use
	var declared *model.Type
	var elems []*class
	var record *model.Message
	for _, c := range classes {
		c = c.find()
		if c.declared != nil && declared != nil && !c.declared.Equal(declared) {
			return false
		}
		if c.declared != nil {
			declared = c.declared
		}
		if len(c.shapes) > 0 {
			r := in.record(c)
			if r == nil || record != nil && r != record {
				return false
			}
			record = r
		}
		if uses |= c.uses; c.elem != nil {
			elems = append(elems, c.elem)
		}
	}
	switch {
	case declared != nil:
		if uses&^allowed(declared.Kind) != 0 || declared.Kind == model.TermType {
			return false
		}
	case uses != 0 && uses&^allowed(inferKind(uses)) != 0, uses != 0 && inferKind(uses) == model.TermType:
		return false
	}
	const deepest = 8
	return len(elems) < 2 || depth < deepest && in.agree(elems, depth+1)
}

// record returns the declared message that is the only shape of c, or nil.
func (in *inferrer) record(c *class) *model.Message {
	if len(c.shapes) != 1 {
		return nil
	}
	return in.records[c.shapes[0].functor]
}

// typeOf returns the type of a class. A value that would have to hold itself is a term.
func (in *inferrer) typeOf(c *class) *model.Type {
	c = c.find()
	switch {
	case c.declared != nil:
		return c.declared
	case c.resolved != nil:
		return c.resolved
	case c.resolving:
		c.cyclic = true
		return model.Term
	}
	c.resolving = true
	t := defaultTypes[c.kind()]
	switch record := in.record(c); {
	case c.kind() == model.ListType:
		t = model.ListOf(in.typeOf(c.element()))
	case c.kind() == model.RecordType && record != nil:
		for _, field := range record.Fields {
			in.typeOf(in.fields[field])
		}
		t = &model.Type{Kind: model.RecordType, Record: record}
	}
	if t == nil || c.cyclic {
		t = model.Term
	}
	c.resolved = t
	return t
}

var defaultTypes = map[model.TypeKind]*model.Type{
	model.IntType: model.Int, model.FloatType: model.Float, model.StringType: model.String, model.BoolType: model.Bool,
	model.IDType: model.ID, model.DurationType: model.Duration, model.TimeType: model.Time,
}
