package value

import (
	"encoding/json"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

// stamp and day hide a time from its own methods.
type (
	stamp struct{ at time.Time }
	day   time.Time
)

func (s stamp) MarshalText() ([]byte, error)     { return s.at.MarshalText() }
func (s *stamp) UnmarshalText(text []byte) error { return s.at.UnmarshalText(text) }

func (d day) MarshalText() ([]byte, error) { return []byte(time.Time(d).Format(time.DateOnly)), nil }
func (d *day) UnmarshalText(text []byte) error {
	t, err := time.Parse(time.DateOnly, string(text))
	*d = day(t)
	return err
}

// folded is marshalled in lower case, and says that this does not matter.
type folded string

func (f folded) Equal(g folded) bool          { return strings.EqualFold(string(f), string(g)) }
func (f folded) MarshalText() ([]byte, error) { return []byte(strings.ToLower(string(f))), nil }
func (f *folded) UnmarshalText(text []byte) error {
	*f = folded(text)
	return nil
}

// cleared is a value that is not zero, and that null stands for.
type cleared struct{ Set bool }

func (cleared) MarshalJSON() ([]byte, error) { return []byte("null"), nil }
func (c *cleared) UnmarshalJSON([]byte) error {
	c.Set = true
	return nil
}

// priced embeds a pointer that can marshal itself, but has methods of its own.
type priced struct {
	*big.Int
	Unit string
}

func (p priced) MarshalJSON() ([]byte, error) { return json.Marshal([]any{p.Int, p.Unit}) }
func (p *priced) UnmarshalJSON(data []byte) error {
	return json.Unmarshal(data, &[]any{&p.Int, &p.Unit})
}

type loop []loop

type endless *endless

func TestHowAwkwardValuesAreSpelt(t *testing.T) {
	type sparse struct {
		List []int           `json:",omitempty"`
		Rate float64         `json:",omitempty"`
		Rank negativeIsZero  `json:",omitzero"`
		Raw  json.RawMessage `json:"raw"`
	}
	for want, pointer := range map[string]any{
		`{"a":12}`:                         &map[string]big.Int{"a": *big.NewInt(12)},
		`{"5":"7"}`:                        &map[cents]cents{{5}: {7}},
		`{"value":"0.1","precision":53}`:   new(big.NewFloat(0.1)),
		`"5"`:                              new(new(big.Float).SetInt64(5)),
		`{}`:                               &sparse{},
		`{"List":[],"Rate":-0,"Rank":-1}`:  &sparse{List: []int{}, Rate: negativeZero, Rank: -1},
		`{"raw":null}`:                     &sparse{Raw: []byte("null")},
		`{"Serial":0}`:                     &derived{Base: &Base{}},
		`null`:                             &cleared{true},
		`[12,"EUR"]`:                       &priced{big.NewInt(12), "EUR"},
		`"tea"`:                            new(folded("Tea")),
		`"2026-07-01T12:00:00.000000005Z"`: new(noon.In(time.FixedZone("LMT", 561))),
		`"2026-07-01"`:                     new(day(noon.Truncate(24 * time.Hour))),
	} {
		got, err := AppendJSON(nil, pointer)
		if err != nil || string(got) != want {
			t.Errorf("%T: got %s and %v, want %s", pointer, got, err, want)
		}
		back := reflect.New(reflect.TypeOf(pointer).Elem()).Interface()
		if err := DecodeJSON(got, back); err != nil || !Equal(back, pointer) {
			t.Errorf("%s came back as %v: %v", got, back, err)
		}
	}
}

func TestABigFloatKeepsItsDigits(t *testing.T) {
	if huge := new(big.Float).SetMantExp(third, 1<<30); trip(t, huge).Cmp(huge) != 0 {
		t.Error("a number with a large exponent has changed")
	}
	// Earlier releases stored the digits alone.
	stored, _ := json.Marshal(third)
	var back *big.Float
	if err := DecodeJSON(stored, &back); err != nil || back.SetPrec(third.Prec()).Cmp(third) != 0 {
		t.Errorf("%s is read as %v: %v", stored, back, err)
	}
}

func TestARefusalSaysWhereAndWhy(t *testing.T) {
	ring, cycle, deep := &crate{}, make(loop, 1), loop{}
	ring.Next, cycle[0] = ring, cycle
	for range maxNesting {
		deep = loop{deep}
	}
	for want, pointer := range map[string]any{
		`at Next.Sizes["\xff"]: text is not valid UTF-8`:          &crate{Next: &crate{Sizes: map[string][]int64{"\xff": nil}}},
		`at Total[1]: JSON has no form for NaN`:                   &total[[]float64]{[]float64{1, math.NaN()}},
		`at Total: a json.RawMessage would lose its white space`:  &total[json.RawMessage]{[]byte(`[1, 2]`)},
		`at [0]: an empty json.RawMessage`:                        &[]json.RawMessage{nil},
		`at Total: a value.rounded would come back changed`:       &total[rounded]{19.9},
		`a value.optional would come back changed`:                &optional{Text: "a"},
		`a value.day would come back changed`:                     new(day(noon)),
		`at Total: a *[]int points to a value whose JSON is null`: &total[*[]int]{new([]int)},
		`a *value.cleared points to a value whose JSON is null`:   new(&cleared{true}),
		`at ["a"]: two keys of the map would become one`:          &map[folded]int{"a": 1, "A": 2},
		`a method of struct { *big.Int } panicked`:                &struct{ *big.Int }{big.NewInt(1)},
		`Next.Next...: it holds itself, or is nested more than`:   ring,
		`[0][0]...: it holds itself, or is nested more than`:      &cycle,
		`it holds itself, or is nested more than`:                 &deep,
		`in the field Total, any is an interface, and the type`:   &total[any]{1},
	} {
		if data, err := AppendJSON(nil, pointer); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.40s and %v, want %s", data, err, want)
		}
	}
}

