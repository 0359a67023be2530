package explore

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

type valueKind uint8

const (
	intValue valueKind = iota + 1
	atomValue
	stringValue
	agentValue
	listValue
	openListValue // a list of which only the first items are known
	bagValue      // a list in an unknown order
	compoundValue
)

// A value is never changed. A nil *value is unknown.
type value struct {
	kind     valueKind
	inFamily bool // it is or holds the id of a member of a family
	depth    uint8
	number   int64
	text     string
	items    []*value
}

// maxDepth is how deep known lists and compounds nest.
const maxDepth = 5

func integer(n int64) *value { return &value{kind: intValue, number: n} }

// composite returns a list or a compound, or unknown if it nests too deep.
func composite(kind valueKind, text string, items []*value) *value {
	v := &value{kind: kind, text: text, items: items}
	for _, item := range items {
		if item != nil {
			v.inFamily, v.depth = v.inFamily || item.inFamily, max(v.depth, item.depth)
		}
	}
	if v.depth++; v.depth > maxDepth {
		return nil
	}
	return v
}

// member returns the first member of a family that v is or holds, or -1.
func (v *value) member() int {
	if v == nil || !v.inFamily {
		return -1
	}
	for _, item := range v.items {
		if item != nil && item.inFamily {
			return item.member()
		}
	}
	return int(v.number)
}

func (v *value) isList() bool {
	return v.kind == listValue || v.kind == openListValue || v.kind == bagValue
}

// A verdict is the result of a test on values that may be unknown.
type verdict uint8

const (
	no verdict = iota
	unsure
	yes
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

func (v verdict) not() verdict { return yes - v }

func equal(a, b *value) verdict {
	switch {
	case a == nil || b == nil:
		return unsure
	case a.kind == openListValue || b.kind == openListValue:
		if a.kind != openListValue {
			a, b = b, a
		}
		return min(unsure, verdictOf(b.kind == openListValue || b.isList() && len(b.items) >= len(a.items)))
	case a.isList() != b.isList() || len(a.items) != len(b.items):
		return no
	case (a.kind == bagValue || b.kind == bagValue) && len(a.items) > 1:
		return unsure
	case !a.isList() && (a.kind != b.kind || a.number != b.number || a.text != b.text):
		return no
	}
	all := yes
	for i := range a.items {
		all = min(all, equal(a.items[i], b.items[i]))
	}
	return all
}

func order(a *value, op string, b *value) verdict {
	if op == "!=" {
		return equal(a, b).not()
	}
	if a == nil || b == nil || a.kind != b.kind || a.kind > stringValue {
		return unsure
	}
	less, same := a.number < b.number || a.text < b.text, equal(a, b) == yes
	switch op {
	case "<":
		return verdictOf(less)
	case "=<":
		return verdictOf(less || same)
	case ">":
		return verdictOf(!less && !same)
	}
	return verdictOf(!less)
}

// as returns v as a value of type t, and whether it is one.
func (v *value) as(t *model.Type) (*value, bool) {
	if v == nil {
		return nil, true
	}
	isText := v.kind == atomValue || v.kind == stringValue
	switch t.Kind {
	case model.IntType:
		return v, v.kind == intValue
	case model.FloatType:
		return nil, v.kind == intValue
	case model.StringType:
		if v.kind == atomValue {
			return &value{kind: stringValue, text: v.text}, true
		}
		return v, isText || v.kind == agentValue
	case model.IDType:
		if isText { // the spec names no such agent, so it might be any
			return nil, true
		}
		return v, v.kind == agentValue
	case model.ListType:
		return v, v.isList()
	}
	return v, true
}

// format returns v in LCC syntax, with the given name in place of what is unknown.
func (v *value) format(names []string, unknown string) string {
	if v == nil {
		return unknown
	}
	items := make([]string, len(v.items))
	for i, item := range v.items {
		items[i] = item.format(names, "_")
	}
	switch v.kind {
	case intValue:
		return strconv.FormatInt(v.number, 10)
	case atomValue:
		return atomText(v.text)
	case stringValue:
		return strconv.Quote(v.text)
	case agentValue:
		return names[v.number]
	case compoundValue:
		return atomText(v.text) + "(" + strings.Join(items, ", ") + ")"
	case openListValue:
		return "[" + strings.Join(items, ", ") + " | _]"
	case bagValue:
		slices.Sort(items)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func atomText(name string) string { return (&parser.Term{Kind: parser.Atom, Text: name}).String() }
