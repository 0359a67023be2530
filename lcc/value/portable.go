package value

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

var portability sync.Map // of reflect.Type to error

// CheckPortable says why values of the type that pointer points to would not come back whole from JSON, or returns nil.
func CheckPortable(pointer any) error { return portableType(reflect.TypeOf(pointer).Elem()) }

func portableType(t reflect.Type) error {
	verdict, known := portability.Load(t)
	if !known {
		verdict = whyNotPortable(t, map[reflect.Type]bool{})
		portability.Store(t, verdict)
	}
	err, _ := verdict.(error)
	return err
}

func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func whyNotPortable(t reflect.Type, seen map[reflect.Type]bool) error {
	if seen[t] {
		return nil
	}
	seen[t] = true
	switch {
	case has[json.Marshaler](t) && has[json.Unmarshaler](t):
		return whyMethodsLose(t)
	case has[json.Marshaler](t), has[encoding.TextMarshaler](t) && !has[encoding.TextUnmarshaler](t) && !has[json.Unmarshaler](t):
		return fmt.Errorf("%s has a method to marshal it and none to unmarshal it", t)
	case has[encoding.TextMarshaler](t):
		return whyMethodsLose(t)
	}
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.UnsafePointer, reflect.Complex64, reflect.Complex128:
		return fmt.Errorf("JSON has no form for a %s", t)
	case reflect.Interface:
		return fmt.Errorf("%s is an interface, and the type of its value would be lost: use a struct or lcc.Term", t)
	case reflect.Map:
		key := reflect.Zero(t.Key())
		if key.Kind() != reflect.String && !key.CanInt() && !key.CanUint() &&
			!(t.Key().Implements(reflect.TypeFor[encoding.TextMarshaler]()) && has[encoding.TextUnmarshaler](t.Key())) {
			return fmt.Errorf("the keys of %s are not strings or integers", t)
		}
		return whyNotPortable(t.Elem(), seen)
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return whyNotPortable(t.Elem(), seen)
	case reflect.Struct:
		return whyFieldsLose(t, map[string]bool{}, seen)
	}
	return nil
}

// whyMethodsLose catches a struct that is marshalled by the methods of a type that it embeds, and so as that type alone.
func whyMethodsLose(t reflect.Type) error {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return nil
	}
	for field := range t.Fields() {
		if field.Anonymous && (has[json.Marshaler](field.Type) || has[encoding.TextMarshaler](field.Type)) {
			return fmt.Errorf("%s embeds %s, whose marshalling would leave out the other fields: give that field a name", t, field.Type)
		}
	}
	return nil
}

func whyFieldsLose(t reflect.Type, keys map[string]bool, seen map[reflect.Type]bool) error {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		key, _, _ := strings.Cut(tag, ",")
		var err error
		switch {
		case field.Name == "_":
		case tag == "-":
			err = fmt.Errorf("the field %s of %s is left out of its JSON", field.Name, t)
		case field.Anonymous && key == "" && field.Type.Kind() == reflect.Struct:
			err = whyFieldsLose(field.Type, keys, seen)
		case !field.IsExported():
			err = fmt.Errorf("the field %s of %s is unexported: export it, or give the type MarshalJSON and UnmarshalJSON", field.Name, t)
		case keys[cmp.Or(key, field.Name)]:
			err = fmt.Errorf("two fields of %s have the JSON key %s", t, cmp.Or(key, field.Name))
		default:
			keys[cmp.Or(key, field.Name)] = true
			err = whyNotPortable(field.Type, seen)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