func TestHostileJSONIsRefused(t *testing.T) {
	for data, pointer := range map[string]any{
		`1`:                                      new(endless),
		`{"value":"0.1","precision":4000000000}`: new(big.Float),
		`{"value":"0.1","precision":53,"mode":99}`: new(big.Float),
		`{"Total":1,"Total":2}`:                    new(total[int]),
		`{"Total":"1 2"}`: new(struct {
			Total int `json:",string"`
		}),
		strings.Repeat("[", 20000) + strings.Repeat("]", 20000): new(loop),
	} {
		if DecodeJSON([]byte(data), pointer) == nil {
			t.Errorf("%.40s was read as a %T", data, pointer)
		}
	}
}

func TestATimeOutOfReachIsComparedByItsInstant(t *testing.T) {
	now := time.Now()
	for _, other := range []time.Time{now, now.Round(0), now.UTC(), now.Add(1), now.Round(0).Add(-time.Second), noon, {}} {
		if got, want := compareValues(stamp{now}, stamp{other}), now.Round(0).Compare(other); got != want {
			t.Errorf("%v and %v: got %d, want %d", now, other, got, want)
		}
	}
	if back := trip(t, stamp{now}); !back.at.Equal(now) {
		t.Errorf("%v came back as %v", now, back.at)
	}
}

// tally has a reference that only its methods can copy, and they keep only its keys.
type tally struct{ counts map[string]int }

func (t tally) MarshalText() ([]byte, error) {
	return []byte(strings.Join(slices.Sorted(maps.Keys(t.counts)), " ")), nil
}

func (t *tally) UnmarshalText(text []byte) error {
	t.counts = map[string]int{}
	for key := range strings.FieldsSeq(string(text)) {
		t.counts[key] = 0
	}
	return nil
}

// Generated code copies a value before it is encoded. A copy that had lost something would pass the check.
func TestACopyDoesNotHideALoss(t *testing.T) {
	own := DeepCopy(tally{map[string]int{"tea": 2}})
	if data, err := AppendJSON(nil, &own); own.counts["tea"] != 2 || err == nil {
		t.Errorf("the copy is %v, and is written as %s", own, data)
	}
}

func TestNegativeZeroIsNotLeftOutAsZero(t *testing.T) {
	if IsZero(&negativeZero) || IsZero(&total[[1]float64]{[1]float64{negativeZero}}) || !IsZero(&total[[1]float64]{}) {
		t.Error("IsZero does not tell -0 from 0")
	}
}

// BenchmarkStruct sets the codec beside encoding/json, on a type that both treat alike.
func BenchmarkStruct(b *testing.B) {
	type line struct {
		Item  string
		Count int
		Price float64
	}
	type order struct {
		ID    string
		Due   time.Time
		Lines []line
		Tags  map[string]string
	}
	in := order{"order-7", noon, []line{{"tea", 2, 3.5}, {"Größe \"M\"", 1, 19.9}}, map[string]string{"gift": "yes", "via": "web"}}
	run := func(write func() ([]byte, error), read func([]byte, any) error) func(*testing.B) {
		return func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				data, err := write()
				if err != nil || read(data, new(order)) != nil {
					b.Fatal("the order does not travel")
				}
			}
		}
	}
	room := make([]byte, 0, 512)
	b.Run("codec", run(func() ([]byte, error) { return AppendJSON(room, &in) }, DecodeJSON))
	b.Run("encoding/json", run(func() ([]byte, error) { return json.Marshal(&in) }, json.Unmarshal))
}
