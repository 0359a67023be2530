package value

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

const seeds = 6000

func newGenerator(seed uint64, plain bool) *generator {
	return &generator{Rand: rand.New(rand.NewPCG(seed, 0)), plain: plain}
}

func TestAValueComesBackOrIsRefused(t *testing.T) {
	refused := 0
	for seed := range uint64(seeds) {
		g := newGenerator(seed, false)
		v := g.shape(4).value()
		before := dump(v)
		data, err := AppendJSON(nil, v.Addr().Interface())
		if err != nil {
			refused++
			if !g.doubted {
				t.Fatalf("seed %d: %v, %s, is refused: %v", seed, v.Type(), before, err)
			}
			continue
		}
		// A snapshot holds its values as a json.RawMessage.
		stored, err := jsontext.Append(nil, json.RawMessage(data))
		back := reflect.New(v.Type())
		if err == nil {
			err = DecodeJSON(stored, back.Interface())
		}
		if after := dump(back.Elem()); err != nil || after != before || dump(v) != before {
			t.Fatalf("seed %d: %v went as %s, and %v\n in: %s\nout: %s", seed, v.Type(), data, err, before, after)
		}
		if !Equal(v.Interface(), back.Elem().Interface()) {
			t.Fatalf("seed %d: %s is not equal to itself once it has been stored", seed, before)
		}
	}
	if refused == 0 {
		t.Error("no value was refused, so the generator makes no bad ones")
	}
}

// Earlier releases wrote and read with encoding/json, the first with HTML escapes. Their data and their processes are still about.
func TestPlainValuesAreSpeltAsEncodingJSONSpellsThem(t *testing.T) {
	for seed := range uint64(seeds) {
		v := newGenerator(seed, true).shape(4).value()
		want, err := jsontext.Append(nil, v.Addr().Interface())
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, err := AppendJSON(nil, v.Addr().Interface()); err != nil || string(got) != string(want) {
			t.Fatalf("seed %d: %v: %v\n got %s\nwant %s", seed, v.Type(), err, got, want)
		}
		escaped, _ := json.MarshalIndent(v.Addr().Interface(), "", " ")
		back := reflect.New(v.Type())
		if err := DecodeJSON(escaped, back.Interface()); err != nil || dump(back.Elem()) != dump(v) {
			t.Fatalf("seed %d: %s is read as %s: %v", seed, escaped, dump(back.Elem()), err)
		}
	}
}

// Whatever an earlier release stored, and could read whole, is still read so.
func TestWhatEncodingJSONKeptIsStillRead(t *testing.T) {
	kept := 0
	for seed := range uint64(seeds) {
		v := newGenerator(seed, false).shape(4).value()
		then, now := reflect.New(v.Type()), reflect.New(v.Type())
		if holdsProtobuf(v.Type()) {
			continue
		}
		data, err := json.Marshal(v.Addr().Interface())
		if err != nil || json.Unmarshal(data, then.Interface()) != nil || dump(then.Elem()) != dump(v) || checkJSON(data) != nil {
			continue
		}
		kept++
		if err := DecodeJSON(data, now.Interface()); err != nil || dump(now.Elem()) != dump(v) {
			t.Fatalf("seed %d: %s is read as the %v %s: %v", seed, data, v.Type(), dump(now.Elem()), err)
		}
	}
	if kept < seeds/3 {
		t.Errorf("only %d values were tried", kept)
	}
}

// bury puts a value at a random depth in other types, and returns the path to it. One seed gives one path, whatever the value.
func bury(seed uint64, x any) (v reflect.Value, path string) {
	g := newGenerator(seed, true)
	v = reflect.ValueOf(x)
	for range g.IntN(5) {
		var outer reflect.Value
		switch g.IntN(5) {
		case 0:
			outer = pointerTo(v)
		case 1:
			outer, path = reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v), "[0]"+path
		case 2:
			outer, path = reflect.New(reflect.ArrayOf(1, v.Type())).Elem(), "[0]"+path
			outer.Index(0).Set(v)
		case 3:
			outer, path = reflect.MakeMap(reflect.MapOf(reflect.TypeFor[string](), v.Type())), `["k"]`+path
			outer.SetMapIndex(reflect.ValueOf("k"), v)
		default:
			other := g.shape(2)
			fields := []reflect.StructField{{Name: "Other", Type: other.t}, {Name: "Inner", Type: v.Type()}}
			outer, path = reflect.New(reflect.StructOf(fields)).Elem(), ".Inner"+path
			other.fill(outer.Field(0))
			outer.Field(1).Set(v)
		}
		v = outer
	}
	return variableOf(v), strings.TrimPrefix(path, ".")
}

type total[T any] struct{ Total T }

// gross has renamed the field Total, and has methods that pass the work to encoding/json, as most do.
type gross struct{ Gross int }

func (g gross) MarshalJSON() ([]byte, error) { return json.Marshal(struct{ Gross int }(g)) }
func (g *gross) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, (*struct{ Gross int })(g))
}

