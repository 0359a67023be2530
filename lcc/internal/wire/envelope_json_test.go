package wire

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/value"
)

// A plainEnvelope is an envelope as encoding/json reads and writes it, with none of our methods.
type plainEnvelope struct {
	Format       int64             `json:"format"`
	Conversation string            `json:"conversation"`
	Began        int64             `json:"began"`
	Opening      json.RawMessage   `json:"opening,omitempty"`
	Seq          int64             `json:"seq"`
	Messages     []json.RawMessage `json:"messages,omitempty"`
	End          string            `json:"end,omitzero"`
	Report       *plainReport      `json:"report,omitzero"`
	Over         string            `json:"over,omitzero"`
	Ask          bool              `json:"ask"`
	Ack          int64             `json:"ack"`
	Full         bool              `json:"full"`
	Closed       bool              `json:"closed"`
	Probe        bool              `json:"probe"`
	Sent         int64             `json:"sent"`
	Timer        int64             `json:"timer"`
	Wake         string            `json:"wake"`
	Cancel       bool              `json:"cancel"`
	Resume       bool              `json:"resume"`
	Outside      json.RawMessage   `json:"outside,omitempty"`
	Key          string            `json:"key"`
}

type plainReport struct {
	Number int64               `json:"number"`
	State  string              `json:"state"`
	Moved  int64               `json:"moved"`
	Until  int64               `json:"until"`
	Counts map[string][2]int64 `json:"counts"`
}

// plain returns the values of an envelope. It returns false if a raw part, which Parse leaves to later checks, is not JSON.
func plain(t *testing.T, e *Envelope) (p plainEnvelope, ok bool) {
	t.Helper()
	p = plainEnvelope{
		Format: format, Conversation: string(e.Conversation), Began: int64(e.Began), Opening: e.Opening, Seq: e.Seq,
		End: string(e.End), Over: string(e.Over), Ask: e.Ask, Ack: e.Ack, Full: e.Full, Closed: e.Closed,
		Probe: e.Probe, Sent: e.Sent, Timer: int64(e.Timer), Wake: e.Wake,
		Cancel: e.Cancel, Resume: e.Resume, Outside: e.Outside, Key: e.Key,
	}
	if e.Opening != nil && !json.Valid(e.Opening) || e.Outside != nil && !json.Valid(e.Outside) || e.Messages != nil && json.Unmarshal(e.Messages, &p.Messages) != nil {
		return p, false
	}
	if int64(len(p.Messages)) != e.Count {
		t.Fatalf("counted %d messages in %s, want %d", e.Count, e.Messages, len(p.Messages))
	}
	if e.Report != nil {
		r := e.Report
		p.Report = &plainReport{r.Number, activityNames[r.State], int64(r.Moved), int64(r.Until), map[string][2]int64{}}
		for peer, traffic := range r.Counts {
			p.Report.Counts[string(peer)] = [2]int64{traffic.Sent, traffic.Received}
		}
	}
	return p, true
}

