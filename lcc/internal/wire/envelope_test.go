package wire

import (
	"reflect"
	"testing"
)

var envelopeSeeds = []string{
	`{"format":1,"conversation":"c","began":5,"opening":{"starter":"a"},"seq":1,"messages":[{"name":"m/0"}],"end":"failed"}`,
	`{"format":1,"conversation":"é\"","began":5,"report":{"number":2,"state":"asking","until":9,"counts":{"a":[1,2]}},"over":"lost"}`,
	`{"format":1,"conversation":"c","began":5,"ask":true,"ack":3,"full":true,"closed":true,"probe":true,"sent":4,"timer":7,"wake":"w"}`,
}

// FuzzEnvelope checks that whatever is accepted is written so that it reads the same.
func FuzzEnvelope(f *testing.F) {
	for _, seed := range envelopeSeeds {
		if err := new(Envelope).Parse([]byte(seed)); err != nil {
			f.Errorf("%s: %v", seed, err)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var read, again Envelope
		if read.Parse(data) != nil || read.Opening != nil && len(read.Opening) == 0 {
			return
		}
		written := NewHead(nil, string(read.Conversation), read.Began).Enclose(nil, read.Opening, read.AppendBody(nil))
		if err := again.Parse(written); err != nil || !reflect.DeepEqual(read, again) {
			t.Errorf("%s was written as %s, which gives %+v and %v", data, written, again, err)
		}
	})
}
