package analysis

import (
	"fmt"
	"go/types"
	"math"
	"strconv"

	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
)

// declare gives the classes the types that directives name.
func (in *inferrer) declare() {
	declare := func(c *class, name source.Word) {
		if t := in.namedType(name); t != nil {
			in.unify(c, declaredClass(t, name), name.Pos)
		}
	}
	byName := map[string]source.Word{}
	for _, directive := range in.directives.Types {
		byName[directive.Variable.Text] = directive.Type
		in.namedType(directive.Type) // report a bad type also when no entry role reaches the variable
	}
	for _, v := range in.variables {
		declare(classOf(in.vars, v.Var), byName[v.name])
	}
	for _, entry := range in.entries {
		for _, v := range entry.Proc.params() {
			declare(classOf(in.vars, v), in.signatures[v].Type)
		}
	}
	for i := range in.directives.Messages {
		signature := &in.directives.Messages[i]
		m := in.messages[signatureFunctor(signature)]
		in.records[signatureFunctor(signature)] = m
		for j, param := range signature.In {
			declare(classOf(in.fields, m.Fields[j]), param.Type)
		}
	}
	for c, params := range in.askParams {
		for i, field := range append(c.In[:len(c.In):len(c.In)], c.Out...) {
			if params[i].Type.Text != "" {
				declare(classOf(in.fields, field), params[i].Type)
			}
		}
	}
}

// namedType returns the type that a directive names, or nil if it names none or a bad one.
func (in *inferrer) namedType(name source.Word) *model.Type {
	if name.Text == "" {
		return nil
	}
	t, err := in.resolve(name.Text)
	if err != nil {
		in.faults.Errorf(name.Pos, "%v", err)
		return nil
	}
	return classify(t, 0)
}

// sharedTypes returns the types that //lcc:shared names, each directly or by a variable.
func (in *inferrer) sharedTypes() []*model.Type {
	var shared []*model.Type
	for _, name := range in.directives.Shared {
		found := len(shared)
		for _, v := range in.variables {
			if v.name == name.Text && v.Type != nil {
				shared = append(shared, v.Type)
			}
		}
		if len(shared) > found {
			continue
		}
		if t := in.namedType(name); t != nil {
			shared = append(shared, t)
		}
	}
	return shared
}

// classify says what the language can do with a Go type.
func classify(t types.Type, depth int) *model.Type {
	for _, known := range []struct {
		goType types.Type
		*model.Type
	}{
		{gotypes.Term, model.Term}, {gotypes.ID, model.ID}, {gotypes.Time, model.Time}, {gotypes.Duration, model.Duration},
		{types.Typ[types.Int64], model.Int}, {types.Typ[types.Float64], model.Float},
		{types.Typ[types.String], model.String}, {types.Typ[types.Bool], model.Bool},
	} {
		if gotypes.Same(t, known.goType) {
			return known.Type
		}
	}
	classified := &model.Type{Kind: model.OpaqueType, Go: types.Unalias(t)}
	switch under := t.Underlying().(type) {
	case *types.Basic:
		for info, kind := range map[types.BasicInfo]model.TypeKind{
			types.IsInteger: model.IntType, types.IsFloat: model.FloatType,
			types.IsString: model.StringType, types.IsBoolean: model.BoolType,
		} {
			if under.Info()&info != 0 {
				classified.Kind = kind
			}
		}
	case *types.Slice:
		const deepest = 16 // a named slice may hold itself
		if !gotypes.Same(under.Elem(), types.Typ[types.Byte]) && depth < deepest {
			classified.Kind, classified.Elem = model.ListType, classify(under.Elem(), depth+1)
			if classified.Go == types.Type(under) {
				classified.Go = nil
			}
		}
	}
	return classified
}

var useNames = map[use]string{
	asInteger: "an integer", asFloat: "a float", asNumber: "a number", asCount: "a length",
	asOrdered: "something that has an order", asString: "a string", asAtom: "an atom", asBool: "true or false",
	asID: "an agent's id (lcc.ID)", asDuration: "a duration", asTime: "a time", asList: "a list",
	asCompound: "a compound term", asMessage: "a whole message (lcc.Term)",
}

// checkDemands reports each use that the value's type does not allow, and gives literals their final form.
func (in *inferrer) checkDemands() {
	for _, d := range in.demands {
		e, c := d.expr, in.expr(d.expr).find()
		t := in.typeOf(c)
		switch {
		case t.Kind == model.DurationType && d.use == asInteger:
			if e.Int != 0 {
				in.faults.Errorf(e.Pos, "%d is a duration here, and needs a unit", e.Int).
					WithHint(`write it as a string, such as "%[1]ds" or "%[1]dms"`, e.Int).
					WithReplacement(fmt.Sprint(e.Int), fmt.Sprintf(`"%ds"`, e.Int)).WithReplacement(fmt.Sprint(e.Int), fmt.Sprintf(`"%dms"`, e.Int))
			}
		case d.use&^allowed(t.Kind) != 0:
			in.faults.Errorf(e.Pos, "%s %s, but its type is %s", describe(e), useNames[d.use], t).
				WithNote(c.origin.Pos, "the type is declared here")
		case e.IsLiteral():
			in.fitLiteral(e, t)
		}
	}
}

func describe(e *model.Expr) string {
	switch e.Kind {
	case model.Use, model.Bind:
		return e.Var.Name + " is used as"
	case model.TextLit:
		return strconv.Quote(e.Text) + " is"
	}
	return "this is"
}

func (in *inferrer) fitLiteral(e *model.Expr, t *model.Type) {
	switch {
	case t.Kind == model.StringType || t.Kind == model.IDType:
		e.Kind = model.TextLit
	case t.Kind == model.DurationType && e.Kind == model.TextLit:
		in.readDuration(e)
	case t.Go != nil && !fits(e, t.Go.Underlying().(*types.Basic)):
		in.faults.Errorf(e.Pos, "this number does not fit its type, %s", t)
	}
}

// fits reports whether a literal is in the range of a Go type on every platform.
func fits(e *model.Expr, t *types.Basic) bool {
	if t.Info()&types.IsInteger == 0 {
		return t.Kind() != types.Float32 || math.Abs(e.Float) <= math.MaxFloat32
	}
	bits := 8 * types.SizesFor("gc", "386").Sizeof(t)
	if t.Info()&types.IsUnsigned != 0 {
		return e.Int >= 0 && e.Int>>bits == 0
	}
	return e.Int>>(bits-1) == 0 || e.Int>>(bits-1) == -1
}
