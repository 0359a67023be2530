package value

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/lccgen/lccgen/internal/portable"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// A codec writes and reads the values of one type. It spells them as encoding/json does, but that
// package cannot be told how to treat another's type, and in several ways changes or drops data without an error.
type codec interface {
	// write appends the variable v, which is reached through depth pointers, slices and maps.
	write(dst []byte, v reflect.Value, depth int) ([]byte, error)
	// read sets the variable v, which is zero, from JSON that is known to be valid.
	read(s *jsontext.Scanner, v reflect.Value) error
}

type verdict struct {
	codec codec
	err   error
}

var verdicts sync.Map // of reflect.Type to *verdict

// checkedCodec returns the codec of a type, or says why the type cannot travel.
func checkedCodec(t reflect.Type) (codec, error) {
	known, ok := verdicts.Load(t)
	if !ok {
		v := &verdict{err: portable.Check(goType{t})}
		if v.err == nil {
			v.codec = newCodec(t)
		}
		known, _ = verdicts.LoadOrStore(t, v)
	}
	v := known.(*verdict)
	return v.codec, v.err
}

// newCodec is for a type that can travel.
func newCodec(t reflect.Type) codec {
	if c := knownCodec(t); c != nil {
		return c
	}
	methods := goType{t}.Methods()
	switch {
	case isProtobuf(t):
		return protobufCodec{methods}
	case methods.Any(portable.Marshal):
		return methodCodec{methods: methods}
	case methods.Any(portable.Unmarshal):
		return methodCodec{methods: methods, byKind: kindCodec(t)}
	}
	return kindCodec(t)
}

// kindCodec takes no notice of the methods of t.
func kindCodec(t reflect.Type) codec {
	switch t.Kind() {
	case reflect.Pointer:
		return pointerCodec{elemCodec(t)}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 && !(goType{t.Elem()}).Methods().Any(portable.Marshal) {
			return bytesCodec{sliceCodec{elemCodec(t)}}
		}
		return sliceCodec{elemCodec(t)}
	case reflect.Array:
		return arrayCodec{elemCodec(t)}
	case reflect.Map:
		return mapCodec{keyCodec{goType{t.Key()}.Methods()}, elemCodec(t)}
	case reflect.Struct:
		return newStructCodec(t)
	}
	return scalarCodec{}
}

// elemCodec makes the codec of an element when it is first needed, since a type may contain itself.
func elemCodec(t reflect.Type) func() codec {
	return sync.OnceValue(func() codec { return newCodec(t.Elem()) })
}

// readAll sets v from valid JSON.
func readAll(c codec, data []byte, v reflect.Value) error {
	s := jsontext.Scan(data)
	err := c.read(&s, v)
	return cmp.Or(err, s.Finish())
}

// misfit is the error for JSON that v cannot hold.
func misfit(text []byte, v reflect.Value) error {
	return fmt.Errorf("%.40s does not fit the type %s", text, v.Type())
}

// A pathError is a fault in one part of a value.
type pathError struct {
	steps []string // such as .Price or [2], the innermost first
	err   error
}

// within adds a step to the front of the path of err.
func within(step string, err error) error {
	e, ok := err.(*pathError)
	if !ok {
		e = &pathError{err: err}
	}
	e.steps = append(e.steps, step)
	return e
}

func (e *pathError) Error() string {
	const mostSteps = 24 // a value that holds itself has thousands
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	if len(steps) > mostSteps {
		steps = append(steps[:mostSteps], "...")
	}
	return "at " + strings.TrimPrefix(strings.Join(steps, ""), ".") + ": " + e.err.Error()
}

func (e *pathError) Unwrap() error { return e.err }
