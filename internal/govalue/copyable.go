package govalue

import (
	"fmt"
	"go/types"
	"slices"
)

// The rules here are those of lcc.DeepCopy, applied when generating.

// Copyable returns an error that says why [Values.Copy] cannot give a receiver
// its own copy of a t, or nil if it can.
func (v *Values) Copyable(t types.Type) error {
	if fault := v.copyFault(t, "", typeSet{}); fault != "" {
		return fmt.Errorf("%s cannot be copied: %s", v.describe(t), fault)
	}
	return nil
}

// copyFault describes the first obstacle in t, which is reached through the fields in path.
func (v *Values) copyFault(t types.Type, path string, seen typeSet) string {
	if !v.holdsReferences(t) || hasClone(t) || isProtobuf(t) || v.needsMarshalling(t) && marshals(t) || !seen.add(t) {
		return ""
	}
	subject := "it"
	if path != "" {
		subject = "its field " + path[1:]
	}
	switch t.Underlying().(type) {
	case *types.Chan:
		return subject + " holds a channel"
	case *types.Signature:
		return subject + " holds a function"
	case *types.Pointer, *types.Slice, *types.Array, *types.Map:
		return v.copyFault(elem(t), path, seen)
	}
	if isUnsafePointer(t) {
		return subject + " holds an unsafe pointer"
	}
	if hidden := v.hiddenReference(t); hidden != nil {
		return fmt.Sprintf("the unexported field %s of %s may refer to data that can change, and the type has neither "+
			"a Clone method nor methods to marshal and unmarshal it", hidden.Name(), v.describe(t))
	}
	for _, field := range fields(t) {
		if fault := v.copyFault(field.Type(), path+"."+field.Name(), seen); fault != "" {
			return fault
		}
	}
	return ""
}

func (v *Values) describe(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if v.isLocal(pkg) {
			return ""
		}
		return pkg.Name()
	})
}

// holdsReferences reports whether assigning a t may share something that can change.
func (v *Values) holdsReferences(t types.Type) bool {
	if v.isShared(t) || isTermOrTime(t) || isLocation(t) || hasMethod(t, "Error", nil, types.Typ[types.String]) {
		return false
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return isUnknown(t) || isUnsafePointer(t)
	case *types.Array:
		return u.Len() > 0 && v.holdsReferences(u.Elem())
	case *types.Struct:
		return hasUnknownField(t) || slices.ContainsFunc(parts(t), v.holdsReferences)
	}
	return true
}

// hiddenReference returns a field of t that holds references and that not even
// reflection can set, or nil.
func (v *Values) hiddenReference(t types.Type) *types.Var {
	for _, field := range fields(t) {
		switch {
		case field.Exported() || !v.holdsReferences(field.Type()):
		case !field.Embedded() || !is[*types.Struct](field.Type()):
			return field
		default:
			if hidden := v.hiddenReference(field.Type()); hidden != nil {
				return hidden
			}
		}
	}
	return nil
}

func (v *Values) needsMarshalling(t types.Type) bool { return v.hiddenReference(t) != nil }

// hasClone reports whether a variable of type t has a Clone method that returns
// a t or a pointer to one.
func hasClone(t types.Type) bool {
	pointer := types.NewPointer(t)
	return hasMethod(t, "Clone", nil, t) || hasMethod(pointer, "Clone", nil, t) || hasMethod(pointer, "Clone", nil, pointer)
}

// marshals reports whether the struct t has a pair of marshalling methods that
// it does not merely inherit from one of its fields.
func marshals(t types.Type) bool {
	for marshal, unmarshal := range map[string]string{
		"MarshalBinary": "UnmarshalBinary",
		"GobEncode":     "GobDecode",
		"MarshalText":   "UnmarshalText",
		"MarshalJSON":   "UnmarshalJSON",
	} {
		canMarshal := func(t types.Type) bool {
			return hasMarshal(t, marshal) || hasMarshal(types.NewPointer(t), marshal)
		}
		inherited := slices.ContainsFunc(fields(t), func(f *types.Var) bool { return f.Embedded() && canMarshal(f.Type()) })
		if canMarshal(t) && !inherited && hasUnmarshal(types.NewPointer(t), unmarshal) {
			return true
		}
	}
	return false
}
