package value

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strconv"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// A scalarCodec is for bools, numbers and strings.
type scalarCodec struct{}

func isScalar(kind reflect.Kind) bool {
	return reflect.Bool <= kind && kind <= reflect.Float64 || kind == reflect.String
}

func (scalarCodec) write(dst []byte, v reflect.Value, _ int) ([]byte, error) {
	switch {
	case v.Kind() == reflect.String:
		return jsontext.AppendString(dst, v.String())
	case v.CanInt():
		return strconv.AppendInt(dst, v.Int(), 10), nil
	case v.CanUint():
		return strconv.AppendUint(dst, v.Uint(), 10), nil
	case v.CanFloat():
		return appendFloat(dst, v.Float(), v.Type().Bits())
	}
	return strconv.AppendBool(dst, v.Bool()), nil
}

func (scalarCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if v.Kind() == reflect.String && s.Peek() == '"' {
		v.SetString(string(s.Text()))
		return nil
	}
	if word := s.Value(); !setFromWord(v, word) {
		return misfit(word, v)
	}
	return nil
}

// setFromWord sets a number or a bool, and reports whether it then holds all that the word says.
func setFromWord(v reflect.Value, word []byte) bool {
	switch {
	case v.CanInt():
		n, err := strconv.ParseInt(string(word), 10, v.Type().Bits())
		v.SetInt(n)
		return err == nil
	case v.CanUint():
		n, err := strconv.ParseUint(string(word), 10, v.Type().Bits())
		v.SetUint(n)
		return err == nil
	case v.CanFloat():
		f, err := strconv.ParseFloat(string(word), v.Type().Bits())
		v.SetFloat(f)
		return err == nil && keepsDigits(f, v.Type().Bits(), word)
	case v.Kind() == reflect.Bool:
		v.SetBool(string(word) == "true")
		return v.Bool() || string(word) == "false"
	}
	return false
}

// keepsDigits reports whether f, the nearest float of its size to word, is all that word says. That fails for
// a float64 that is read as a float32, and for an integer that is too long for either.
func keepsDigits(f float64, bits int, word []byte) bool {
	const exactDigits = 15 // every integer this short is a float64
	var room [32]byte
	if len(word) > exactDigits && !bytes.ContainsAny(word, ".eE") {
		return bytes.Equal(word, strconv.AppendFloat(room[:0], f, 'f', -1, bits)) || bytes.Equal(word, strconv.AppendFloat(room[:0], f, 'f', 0, bits))
	}
	if bits == 64 {
		return true
	}
	wide, _ := strconv.ParseFloat(string(word), 64)
	shortest, _ := strconv.ParseFloat(string(strconv.AppendFloat(room[:0], f, 'e', -1, bits)), 64)
	return wide == shortest || wide == f
}

// appendFloat chooses between digits and an exponent where encoding/json does.
func appendFloat(dst []byte, f float64, bits int) ([]byte, error) {
	if err := checkFinite(f); err != nil {
		return dst, err
	}
	least, most := 1e-6, 1e21
	if bits == 32 {
		least, most = float64(float32(least)), float64(float32(most))
	}
	if abs := math.Abs(f); abs == 0 || least <= abs && abs < most {
		return strconv.AppendFloat(dst, f, 'f', -1, bits), nil
	}
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	if last := len(dst) - 1; string(dst[last-3:last]) == "e-0" {
		dst = append(dst[:last-1], dst[last])
	}
	return dst, nil
}

func checkFinite(f float64) error {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return fmt.Errorf("JSON has no form for %v", f)
	}
	return nil
}

// A quotedCodec is for a field with the option string, whose JSON is put into a JSON string.
type quotedCodec struct{ inner codec }

func (c quotedCodec) write(dst []byte, v reflect.Value, depth int) ([]byte, error) {
	text, err := c.inner.write(nil, v, depth)
	if err != nil {
		return dst, err
	}
	return jsontext.AppendString(dst, string(text))
}

func (c quotedCodec) read(s *jsontext.Scanner, v reflect.Value) error {
	if s.Peek() != '"' {
		return fmt.Errorf("got %.40s, want a string, as the field's tag says", s.Value())
	}
	text := s.Text()
	if checkJSON(text) != nil {
		return misfit(text, v)
	}
	return readAll(c.inner, text, v)
}
