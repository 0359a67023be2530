package upgrade

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/model"
)

// A typeChange says how a type differs from what it was.
type typeChange struct {
	// lost says why a stored value would not be read as it was written.
	lost string
	// added names a field that stored values lack, and that old code cannot read.
	added string
}

func (c typeChange) and(other typeChange) typeChange {
	return typeChange{cmp.Or(c.lost, other.lost), cmp.Or(c.added, other.added)}
}

func compareTypes(old, next *model.Type) typeChange {
	return typeComparer{map[string]bool{}}.compare(old, next)
}

// A typeComparer looks into types of one name too, since the two versions may come from different states of the Go code.
type typeComparer struct{ seen map[string]bool }

func (c typeComparer) isNew(name string) bool {
	defer func() { c.seen[name] = true }()
	return !c.seen[name]
}

func (c typeComparer) compare(old, next *model.Type) (change typeChange) {
	switch {
	case !old.Equal(next):
		change.lost = fmt.Sprintf("has changed its type from %s to %s", old, next)
	case old.Go != nil && next.Go != nil:
		return c.compareGo(old.Go, next.Go, types.TypeString(old.Go, (*types.Package).Name))
	case old.Elem != nil && next.Elem != nil:
		return c.compare(old.Elem, next.Elem)
	case old.Record != nil && next.Record != nil && c.isNew(old.String()):
		for i, field := range old.Record.Fields {
			if now := next.Record.Fields[i]; now.Name != field.Name {
				change.lost = fmt.Sprintf("holds a %s, whose field %s is now %s", old, field.Name, now.Name)
			}
			change = change.and(c.compare(field.Type, next.Record.Fields[i].Type))
		}
	}
	return change
}

// compareGo compares what two Go types store. The path names the place, for messages.
func (c typeComparer) compareGo(old, next types.Type, path string) typeChange {
	old, next = types.Unalias(old), types.Unalias(next)
	if named, ok := old.(*types.Named); ok && named.String() == next.String() {
		// What a type writes for itself cannot be told from its fields.
		if !c.isNew(named.String()) || marshals(old) && marshals(next) {
			return typeChange{}
		}
		if marshals(old) != marshals(next) {
			return typeChange{lost: "is stored in another way, since " + path + " has gained or lost a method that marshals it"}
		}
		old, next = old.Underlying(), next.Underlying()
	}
	oldStruct, isStruct := old.(*types.Struct)
	if nextStruct, ok := next.(*types.Struct); ok && isStruct {
		return c.compareFields(oldStruct, nextStruct, path)
	}
	type container interface{ Elem() types.Type }
	if outer, ok := old.(container); ok && shapeOf(old) == shapeOf(next) {
		return c.compareGo(outer.Elem(), next.(container).Elem(), path)
	}
	if old.String() != next.String() {
		name := func(t types.Type) string { return types.TypeString(t, (*types.Package).Name) }
		return typeChange{lost: fmt.Sprintf("has changed: %s was %s, and is %s", path, name(old), name(next))}
	}
	return typeChange{}
}

// shapeOf describes a type that holds elements, apart from the type of those.
func shapeOf(t types.Type) string {
	switch t := t.(type) {
	case *types.Pointer:
		return "*"
	case *types.Slice:
		return "[]"
	case *types.Array:
		return fmt.Sprintf("[%d]", t.Len())
	case *types.Map:
		return "map[" + t.Key().String() + "]"
	case *types.Chan:
		return "chan"
	}
	return ""
}

func marshals(t types.Type) bool {
	methods := types.NewMethodSet(types.NewPointer(t))
	return methods.Lookup(nil, "MarshalJSON") != nil || methods.Lookup(nil, "MarshalText") != nil
}

func (c typeComparer) compareFields(old, next *types.Struct, path string) (change typeChange) {
	oldFields, nextFields := storedFields(old, 0), storedFields(next, 0)
	for _, field := range oldFields {
		lose := func(format string, args ...any) {
			change.lost = cmp.Or(change.lost, "has changed: "+path+"."+field.Name()+" "+fmt.Sprintf(format, args...))
		}
		switch now := nextFields.find(field.key); {
		case now == nil:
			lose("is stored under the key %q, which no field has now", field.key)
		case now.Name() != field.Name() && slices.ContainsFunc(nextFields, func(f storedField) bool { return f.Name() == field.Name() }):
			lose("is stored under the key %q, which %s has now", field.key, now.Name())
		case now.quoted != field.quoted:
			lose("has gained or lost the option string in its tag")
		default:
			change = change.and(c.compareGo(field.Type(), now.Type(), path+"."+field.Name()))
		}
	}
	for _, field := range nextFields {
		if oldFields.find(field.key) == nil {
			change.added = cmp.Or(change.added, path+"."+field.Name())
		}
	}
	return change
}

// A storedField is a field with its key in JSON.
type storedField struct {
	*types.Var
	key    string
	quoted bool // a number or a bool is written as a string
}

type fieldList []storedField

func (l fieldList) find(key string) *storedField {
	for _, field := range l {
		if field.key == key {
			return &field
		}
	}
	return nil
}

// deepestEmbedding ends the walk through a struct that embeds a pointer to itself.
const deepestEmbedding = 8

// storedFields lists the fields that package json writes, with those of embedded structs last.
func storedFields(s *types.Struct, depth int) (fields fieldList) {
	var promoted fieldList
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i)).Get("json")
		key, options, _ := strings.Cut(tag, ",")
		inner := field.Type().Underlying()
		if pointer, ok := inner.(*types.Pointer); ok {
			inner = pointer.Elem().Underlying()
		}
		embedded, isStruct := inner.(*types.Struct)
		switch {
		case tag == "-":
		case field.Embedded() && isStruct && key == "" && depth < deepestEmbedding:
			promoted = append(promoted, storedFields(embedded, depth+1)...)
		case field.Exported():
			fields = append(fields, storedField{field, cmp.Or(key, field.Name()), slices.Contains(strings.Split(options, ","), "string")})
		}
	}
	return append(fields, promoted...)
}
