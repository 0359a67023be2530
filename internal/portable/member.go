package portable

import (
	"reflect"
	"slices"
	"strings"
	"unicode"
)

// A Member says how a field appears in the JSON object of its struct. It follows encoding/json.
type Member struct {
	Key string
	// Flattened is set for an embedded struct, whose own fields appear in its place. It then has no key.
	Flattened bool
	// These are the options omitempty, omitzero and string of the field's tag.
	OmitEmpty, OmitZero, Quoted bool
}

// MemberOf returns the member for a field of a struct that passes [Check].
func MemberOf[T Type[T]](field Field[T]) Member {
	words := strings.Split(field.Tag.Get("json"), ",")
	key, options := words[0], words[1:]
	if key == "" || strings.ContainsFunc(key, isBadInKey) {
		// The fields of a protobuf message are its own affair, so an embedded one goes under its name.
		if inner := target(field.Type); field.Embedded && inner.Kind() == reflect.Struct && !IsProtobuf(inner) {
			return Member{Flattened: true}
		}
		key = field.Name
	}
	return Member{
		Key:       key,
		OmitEmpty: slices.Contains(options, "omitempty"),
		OmitZero:  slices.Contains(options, "omitzero"),
		Quoted:    slices.Contains(options, "string"),
	}
}

// isBadInKey reports whether encoding/json ignores the name in a tag that has this character.
func isBadInKey(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
}
