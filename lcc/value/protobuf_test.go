package value_test

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/apipb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/lccgen/lccgen/internal/testutil/protocases"
	"github.com/lccgen/lccgen/lcc/value"
)

// No test of this package may import lccproto.

func TestProtobufWithoutTheAdapter(t *testing.T) { protocases.Run(t) }

func TestProtobufJSONNamesTheImportThatItNeeds(t *testing.T) {
	if err := value.DecodeJSON([]byte(`{"name":"shop"}`), new(*apipb.Api)); err == nil || !strings.Contains(err.Error(), "lcc/lccproto") {
		t.Errorf("got %v", err)
	}
}

// These messages have JSON methods, by which earlier releases stored them.
func TestAStoredStructIsStillRead(t *testing.T) {
	var m *structpb.Struct
	if err := value.DecodeJSON([]byte(`{"a":[1,null]}`), &m); err != nil || len(m.Fields["a"].GetListValue().Values) != 2 {
		t.Errorf("got %v and %v", m, err)
	}
}
