package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

func (r *run) bind(v *model.Var, to *value) {
	if v != nil {
		r.locals = append(r.locals, binding{v, to})
	}
}

// refine records that a variable with an unknown value has turned out to have this one.
func (r *run) refine(e *model.Expr, to *value) {
	if e.Kind == model.Use && r.eval(e) == nil {
		r.bind(e.Var, to)
	}
}

func (r *run) text(kind valueKind, text string) *value {
	if id := r.named[text]; id != nil {
		return id
	}
	return &value{kind: kind, text: text}
}

func (r *run) evalAll(exprs []*model.Expr) []*value {
	values := make([]*value, len(exprs))
	for i, e := range exprs {
		values[i] = r.eval(e)
	}
	return values
}

func (r *run) eval(e *model.Expr) *value {
	switch e.Kind {
	case model.Use:
		for _, b := range slices.Backward(r.locals) {
			if b.Var == e.Var {
				return b.value
			}
		}
		if i, kept := r.machine.index[e.Var]; kept {
			return r.me.slots[i]
		}
	case model.Self:
		return r.Agents[r.self].id
	case model.IntLit:
		v, _ := integer(e.Int).as(e.Type)
		return v
	case model.AtomLit:
		return r.text(atomValue, e.Text)
	case model.TextLit:
		if v, _ := r.text(stringValue, e.Text).as(e.Type); e.Type.Kind != model.DurationType {
			return v
		}
	case model.List:
		list := composite(listValue, "", r.evalAll(e.Args))
		if e.Tail == nil {
			return r.concat(list, &value{kind: listValue})
		}
		return r.concat(list, r.eval(e.Tail))
	case model.Compound:
		return composite(compoundValue, e.Text, r.evalAll(e.Args))
	}
	return nil
}

// concat returns the list a followed by the list b.
func (r *run) concat(a, b *value) *value {
	if a == nil || !a.isList() || a.kind == openListValue {
		return nil
	}
	if b == nil || !b.isList() {
		b = &value{kind: openListValue}
	}
	items := slices.Concat(a.items, b.items)
	unordered := a.kind == bagValue || b.kind == bagValue || r.unordered && (a.inFamily || b.inFamily)
	switch {
	case b.kind == openListValue && len(a.items) > 0 && a.kind == listValue:
		// Only the front is kept, or a list of unknown length would still have many shapes.
		return composite(openListValue, "", a.items)
	case b.kind == openListValue || len(items) > r.Counter:
		return nil
	case unordered:
		return list(bagValue, items)
	}
	return list(listValue, items)
}

func list(kind valueKind, items []*value) *value {
	switch {
	case len(items) == 0 && kind == openListValue:
		return nil
	case len(items) == 0:
		kind = listValue
	}
	return composite(kind, "", items)
}

// match matches v against a pattern and binds its variables, to unknown where need be.
func (r *run) match(v *value, pattern *model.Expr) verdict {
	switch pattern.Kind {
	case model.Ignore:
		return yes
	case model.Bind:
		v, fits := v.as(pattern.Type)
		r.bind(pattern.Var, v)
		return verdictOf(fits)
	case model.List:
		return r.matchList(v, pattern)
	case model.Compound:
		switch {
		case v == nil && pattern.Type.Kind == model.RecordType:
			return r.matchAll(nil, pattern.Args)
		case v == nil:
			return min(unsure, r.matchAll(nil, pattern.Args))
		case v.kind != compoundValue || v.text != pattern.Text || len(v.items) != len(pattern.Args):
			return no
		}
		return r.matchAll(v.items, pattern.Args)
	}
	v, fits := v.as(pattern.Type)
	return min(verdictOf(fits), equal(v, r.eval(pattern)))
}

// matchAll takes the values that are missing to be unknown.
func (r *run) matchAll(values []*value, patterns []*model.Expr) verdict {
	result := yes
	for i, pattern := range patterns {
		var v *value
		if i < len(values) {
			v = values[i]
		}
		if result = min(result, r.match(v, pattern)); result == no {
			break
		}
	}
	return result
}

func (r *run) matchList(v *value, pattern *model.Expr) verdict {
	if v == nil {
		v = &value{kind: openListValue}
	}
	n, items := len(pattern.Args), v.items
	shape := verdictOf(len(items) == n || len(items) > n && pattern.Tail != nil)
	if v.kind == openListValue && (len(items) < n || len(items) == n && pattern.Tail == nil) {
		shape = unsure
	}
	if !v.isList() || shape == no {
		return no
	}
	if v.kind == bagValue { // any of its items may come first
		items = slices.Clone(items)
		for i := range n {
			j := i + r.chooseAmong(len(items)-i, func(way int) int { return items[i+way].member() })
			items[i], items[j] = items[j], items[i]
		}
	}
	result := min(shape, r.matchAll(items, pattern.Args))
	if pattern.Tail == nil || result == no {
		return result
	}
	return min(result, r.match(list(v.kind, items[min(n, len(items)):]), pattern.Tail))
}
