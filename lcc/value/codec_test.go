package value

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

type crate struct {
	Name  string
	Sizes map[string][]int64
	Next  *crate
	Label Term
}

func randomTravellingTerm(r *rand.Rand, depth int) Term {
	text := []string{"", "tea", `a"b\`, "größe \uFFFD", "\\ufffd", "<\n>", `{"atom":"x"}`}[r.IntN(7)]
	switch n := r.IntN(8); {
	case n == 0:
		return Int([]int64{0, -1, 7, math.MaxInt64, math.MinInt64}[r.IntN(5)])
	case n == 1:
		return Float([]float64{0, 2, -1.5, 1e300, math.SmallestNonzeroFloat64}[r.IntN(5)])
	case n == 2:
		return String(text)
	case n == 3:
		return TermOf(crate{Name: text, Sizes: map[string][]int64{"a": {1 << 60}}})
	case n == 4 || depth == 0:
		return Atom(text)
	}
	args := make([]Term, r.IntN(3))
	for i := range args {
		args[i] = randomTravellingTerm(r, depth-1)
	}
	if r.IntN(2) == 0 {
		return List(args...)
	}
	return Compound(text, args...)
}

func trip[T any](t *testing.T, v T) (back T) {
	t.Helper()
	data, err := AppendJSON(nil, &v)
	if err == nil {
		err = DecodeJSON(data, &back)
	}
	if err != nil {
		t.Fatalf("%v as %s: %v", v, data, err)
	}
	return back
}

func TestTermsComeBackAsTheyWere(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		term := randomTravellingTerm(r, 3)
		for _, back := range []Term{trip(t, term), trip(t, trip(t, crate{Label: term})).Label} {
			if !back.Equal(term) || back.Kind() != term.Kind() || back.String() != term.String() {
				t.Fatalf("%v came back as %v", term, back)
			}
		}
	}
	now := time.Now()
	if back, ok := As[time.Time](trip(t, TermOf(now))); !ok || !back.Equal(now) {
		t.Errorf("%v came back as %v", now, back)
	}
}

// These two types are stored under the names that they have in package lcc.
func TestAStoredValueOfAnIDOrTermTypeIsRead(t *testing.T) {
	const stored = `{"type":"map[lcc.ID]lcc.Term","value":{"ann":1}}`
	var term Term
	if err := DecodeJSON([]byte(stored), &term); err != nil {
		t.Fatal(err)
	}
	got, ok := As[map[ID]Term](term)
	if !ok || !got["ann"].Equal(Int(1)) {
		t.Fatalf("got %v, %v", got, ok)
	}
	if text, err := TermOf(got).MarshalJSON(); err != nil || string(text) != stored {
		t.Errorf("it is written as %s, %v", text, err)
	}
}

func TestValuesThatWouldChangeAreRefused(t *testing.T) {
	deep := Int(1)
	for range maxTermDepth + 1 {
		deep = List(deep)
	}
	for _, pointer := range []any{
		new("\xff"), new(ID("\xff")), &crate{Name: "a\xffb"}, new(Atom("\xff")), new(math.NaN()),
		new(Float(math.Inf(1))), new(TermOf(struct{ hidden int }{1})), &deep,
	} {
		if data, err := AppendJSON(nil, pointer); err == nil {
			t.Errorf("%T was written as %.40s", pointer, data)
		}
	}
}

func TestBadJSONIsRefused(t *testing.T) {
	for _, data := range []string{
		``, `null`, `true`, `1.5`, `01`, `99999999999999999999`, `{}`, `{"atom":1}`, `{"atom":"a","float":1}`, `{"functor":"f"}`,
		`{"functor":"f","args":1}`, `[1] 2`, "\"\xff\"", strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
	} {
		if err := DecodeJSON([]byte(data), new(Term)); err == nil {
			t.Errorf("%.30q was read as a term", data)
		}
	}
	if DecodeJSON([]byte("null"), new(int64)) == nil {
		t.Error("null was read as a number")
	}
}

func TestPortableTypes(t *testing.T) {
	type stamped struct {
		time.Time
		Note string
	}
	type left struct{ Name string }
	type right struct{ Name string }
	for pointer, want := range map[any]string{
		new(crate): "", new(*big.Int): "", new(time.Time): "", new([]byte): "", new(map[int]ID): "",
		new(struct{ hidden int }): "unexported", new([]chan int): "no form", new(struct{ F func() }): "no form",
		new(map[string]any): "interface", new(map[[2]int]int): "keys", new(stamped): "embeds",
		new(struct {
			A int `json:"-"`
		}): "leaves it out",
		new(struct {
			left
			right
		}): "two fields",
	} {
		if err := CheckPortable(pointer); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", reflect.TypeOf(pointer).Elem(), err, want)
		}
	}
}

func TestBytesAreSpeltAsEncodingJSONSpellsThem(t *testing.T) {
	for _, b := range [][]byte{nil, {}, {0xff}, {0xfb, 0xff}, []byte(`"tea"\`)} {
		want, _ := json.Marshal(b)
		if got, err := AppendJSON(nil, &b); err != nil || string(got) != string(want) {
			t.Errorf("got %s and %v, want %s", got, err, want)
		}
		if back := trip(t, b); !reflect.DeepEqual(back, b) {
			t.Errorf("%#v came back as %#v", b, back)
		}
	}
	if DecodeJSON([]byte(`"*"`), new([]byte)) == nil {
		t.Error("text that is not base64 was read as bytes")
	}
}

func FuzzTermJSON(f *testing.F) {
	for _, seed := range []string{
		` -7 `, `[ 1 , "a\\" , { "args" : [ { "float" : 1e3 } ] , "functor" : "f\"" } ]`, `{"type":"t","value":{"a":["\\\"}"]}}`,
	} {
		if err := DecodeJSON([]byte(seed), new(Term)); err != nil {
			f.Errorf("%s: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if s := jsontext.Scan(data); json.Valid(data) && (!json.Valid(s.Value()) || s.Finish() != nil) {
			t.Errorf("the scanner does not find the end of %s", data)
		}
		var term Term
		if DecodeJSON(data, &term) == nil {
			if back := trip(t, term); back.String() != term.String() {
				t.Errorf("%v came back as %v", term, back)
			}
		}
	})
}
