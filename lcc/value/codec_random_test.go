package value

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// This file makes random types and values, and compares values without any help from the code under test.

// cents has methods with pointer receivers, which encoding/json does not call on the elements of a map.
type cents struct{ n int64 }

func (c *cents) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, c.n, 10), nil }
func (c *cents) UnmarshalText(text []byte) (err error) {
	c.n, err = strconv.ParseInt(string(text), 10, 64)
	return err
}

// rounded loses its fraction when it is marshalled.
type rounded float64

func (r rounded) MarshalJSON() ([]byte, error)     { return json.Marshal(math.Trunc(float64(r))) }
func (r *rounded) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*float64)(r)) }

// optional is null unless it is valid, whatever its text.
type optional struct {
	Text  string
	Valid bool
}

func (o optional) MarshalJSON() ([]byte, error) {
	if !o.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(o.Text)
}

func (o *optional) UnmarshalJSON(data []byte) error {
	o.Valid = string(data) != "null"
	return json.Unmarshal(data, &o.Text)
}

// negativeIsZero misleads the option omitzero.
type negativeIsZero int

func (n negativeIsZero) IsZero() bool { return n <= 0 }

type Base struct {
	Serial int `json:",omitempty"`
}

type derived struct {
	*Base
	Note string `json:"note,omitempty"`
}

// A generator makes values. It notes whether it has made a part that may be refused.
type generator struct {
	*rand.Rand
	plain   bool // it keeps to what encoding/json writes and reads without loss
	doubted bool
}

// A leaf is a type, with values that must travel and values that may be refused.
type leaf struct {
	t              reflect.Type
	good, doubtful []reflect.Value
}

func leafOf[T any](good []T, doubtful ...T) leaf {
	values := func(list []T) (all []reflect.Value) {
		for i := range list {
			all = append(all, reflect.ValueOf(&list[i]).Elem())
		}
		return all
	}
	return leaf{reflect.TypeFor[T](), values(good), values(doubtful)}
}

var (
	negativeZero = math.Copysign(0, -1)
	noon         = time.Date(2026, time.July, 1, 12, 0, 0, 5, time.UTC)
	third        = new(big.Float).SetPrec(200).Quo(big.NewFloat(1), big.NewFloat(3))
)

func withUnknownField[M proto.Message](m M) M {
	m.ProtoReflect().SetUnknown([]byte{15 << 3, 7})
	return m
}