// text spells equal envelopes alike, whatever the spacing of their raw parts.
func (p plainEnvelope) text(t *testing.T) []byte {
	t.Helper()
	if p.Report != nil && p.Report.Counts == nil {
		p.Report.Counts = map[string][2]int64{}
	}
	text, err := json.Marshal(p)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func expectJSONReads(t *testing.T, data, want []byte) {
	t.Helper()
	var p plainEnvelope
	if err := decodeStrictly(data, &p); err != nil || !json.Valid(data) {
		t.Fatalf("encoding/json refuses %q: %v", data, err)
	}
	got := p.text(t)
	if !bytes.Equal(got, want) {
		t.Fatalf("encoding/json reads %q as %s, want %s", data, got, want)
	}
}

func expectParseReads(t *testing.T, data, want []byte) {
	t.Helper()
	var e Envelope
	if err := e.Parse(data); err != nil {
		t.Fatalf("Parse refuses %q: %v", data, err)
	}
	p, _ := plain(t, &e)
	got := p.text(t)
	if !bytes.Equal(got, want) {
		t.Fatalf("Parse reads %q as %s, want %s", data, got, want)
	}
}

// expectBothWays checks that each of our code and encoding/json reads what the other writes of an envelope.
func expectBothWays(t *testing.T, e *Envelope, want []byte) {
	t.Helper()
	expectJSONReads(t, NewHead(nil, string(e.Conversation), e.Began).Enclose(nil, e.Opening, e.AppendBody(nil)), want)
	expectParseReads(t, want, want)
	var indented bytes.Buffer
	if err := json.Indent(&indented, want, "\r", " \t"); err != nil {
		t.Fatal(err)
	}
	expectParseReads(t, indented.Bytes(), want)
}

// FuzzEnvelopeTextAgainstJSON starts from text, to find what Parse accepts and encoding/json reads otherwise.
func FuzzEnvelopeTextAgainstJSON(f *testing.F) {
	const head = `{"format":1,"conversation":"c","began":5,`
	for _, seed := range envelopeSeeds {
		f.Add([]byte(seed))
	}
	for _, rest := range []string{
		`"w\u0061ke":"\ud83d\ude00\ud800\/<"}`,
		` "seq" : 1 , "messages" : [ "]\\" , [ 1e3 ] , null ] } `,
		`"opening":}`,
		`"opening":?,"opening":{}}`,
		`"seq":1,"messages":[?],"messages":[1]}`,
		`"report":{"number":1,"state":"idle","until":2},"report":{"number":1,"state":"busy"}}`,
		`"report":{"number":1,"state":"idle","counts":{"a":[1,2],"a":[3,4]},"counts":{"":[0,0]}}}`,
	} {
		f.Add([]byte(head + rest))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var e Envelope
		if e.Parse(data) != nil {
			return
		}
		p, ok := plain(t, &e)
		if !ok {
			return
		}
		want := p.text(t)
		expectJSONReads(t, data, want)
		expectBothWays(t, &e, want)
	})
}

// FuzzEnvelopeValuesAgainstJSON starts from values, to find a valid envelope that Parse refuses or that is written wrongly.
func FuzzEnvelopeValuesAgainstJSON(f *testing.F) {
	f.Add("c", "", uint64(0), uint8(0))
	f.Add("é\"\\", "<\x00\u2028\x7f{[", uint64(jsontext.MaxCount), uint8(255))
	f.Fuzz(func(t *testing.T, name, text string, number uint64, bits uint8) {
		if name == "" || CheckName(name) != nil || !utf8.ValidString(text) {
			return
		}
		count := int64(number & jsontext.MaxCount)
		quoted, err := json.Marshal(text)
		if err != nil {
			t.Fatal(err)
		}
		e := Envelope{
			Conversation: []byte(name), Began: Instant(max(count, 1)), Opening: []byte(`{"starter":` + string(quoted) + `}`),
			Seq: max(count, 1), Messages: []byte(`[` + string(quoted) + `,{}]`), Count: 2,
			End:  []End{"", EndFinished, EndFailed, EndCancelled}[bits%4],
			Over: []Over{"", OverFinished, OverDeadlock, OverIdle, OverLost}[bits%5],
			Ask:  bits&16 != 0, Full: bits&32 != 0, Closed: bits&64 != 0, Probe: bits&128 != 0,
			Ack: count / 2, Sent: count / 3, Timer: Instant(count / 5), Wake: text,
			Report: &Report{
				Number: max(count, 1), State: rules.Activity(int(bits) % len(activityNames)), Moved: Instant(count / 7), Until: Instant(count / 11),
				Counts: map[value.ID]Traffic{value.ID(name): {count, 0}, value.ID(text): {1, count}},
			},
		}
		p, _ := plain(t, &e)
		expectBothWays(t, &e, p.text(t))
	})
}
