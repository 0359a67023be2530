package acl_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc/acl"
)

// FuzzParse checks that Parse survives any input, and that what it accepts can be passed on unchanged.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`(CFP :sender (agent-identifier :name a@p :addresses (sequence http://p/acc) :X-k v
		:resolvers (sequence (agent-identifier :name df@p))) :receiver (set (agent-identifier :name "b c"))
		:reply-to (set) :content "((say \"hi\"))" :reply-by 20300102T030405006Z :protocol fipa-query)`))
	f.Add([]byte(`(inform :content #3"a)\ :language (sl (level 2)) :encoding e :ontology o :conversation-id -1.5)`))
	f.Add([]byte(`(agree :X-JADE-Encoding Base64 :content "/wA=" :reply-with r :in-reply-to q :reply-by +00000001T000000000)`))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := acl.Parse(data)
		if err != nil {
			return
		}
		text, err := m.MarshalText()
		if year := m.ReplyBy.UTC().Year(); errors.Is(err, acl.ErrUnwritable) || year < 0 || year > 9999 {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		got, err := acl.Parse(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		m.ReplyBy = m.ReplyBy.UTC().Truncate(time.Millisecond)
		if !reflect.DeepEqual(got, m) {
			t.Fatalf("%q:\ngot  %#v\nwant %#v", text, got, m)
		}
	})
}
