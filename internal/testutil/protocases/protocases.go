// Package protocases tests how the runtime treats protobuf messages. The same must hold with and
// without package lccproto, and since an import lasts for a whole program, two test programs call it.
package protocases

import (
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lccgen/lccgen/lcc/value"
)

// Run tries messages of several kinds, alone and nested.
func Run(t *testing.T) {
	try(t, "nested messages", API)
	try(t, "an empty message", func() *apipb.Api { return new(apipb.Api) })
	try(t, "an unknown field", func() *apipb.Api {
		m := API()
		m.Methods[0].ProtoReflect().SetUnknown(unknownField)
		return m
	})
	try(t, "an Any of a type that the program lacks", func() *anypb.Any { return &anypb.Any{TypeUrl: "example.com/Gone", Value: unknownField} })
	try(t, "a duration out of range", func() *durationpb.Duration { return &durationpb.Duration{Seconds: math.MaxInt64} })
	try(t, "a required field left out", func() *descriptorpb.UninterpretedOption_NamePart {
		return &descriptorpb.UninterpretedOption_NamePart{NamePart: new("a")}
	})
	try(t, "NaN", func() *wrapperspb.DoubleValue { return wrapperspb.Double(math.NaN()) })
	try(t, "a null", structpb.NewNullValue)
	try(t, "JSON that looks like the binary form", func() *structpb.Struct {
		return &structpb.Struct{Fields: map[string]*structpb.Value{"@protobuf": structpb.NewStringValue("")}}
	})
	t.Run("messages that differ", testDifferent)
	t.Run("a copy shares nothing", testCopy)
	t.Run("bad text", func(t *testing.T) {
		_, err := value.AppendJSON(nil, &holder[*apipb.Api]{One: &apipb.Api{Name: "\xff"}})
		if err == nil || !strings.Contains(err.Error(), "at One: ") {
			t.Errorf("got %v, want an error at One", err)
		}
	})
	t.Run("a dynamic message", func(t *testing.T) {
		m := dynamicpb.NewMessage(API().ProtoReflect().Descriptor())
		if own := value.DeepCopy(m); !proto.Equal(m, own) || value.CheckPortable(&m) == nil {
			t.Error("it must be copied, and must not travel")
		}
	})
}

// unknownField is the number 7 in field 15.
var unknownField = []byte{15 << 3, 7}

// API returns a message that holds others.
func API() *apipb.Api {
	return &apipb.Api{Name: "shop", Methods: []*apipb.Method{{Name: "buy", RequestStreaming: true}}}
}

type holder[M proto.Message] struct {
	One   M
	None  M
	List  []M
	ByKey map[string]M
	Term  value.Term
}

func hold[M proto.Message](build func() M) holder[M] {
	return holder[M]{One: build(), List: []M{build()}, ByKey: map[string]M{"a": build()}, Term: value.TermOf(build())}
}

func (h holder[M]) check(t *testing.T, how string, want M) {
	t.Helper()
	inTerm, _ := value.As[M](h.Term)
	for _, got := range []M{h.One, h.List[0], h.ByKey["a"], inTerm} {
		if !proto.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", how, got, want)
		}
	}
	if h.None.ProtoReflect().IsValid() {
		t.Errorf("%s: a nil message is no longer nil", how)
	}
}

func try[M proto.Message](t *testing.T, name string, build func() M) {
	t.Run(name, func(t *testing.T) {
		// Protobuf keeps notes in a message that it has measured, which are no part of its value.
		fresh, used := hold(build), hold(build)
		size := proto.Size(used.One)
		if !value.Equal(fresh, used) || !value.Equal(struct{ hidden M }{build()}, struct{ hidden M }{used.One}) {
			t.Error("two equal messages compare as different")
		}
		if got := value.SizeOf(used.One); got != size {
			t.Errorf("the size is %d, want %d", got, size)
		}
		value.DeepCopy(used).check(t, "copied", build())

		var back holder[M]
		data, err := value.AppendJSON(nil, &used)
		if err == nil {
			err = value.DecodeJSON(data, &back)
		}
		if err != nil {
			t.Fatal(err)
		}
		back.check(t, string(data), build())
		if !value.Equal(back, fresh) || back.Term.String() != fresh.Term.String() {
			t.Errorf("%v came back as %v", fresh, back)
		}
	})
}

func testDifferent(t *testing.T) {
	renamed, extended := API(), API()
	renamed.Methods[0].Name = "sell"
	extended.ProtoReflect().SetUnknown(unknownField)
	for _, other := range []*apipb.Api{renamed, extended, {}, nil} {
		a, b := value.TermOf(API()), value.TermOf(other)
		if value.Equal(API(), other) || a.Compare(b) == 0 || a.Compare(b) != -b.Compare(a) {
			t.Errorf("%v and %v are not in order", a, b)
		}
	}
}

func testCopy(t *testing.T) {
	type embeds struct {
		*apipb.Api
		Any proto.Message
	}
	original := embeds{API(), API()}
	own := value.DeepCopy(original)
	original.Methods[0].Name = "sell"
	original.Any.(*apipb.Api).Methods[0].Name = "sell"
	if !proto.Equal(own.Api, API()) || !proto.Equal(own.Any, API()) {
		t.Errorf("a change has reached the copy: %v", own)
	}
}
