package acl_test

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lccgen/lccgen/internal/testutil/acltest"
	"github.com/lccgen/lccgen/lcc/acl"
)

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(3000) {
		want := acltest.Message(seed)
		text, err := want.MarshalText()
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, err := acl.Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q:\ngot  %#v, %v\nwant %#v", text, got, err, want)
		}
	}
}

func TestParseEveryParameter(t *testing.T) {
	got, err := acl.Parse([]byte(` (Query-IF :Conversation-ID -1.5 :x-Trace #3"a b
		:SENDER ( Agent-Identifier :addresses (SEQUENCE http://a/acc "http://b/acc") :name "7 up" :X-k v
			:resolvers (sequence (agent-identifier :name df@p)))
		:receiver (set (agent-identifier :name b)(agent-identifier :name c)) :reply-to (set (agent-identifier :name d))
		:content "a\n \"b\"" :language (sl ")" (2)) :encoding e :ontology o :protocol fipa-query
		:reply-with r :in-reply-to q :reply-by 20300102t030405006z)` + "\r\n"))
	want := &acl.Message{
		Act: "query-if",
		Sender: acl.Agent{
			Name: "7 up", Addresses: []string{"http://a/acc", "http://b/acc"},
			Resolvers: []acl.Agent{{Name: "df@p"}}, Extra: map[string]string{"k": "v"},
		},
		Receivers: []acl.Agent{{Name: "b"}, {Name: "c"}}, ReplyTo: []acl.Agent{{Name: "d"}},
		Content: `a\n "b"`, Language: `(sl ")" (2))`, Encoding: "e", Ontology: "o", Protocol: "fipa-query",
		ConversationID: "-1.5", ReplyWith: "r", InReplyTo: "q",
		ReplyBy: time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.UTC), Extra: map[string]string{"Trace": "a b"},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v\nwant %#v", got, err, want)
	}
}

func TestContentForms(t *testing.T) {
	for content, want := range map[string]string{
		`10`:       `(inform :content "10")`,
		`a\"b\n`:   `(inform :content "a\\"b\n")`,
		`é😀`:       `(inform :content "é😀")`,
		`C:\`:      `(inform :content #3"C:\)`,
		`é\`:       `(inform :X-JADE-Encoding Base64 :content "w6lc")`,
		"\xff\x00": `(inform :X-JADE-Encoding Base64 :content "/wA=")`,
	} {
		if got, err := (&acl.Message{Act: "inform", Content: content}).MarshalText(); string(got) != want {
			t.Errorf("%q: got %s, %v, want %s", content, got, err, want)
		}
	}
}

func TestFinalBackslashFromJADE(t *testing.T) {
	m, err := acl.Parse([]byte(`(INFORM :content "\"C:\" :protocol p)`))
	if err != nil || m.Content != `"C:\` || m.Protocol != "p" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestLocalAndRelativeDates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for date, want := range map[string]time.Time{
			"20300102T030405006":   time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.Local),
			"+00000001T000090005":  time.Now().Add(24*time.Hour + 90*time.Second + 5*time.Millisecond),
			"-00000000T010000000Z": time.Now().Add(-time.Hour),
		} {
			m, err := acl.Parse([]byte("(cfp :reply-by " + date + ")"))
			if err != nil || !m.ReplyBy.Equal(want) {
				t.Errorf("%s: got %+v, %v, want %v", date, m, err, want)
			}
		}
	})
}

func TestParseErrors(t *testing.T) {
	const resolver = "(agent-identifier :name a :resolvers (sequence "
	for _, c := range []struct{ text, want string }{
		{``, `byte 0: got the end of the text, want "("`},
		{`(:content x)`, `byte 1: got ":content", want an act`},
		{`(cfp`, `want ")"`},
		{`(cfp) x`, `want nothing after the message`},
		{`(cfp :colour red)`, `unknown parameter ":colour"`},
		{`(cfp :content a :CONTENT b)`, `":content" is repeated`},
		{`(cfp :x-a 1 :X-a 2)`, `":X-a" is repeated`},
		{`(cfp :content)`, `got ")", want a value`},
		{`(cfp :content "a)`, `no closing quote`},
		{`(cfp :content #9"a)`, `claims 9 bytes, but 2 remain`},
		{`(cfp :content #-1"a)`, `want a length`},
		{`(cfp :content #99999999999999999999"a)`, `want a length`},
		{`(cfp :sender bo)`, `got "bo", want "(agent-identifier"`},
		{`(cfp :sender (agent-identifier))`, `no name`},
		{`(cfp :receiver (agent-identifier :name a))`, `want "(set"`},
		{`(cfp :reply-by soon)`, `want a date`},
		{`(cfp :reply-by 20301301T000000000Z)`, `out of range`},
		{`(cfp :reply-by 00010101T000000000Z)`, `out of range`},
		{`(cfp :X-JADE-Encoding Base64 :content "!")`, `illegal base64`},
		{`(cfp :X-JADE-Encoding hex)`, `want Base64`},
		{`(cfp :language ` + strings.Repeat("(", 1000), `brackets nest more than 32 deep`},
		{`(cfp :sender ` + strings.Repeat(resolver, 1000), `resolvers nest more than 32 deep`},
		{`(cfp)` + strings.Repeat(" ", acl.MaxSize), `larger than`},
	} {
		if _, err := acl.Parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.50q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestMarshalErrors(t *testing.T) {
	cycle := []acl.Agent{{Name: "a"}, {Name: "b"}}
	cycle[0].Resolvers, cycle[1].Resolvers = cycle, cycle
	for want, m := range map[string]acl.Message{
		`got act ""`:                   {},
		`got act "CFP"`:                {Act: "CFP"},
		":receiver: an agent has no":   {Act: "cfp", Receivers: []acl.Agent{{}}},
		":sender: an agent has no":     {Act: "cfp", Sender: acl.Agent{Addresses: []string{"a"}}},
		"nest more than":               {Act: "cfp", Receivers: cycle},
		":ontology: text must be":      {Act: "cfp", Ontology: `é\`},
		"must be one word":             {Act: "cfp", Extra: map[string]string{"a :content": "b"}},
		"is reserved":                  {Act: "cfp", Extra: map[string]string{"JADE-Encoding": "Base64"}},
		":reply-by: the date is out o": {Act: "cfp", ReplyBy: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)},
		"larger than":                  {Act: "cfp", Content: strings.Repeat("a", acl.MaxSize)},
	} {
		if _, err := m.MarshalText(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
