package lccproto

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/lccgen/lccgen/internal/testutil/protocases"
	"github.com/lccgen/lccgen/lcc/value"
)

func TestMessages(t *testing.T) { protocases.Run(t) }

type offer struct {
	*apipb.Api
	Wait  *durationpb.Duration
	Sizes map[string]wrapperspb.Int64Value
}

func TestMessagesAreWrittenAsProtobufJSON(t *testing.T) {
	in := offer{protocases.API(), &durationpb.Duration{Seconds: 90}, map[string]wrapperspb.Int64Value{"a": {Value: 5}}}
	const want = `{"Api":{"name":"shop","methods":[{"name":"buy","requestStreaming":true}]},"Wait":"90s","Sizes":{"a":"5"}}`
	if got, err := value.AppendJSON(nil, &in); err != nil || string(got) != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
	var back offer
	if err := value.DecodeJSON([]byte(want), &back); err != nil || !value.Equal(back, value.DeepCopy(in)) {
		t.Errorf("got %v and %v", back, err)
	}
	if got := value.TermOf(in.Wait).String(); got != `"90s"` {
		t.Errorf("a term prints it as %s", got)
	}
}

func TestTheBinaryFormIsRead(t *testing.T) {
	var m *apipb.Api
	if err := value.DecodeJSON([]byte(`{"@protobuf":"CgRzaG9w"}`), &m); err != nil || !proto.Equal(m, &apipb.Api{Name: "shop"}) {
		t.Errorf("got %v and %v", m, err)
	}
}

func TestAFieldThatAMessageLacksIsNotDropped(t *testing.T) {
	err := value.DecodeJSON([]byte(`{"Api":{"methods":[{"price":12}]}}`), new(offer))
	if err == nil || !strings.Contains(err.Error(), "at Api: ") || !strings.Contains(err.Error(), `"price"`) {
		t.Errorf("got %v, want an error that names Api and price", err)
	}
}
