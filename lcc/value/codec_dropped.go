package value

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
)

// Most UnmarshalJSON methods call encoding/json, which drops a key that no field has.

// mostProbes bounds the work on one value, which is read once more for each key that is in doubt.
const mostProbes = 64

// checkNothingDropped returns an error if the method that has set v from data has ignored a key.
//
// A key is in doubt if v is now written without it. The method may have moved its value to another field, which is
// how a type reads its older forms. So the key counts as ignored only if v comes out the same without it.
func (c methodCodec) checkNothingDropped(data []byte, v reflect.Value) error {
	again, err := c.marshal(nil, v, 0)
	if err != nil || bytes.Equal(data, again) {
		return nil // a value that cannot be written is reported when it is next stored
	}
	stored, written := jsontext.Scan(data), jsontext.Scan(again)
	probes := 0
	return missingMembers(readOutline(&stored), readOutline(&written), func(m *outline) error {
		probes++
		if probes > mostProbes {
			return nil
		}
		err := checkComesBack(v, func(back reflect.Value) error { return c.unmarshal(m.removeFrom(data), back) })
		if err == nil {
			return fmt.Errorf("the method UnmarshalJSON of %s ignores the key %.40q", v.Type(), m.key)
		}
		return nil
	})
}

// An outline is the shape of a JSON value.
type outline struct {
	key        string // for a member of an object
	start, end int    // of a member, with the comma that must go with it
	isObject   bool
	isEmpty    bool // it holds nothing but nulls, zeros and the like, whose loss no probe can show
	parts      []*outline
}

func readOutline(s *jsontext.Scanner) *outline {
	o := new(outline)
	switch s.Peek() {
	case '{':
		o.isObject = true
		start := s.Offset() + 1
		for key := range s.Keys() {
			member := readOutline(s)
			member.key, member.start, member.end = string(key), start, s.Offset()
			if len(o.parts) == 0 && s.Peek() == ',' {
				member.end = s.Offset() + 1
			}
			start = s.Offset()
			o.parts = append(o.parts, member)
		}
	case '[':
		for range s.Elements() {
			o.parts = append(o.parts, readOutline(s))
		}
	default:
		o.isEmpty = slices.Contains([]string{null, "false", "0", `""`}, string(s.Value()))
		return o
	}
	o.isEmpty = !slices.ContainsFunc(o.parts, func(part *outline) bool { return !part.isEmpty })
	return o
}

// removeFrom returns the JSON from which the member m was read, without it.
func (m *outline) removeFrom(data []byte) []byte { return slices.Concat(data[:m.start], data[m.end:]) }

// missingMembers calls check for each member of stored that has no counterpart in written, until that fails.
func missingMembers(stored, written *outline, check func(*outline) error) error {
	if stored.isObject != written.isObject {
		return nil
	}
	if !stored.isObject {
		for i := range min(len(stored.parts), len(written.parts)) {
			if err := missingMembers(stored.parts[i], written.parts[i], check); err != nil {
				return atIndex(i, err)
			}
		}
		return nil
	}
	kept := make(map[string]*outline, len(written.parts))
	for _, m := range written.parts {
		kept[m.key] = m
	}
	for _, m := range stored.parts {
		if counterpart := kept[m.key]; counterpart != nil {
			if err := missingMembers(m, counterpart, check); err != nil {
				return atKey(m.key, err)
			}
		} else if !m.isEmpty {
			if err := check(m); err != nil {
				return err
			}
		}
	}
	return nil
}