// migrated has renamed it too, but still reads the old key.
type migrated struct{ Gross int }

func (m *migrated) UnmarshalJSON(data []byte) error {
	var both struct{ Total, Gross int }
	err := json.Unmarshal(data, &both)
	m.Gross = both.Total + both.Gross
	return err
}

func TestAChangedTypeTakesAStoredValueWholeOrNotAtAll(t *testing.T) {
	type line struct{ Total, TOTAL int }
	misfits := map[string][2]any{
		"renamed":                  {total[int]{1990}, struct{ Gross int }{}},
		"renamed while zero":       {total[int]{}, struct{ Gross int }{}},
		"renamed behind methods":   {total[int]{1990}, gross{}},
		"removed":                  {total[int]{1990}, struct{}{}},
		"twin removed":             {line{1, 2}, total[int]{}},
		"narrower integer":         {total[int]{1990}, total[int8]{}},
		"unsigned":                 {total[int]{-1}, total[uint]{}},
		"narrower float":           {total[float64]{19.900000001}, total[float32]{}},
		"too small for a float32":  {total[float64]{1e-50}, total[float32]{}},
		"too large for a float32":  {total[float64]{1e50}, total[float32]{}},
		"integer too long":         {total[int64]{1<<53 + 1}, total[float64]{}},
		"integer too long, narrow": {total[int64]{1<<24 + 1}, total[float32]{}},
		"fraction":                 {total[float64]{19.9}, total[int]{}},
		"text":                     {total[string]{"1990"}, total[int]{}},
		"number":                   {total[int]{1990}, total[string]{}},
		"shorter array":            {total[[2]int]{[2]int{1, 2}}, total[[1]int]{}},
		"longer array":             {total[[1]int]{[1]int{1}}, total[[2]int]{}},
		"no longer optional":       {total[*int]{}, total[int]{}},
		"no longer optional text":  {total[*cents]{}, total[cents]{}},
		"no longer optional JSON":  {total[*rounded]{}, total[rounded]{}},
		"keys that merge":          {total[map[string]int]{map[string]int{"1": 1, "01": 2}}, total[map[int]int]{}},
		"narrower keys":            {total[map[int]int]{map[int]int{300: 1}}, total[map[int8]int]{}},
	}
	fits := map[string][2]any{
		"added":            {total[int]{1990}, struct{ Total, Tax int }{Total: 1990}},
		"another case":     {total[int]{1990}, struct{ TOTAL int }{1990}},
		"read by a method": {total[int]{1990}, migrated{1990}},
		"narrow but fits":  {total[int]{19}, total[int8]{19}},
		"float that fits":  {total[float64]{19.9}, total[float32]{19.9}},
		"integer as float": {total[int64]{1 << 62}, total[float64]{1 << 62}},
		"optional":         {total[int]{1990}, total[*int]{new(1990)}},
	}
	reread := func(seed uint64, change [2]any) (got, want reflect.Value, path string, err error) {
		old, path := bury(seed, change[0])
		want, _ = bury(seed, change[1])
		data, err := AppendJSON(nil, old.Addr().Interface())
		if err != nil {
			t.Fatal(err)
		}
		got = reflect.New(want.Type()).Elem()
		return got, want, path, DecodeJSON(data, got.Addr().Interface())
	}
	for seed := range uint64(100) {
		for name, change := range misfits {
			_, _, path, err := reread(seed, change)
			if err == nil || slices.ContainsFunc([]string{path, "Total"}, func(s string) bool { return !strings.Contains(err.Error(), s) }) {
				t.Fatalf("%s, seed %d: got %v, want an error that names %s and Total", name, seed, err, path)
			}
		}
		for name, change := range fits {
			if got, want, _, err := reread(seed, change); err != nil || dump(got) != dump(want) {
				t.Fatalf("%s, seed %d: got %s and %v, want %s", name, seed, dump(got), err, dump(want))
			}
		}
	}
}

// No input makes the reader panic, and what it reads comes back or is refused like any other value.
func FuzzDecodeJSON(f *testing.F) {
	for seed := range uint64(50) {
		data, _ := AppendJSON(nil, newGenerator(seed, false).shape(3).value().Addr().Interface())
		f.Add(seed, data)
	}
	f.Fuzz(func(t *testing.T, seed uint64, data []byte) {
		v := reflect.New(newGenerator(seed, false).shape(3).t)
		if DecodeJSON(data, v.Interface()) != nil {
			return
		}
		if !json.Valid(data) {
			t.Errorf("%q is not JSON, and was read as a %v", data, v.Type())
		}
		again, err := AppendJSON(nil, v.Interface())
		if back := reflect.New(v.Type().Elem()); err == nil && (DecodeJSON(again, back.Interface()) != nil || dump(back) != dump(v)) {
			t.Errorf("%s came back from %s as %s", dump(v), again, dump(back))
		}
	})
}
