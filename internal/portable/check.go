package portable

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Check says why values of type t would not come back whole from JSON, or returns nil.
// The error gives the path of the field at fault, such as Lines.Price.
func Check[T Type[T]](t T) error {
	c := checker[T]{seen: map[T]bool{}}
	return c.check(t, nil)
}

type checker[T Type[T]] struct{ seen map[T]bool }

// A path holds the names of the fields that lead to a type.
type path []string

func (p path) to(name string) path { return append(slices.Clip(p), name) }

func (p path) String() string { return strings.Join(p, ".") }

// fault returns an error about the type that p leads to.
func (p path) fault(format string, args ...any) error {
	text := fmt.Sprintf(format, args...)
	if len(p) > 0 {
		text = "in the field " + p.String() + ", " + text
	}
	return errors.New(text)
}

func (c checker[T]) check(t T, at path) error {
	if c.seen[t] {
		return nil
	}
	c.seen[t] = true
	switch {
	case IsProtobuf(t) && t.String() == "dynamicpb.Message":
		return at.fault("a %s would lose its descriptor: use a generated message or an anypb.Any", t)
	case IsProtobuf(t):
		return nil
	case t.Methods().Any(Marshal):
		return checkMethods(t, at)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return at.fault("JSON has no form for a %s", t)
	case reflect.Interface:
		return at.fault("%s is an interface, and the type of its value would be lost: use a struct or lcc.Term", t)
	case reflect.Map:
		if key := t.Key(); !isKey(key) {
			return at.fault("the keys of %s are not strings or integers, and lack MarshalText or UnmarshalText", t)
		}
		return c.check(t.Elem(), at)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return c.check(t.Elem(), at)
	case reflect.Struct:
		return c.checkFields(t, at, map[string]path{}, nil)
	}
	return nil
}

func isKey[T Type[T]](t T) bool {
	kind := t.Kind()
	return kind == reflect.Invalid || kind == reflect.String || IsInteger(kind) || t.Methods().All(MarshalText|UnmarshalText)
}

// checkMethods is for a type that marshals itself.
func checkMethods[T Type[T]](t T, at path) error {
	methods := t.Methods()
	if !methods.Any(Unmarshal) || methods.All(MarshalJSON) && !methods.All(UnmarshalJSON) {
		return at.fault("%s has a method to marshal it and none to unmarshal it", t)
	}
	// Reflection cannot tell a promoted method from the struct's own. With an embedded pointer, only the
	// struct's own could work at all, so they are taken to be that, and the check of each value has the last word.
	fields := t.Fields()
	for _, field := range fields {
		if field.Embedded && field.Type.Methods().Any(Marshal) && len(fields) > 1 {
			return at.fault("%s embeds %s, whose marshalling would leave out the other fields: give that field a name", t, field.Type)
		}
	}
	return nil
}

// checkFields checks a struct whose fields go into an object that has the given keys already.
// It is embedded in each of the outer structs.
func (c checker[T]) checkFields(t T, at path, keys map[string]path, outer []T) error {
	outer = append(slices.Clip(outer), t)
	for _, field := range t.Fields() {
		here, member := at.to(field.Name), MemberOf(field)
		// The exported fields of an embedded struct can be set even if its own name is unexported.
		settable := field.Exported || member.Flattened && field.Type.Kind() == reflect.Struct
		var err error
		switch {
		case field.Name == "_":
		case field.Tag.Get("json") == "-":
			err = fmt.Errorf(`the field %s has the tag json:"-", which leaves it out`, here)
		case !settable:
			err = fmt.Errorf("the field %s is unexported: export it, or give %s MarshalJSON and UnmarshalJSON", here, t)
		case member.Flattened && slices.Contains(outer, target(field.Type)):
			err = fmt.Errorf("the field %s embeds a struct in itself: give it a name", here)
		case member.Flattened:
			err = c.checkFields(target(field.Type), here, keys, outer)
		case keys[member.Key] != nil:
			err = fmt.Errorf("the two fields %s and %s have the JSON key %s", keys[member.Key], here, member.Key)
		default:
			keys[member.Key] = here
			err = c.check(field.Type, here)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
