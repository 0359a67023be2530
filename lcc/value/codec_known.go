package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// knownCodec returns nil unless t is a type whose methods need no checking, or would lose something that can be kept.
func knownCodec(t reflect.Type) codec {
	switch t {
	case reflect.TypeFor[Term]():
		return typedCodec[Term]{func(dst []byte, t *Term) ([]byte, error) { return t.appendJSON(dst, 0) }, (*Term).UnmarshalJSON}
	case reflect.TypeFor[time.Time]():
		return typedCodec[time.Time]{appendTime, readTime}
	case reflect.TypeFor[json.RawMessage]():
		return typedCodec[json.RawMessage]{appendRaw, readRaw}
	case reflect.TypeFor[json.Number]():
		return typedCodec[json.Number]{appendNumber, readNumber}
	case reflect.TypeFor[big.Float]():
		return typedCodec[big.Float]{appendBigFloat, readBigFloat}
	}
	return nil
}

type typedCodec[T any] struct {
	append func(dst []byte, v *T) ([]byte, error)
	set    func(v *T, data []byte) error
}

func (c typedCodec[T]) write(dst []byte, v reflect.Value, _ int) ([]byte, error) {
	return c.append(dst, v.Addr().Interface().(*T))
}

func (c typedCodec[T]) read(s *jsontext.Scanner, v reflect.Value) error {
	return c.set(v.Addr().Interface().(*T), s.Value())
}

// appendTime keeps the instant and the offset from UTC. RFC 3339 has no seconds in an offset, and package time
// drops them, which moves the instant. Zones had such offsets before standard time, and those times go as UTC.
func appendTime(dst []byte, t *time.Time) ([]byte, error) {
	if _, offset := t.Zone(); offset%60 != 0 {
		t = new(t.UTC())
	}
	text, err := t.AppendText(append(dst, '"'))
	return append(text, '"'), err
}

func readTime(t *time.Time, data []byte) error {
	if string(data) == null {
		return misfit(data, reflect.ValueOf(*t))
	}
	return t.UnmarshalJSON(data)
}

func appendRaw(dst []byte, raw *json.RawMessage) ([]byte, error) {
	if len(*raw) == 0 {
		return dst, errors.New("an empty json.RawMessage is not JSON: give it the text null, or make it a nil field of a struct")
	}
	// White space would not outlast a snapshot, and the bytes may be under a signature.
	text, err := appendCompact(dst, *raw)
	if err == nil && !bytes.Equal(text[len(dst):], *raw) {
		err = errors.New("a json.RawMessage would lose its white space: pass it through json.Compact, or send it as []byte")
	}
	return text, err
}

// readRaw drops the white space that a peer in another language may send, so that what it reads can be stored.
func readRaw(raw *json.RawMessage, data []byte) (err error) {
	*raw, err = appendCompact(nil, data)
	return err
}

func appendNumber(dst []byte, n *json.Number) ([]byte, error) {
	if *n == "" {
		return dst, errors.New("an empty json.Number would come back as 0")
	}
	return jsontext.Append(dst, n)
}

func readNumber(n *json.Number, data []byte) error {
	if string(data) == null {
		return misfit(data, reflect.ValueOf(*n))
	}
	return json.Unmarshal(data, n)
}

// A bigFloat is the JSON of a big.Float that its text alone would not restore.
type bigFloat struct {
	Value     string           `json:"value"`
	Precision uint             `json:"precision"`
	Mode      big.RoundingMode `json:"mode,omitzero"`
}

// maxPrecision bounds the memory and time that a few bytes of JSON can ask for.
const maxPrecision = 1 << 16

var errPrecision = fmt.Errorf("a big.Float has a precision of more than %d bits", maxPrecision)

func appendBigFloat(dst []byte, f *big.Float) ([]byte, error) {
	if f.Prec() > maxPrecision {
		return dst, errPrecision
	}
	// Hexadecimal is exact. Decimal is easier to read, but takes long to work out if the exponent is large.
	stored := bigFloat{f.Text('x', -1), f.Prec(), f.Mode()}
	if exponent := f.MantExp(nil); max(exponent, -exponent) <= maxPrecision {
		text := f.Text('g', -1)
		if bigFloatOfText(text).restores(f) {
			return jsontext.AppendString(dst, text)
		}
		if decimal := (bigFloat{text, f.Prec(), f.Mode()}); decimal.restores(f) {
			stored = decimal
		}
	}
	return AppendJSON(dst, &stored)
}

func readBigFloat(f *big.Float, data []byte) error {
	if data[0] == '"' {
		s := jsontext.Scan(data)
		return bigFloatOfText(string(s.Text())).restore(f)
	}
	var stored bigFloat
	if err := DecodeJSON(data, &stored); err != nil {
		return err
	}
	return stored.restore(f)
}

// bigFloatOfText gives text the precision that package big would, unless it has more digits than that holds.
func bigFloatOfText(text string) bigFloat {
	const digitsIn64Bits, bitsPerDigit = 21, 4
	if strings.HasSuffix(text, "Inf") {
		return bigFloat{Value: text}
	}
	mantissa, _, _ := strings.Cut(text, "e")
	if digits := len(strings.TrimLeft(strings.Replace(mantissa, ".", "", 1), "-0")); digits > digitsIn64Bits {
		return bigFloat{Value: text, Precision: uint(min(digits*bitsPerDigit, maxPrecision))}
	}
	return bigFloat{Value: text, Precision: 64}
}

func (b bigFloat) restores(f *big.Float) bool {
	back := new(big.Float)
	return b.restore(back) == nil && back.Cmp(f) == 0 && back.Prec() == f.Prec() && back.Mode() == f.Mode()
}

func (b bigFloat) restore(f *big.Float) error {
	if b.Precision > maxPrecision {
		return errPrecision
	}
	if b.Mode > big.ToPositiveInf {
		return fmt.Errorf("a big.Float has no rounding mode %d", b.Mode)
	}
	err := f.SetPrec(b.Precision).UnmarshalText([]byte(b.Value))
	// Parsing turns a precision of 0 into 64.
	f.SetPrec(b.Precision).SetMode(b.Mode)
	return err
}