var plainLeaves = []leaf{
	leafOf([]bool{false, true}),
	leafOf([]int8{0, -128, 127}),
	leafOf([]int64{0, -1, math.MaxInt64, math.MinInt64}),
	leafOf([]uint8{0, 255}),
	leafOf([]uint64{0, math.MaxUint64}),
	leafOf([]float32{0, 0.1, 1e-6, 1e-7, 1e21, 1 << 60, math.MaxFloat32, math.SmallestNonzeroFloat32}, float32(math.Inf(1))),
	leafOf([]float64{0, 0.1, -2.5, 1e-7, 1e20, 1e21, 1 << 62, math.MaxFloat64, math.SmallestNonzeroFloat64}, math.NaN(), math.Inf(-1)),
	leafOf([]string{"", "tea", "null", `a"b\`, "größe \uFFFD \u2028 😀", `\ufffd`, "<\n\t\b\f\r\x00\x1f\x7f&>"}, "\xff", "a\xc3"),
	leafOf([]ID{"", "ann"}, "\xff"),
	leafOf([]time.Duration{0, time.Hour}),
	leafOf([]time.Time{{}, noon, noon.In(time.FixedZone("", -9000))}, noon.AddDate(9000, 0, 0)),
	leafOf([]*big.Int{nil, big.NewInt(-7), new(big.Int).Lsh(big.NewInt(1), 200)}),
	leafOf([]netip.Addr{{}, netip.MustParseAddr("2001:db8::1")}),
	leafOf([]Term{{}, Int(3), Compound("f", Float(1), String("<"))}, Float(math.NaN())),
	leafOf([]derived{{}, {&Base{1}, "a"}}),
}

var awkwardLeaves = []leaf{
	leafOf([]float64{negativeZero}),
	leafOf([]time.Time{time.Now(), noon.In(time.FixedZone("LMT", 561))}),
	leafOf([]big.Int{{}, *big.NewInt(12)}),
	leafOf([]*big.Rat{new(big.Rat), big.NewRat(1, 3)}),
	leafOf([]*big.Float{
		new(big.Float), big.NewFloat(0.1), big.NewFloat(negativeZero), third, new(big.Float).SetInt64(5), new(big.Float).SetInf(true),
		big.NewFloat(0.1).SetMode(big.ToZero), new(big.Float).SetMantExp(third, 900),
	}, new(big.Float).SetPrec(1<<20)),
	leafOf([]json.RawMessage{[]byte(`{"a":"<\ufffd"}`), []byte(`1.0`)}, nil, []byte{}, []byte("null"), []byte(`{"a": 1}`), []byte("1\n"), []byte("{"), []byte("\"\xff\"")),
	leafOf([]json.Number{"1.50", "1e999"}, "", "one"),
	leafOf([]cents{{}, {1990}}),
	leafOf([]rounded{0, 19}, 19.9),
	leafOf([]optional{{"a", true}}, optional{}, optional{Text: "a"}, optional{"\xff", true}),
	leafOf([]negativeIsZero{0, -1, 1}),
	leafOf([]derived{{Base: &Base{}}}),
	leafOf([]*wrapperspb.Int64Value{nil, {}, wrapperspb.Int64(5), withUnknownField(wrapperspb.Int64(5))}),
	leafOf([]*structpb.Value{{}, structpb.NewNullValue(), structpb.NewNumberValue(math.NaN()), structpb.NewStringValue("a")}, structpb.NewStringValue("\xff")),
}

var (
	plainKeys = []leaf{
		leafOf([]string{"", "a", "B", "é\"<"}, "\xff"), leafOf([]int16{-1, 0, 9, 10}), leafOf([]uint64{0, math.MaxUint64}),
		leafOf([]netip.Addr{{}, netip.MustParseAddr("192.0.2.1")}),
	}
	awkwardKeys = []leaf{leafOf([]cents{{}, {5}})}
)

func pick[T any](g *generator, list ...T) T { return list[g.IntN(len(list))] }

// A shape is a type, and a function that sets a variable of it.
type shape struct {
	t    reflect.Type
	fill func(v reflect.Value)
}

func (g *generator) leaf(plain, awkward []leaf) shape {
	l := pick(g, plain...)
	if !g.plain && g.IntN(2) == 0 {
		l = pick(g, awkward...)
	}
	return shape{l.t, func(v reflect.Value) {
		v.Set(pick(g, l.good...))
		if !g.plain && len(l.doubtful) > 0 && g.IntN(5) == 0 {
			v.Set(pick(g, l.doubtful...))
			g.doubted = true
		}
	}}
}

func (g *generator) shape(depth int) shape {
	if depth == 0 || g.IntN(6) == 0 {
		return g.leaf(plainLeaves, awkwardLeaves)
	}
	elem := g.shape(depth - 1)
	fillElements := func(v reflect.Value) {
		for i := range v.Len() {
			elem.fill(v.Index(i))
		}
	}
	switch g.IntN(6) {
	case 0:
		return shape{reflect.PointerTo(elem.t), func(v reflect.Value) {
			v.Set(reflect.New(elem.t))
			elem.fill(v.Elem())
			if isNil(v.Elem()) && g.plain || g.IntN(4) == 0 {
				v.SetZero()
			} else if isNil(v.Elem()) {
				g.doubted = true
			}
		}}
	case 1:
		return shape{reflect.SliceOf(elem.t), func(v reflect.Value) {
			if n := g.length(); n >= 0 {
				v.Set(reflect.MakeSlice(v.Type(), n, n))
				fillElements(v)
			}
		}}
	case 2:
		return shape{reflect.ArrayOf(g.IntN(3), elem.t), fillElements}
	case 3:
		return g.mapShape(elem)
	}
	return g.structShape(depth)
}

// length returns -1 for nil. The option omitempty makes encoding/json lose the difference between that and empty.
func (g *generator) length() int {
	if g.plain {
		return pick(g, -1, 1, 2)
	}
	return pick(g, -1, 0, 1, 2)
}

func (g *generator) mapShape(elem shape) shape {
	key := g.leaf(plainKeys, awkwardKeys)
	return shape{reflect.MapOf(key.t, elem.t), func(v reflect.Value) {
		n := g.length()
		if n >= 0 {
			v.Set(reflect.MakeMap(v.Type()))
		}
		for range n {
			v.SetMapIndex(key.value(), elem.value())
		}
	}}
}

func (g *generator) structShape(depth int) shape {
	var fields []reflect.StructField
	var shapes []shape
	for i := range g.IntN(4) {
		key := pick(g, "", "", "key<é>"+strconv.Itoa(i), "bad'key")
		tag := key + pick(g, "", "", ",omitempty", ",omitzero", ",string", ",string,omitempty")
		s := g.shape(depth - 1)
		shapes = append(shapes, s)
		fields = append(fields, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: s.t, Tag: reflect.StructTag(fmt.Sprintf("json:%q", tag))})
	}
	return shape{reflect.StructOf(fields), func(v reflect.Value) {
		for i, s := range shapes {
			s.fill(v.Field(i))
		}
	}}
}

func (s shape) value() reflect.Value {
	v := reflect.New(s.t).Elem()
	s.fill(v)
	return v
}

// dump spells out all that must survive storage. Unlike Equal it tells nil from empty, and -0 from 0.
func dump(v reflect.Value) string {
	if isNil(v) {
		return "nil"
	}
	switch p := pointerTo(v).Interface().(type) {
	case *time.Time:
		_, offset := p.Zone()
		if offset%60 != 0 {
			offset = 0
		}
		return fmt.Sprint(p.Unix(), p.Nanosecond(), offset)
	case *big.Float:
		return fmt.Sprint(p.Text('p', 0), p.Prec(), p.Mode())
	case proto.Message:
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(p)
		return fmt.Sprint(data, err)
	case *big.Int, *big.Rat, *netip.Addr, *Term, *cents:
		return fmt.Sprint(p)
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return "&" + dump(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			parts = append(parts, dump(field))
		}
	case reflect.Slice, reflect.Array:
		for _, elem := range v.Seq2() {
			parts = append(parts, dump(elem))
		}
	case reflect.Map:
		entries := map[string]string{} // which fmt prints in order
		for key, elem := range v.Seq2() {
			entries[dump(key)] = dump(elem)
		}
		return fmt.Sprint(entries)
	default:
		return fmt.Sprintf("%#v", v)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}
