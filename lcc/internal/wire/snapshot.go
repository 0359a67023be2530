package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Snapshot is one machine as a store holds it.
type Snapshot struct {
	Format      int             `json:"format"`
	Fingerprint string          `json:"fingerprint"`
	Began       Instant         `json:"began"`
	Role        string          `json:"role"`
	Opening     json.RawMessage `json:"opening"`
	Moved       Instant         `json:"moved"`
	Alarm       Instant         `json:"alarm"`

	Machine json.RawMessage `json:"machine"`
	Lanes   *machine.Lanes  `json:"lanes"`
	Calls   uint64          `json:"calls"`
	Wakes   int64           `json:"wakes"`
	Mailbox []Unread        `json:"mailbox"`

	Peers  map[value.ID]*Peer `json:"peers"`
	Early  []Early            `json:"early"`
	Outbox []Outgoing         `json:"outbox"`

	Reports    int64   `json:"reports"`
	ReportedAt Instant `json:"reported_at"`
	Unreported bool    `json:"unreported"`

	End  *Ending `json:"end"`
	Over bool    `json:"over"`
}

// Unread is a message in the mailbox.
type Unread struct {
	From    value.ID        `json:"from"`
	Message json.RawMessage `json:"message"`
}

// Early is an envelope that came before its turn.
type Early struct {
	From     value.ID        `json:"from"`
	Envelope json.RawMessage `json:"envelope"`
}

// Outgoing is the body of an envelope, and all who are to get it.
type Outgoing struct {
	To    []value.ID `json:"to"`
	Opens bool       `json:"opens"`
	Body  Body       `json:"body"`
}

// A Body is the result of [Envelope.AppendBody]. It is stored as an object.
type Body []byte

// UnmarshalJSON reads that object.
func (b *Body) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return fmt.Errorf("the body %.40s is not an object", data)
	}
	if members := bytes.TrimSpace(data[1 : len(data)-1]); len(members) > 0 {
		*b = append(Body{','}, members...)
	}
	return nil
}

// A Peer is what an agent keeps of its dealings with another.
type Peer struct {
	Sent     int64 `json:"sent"`     // items
	Received int64 `json:"received"` // items
	Taken    int64 `json:"taken"`    // messages
	Heard    bool  `json:"heard"`    // so the peer has the opening
	Closed   bool  `json:"closed"`   // the peer has ended, though it owes no notice
	End      End   `json:"end"`

	// The sender asks for an ack after each half of its window, and waits if the
	// second half fills before the first is answered.
	Load  int   `json:"load"`
	Asked int64 `json:"asked"`
	Acked int64 `json:"acked"`

	Report *Report `json:"report"` // the peer's latest, at the starter
}

// An Ending is what a snapshot says of a machine that has ended.
type Ending struct {
	Starter bool         `json:"starter"`
	Error   *StoredError `json:"error"`
	Owed    string       `json:"owed"`
	Cause   string       `json:"cause"`
}

// ParseSnapshot reads a snapshot. An unknown key is an error.
func ParseSnapshot(data []byte) (*Snapshot, error) {
	var s Snapshot
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err := d.Decode(&s)
	if s.Format != format && (err == nil || s.Format != 0) {
		return nil, fmt.Errorf("got format %d, want %d", s.Format, format)
	}
	return &s, err
}

// Text returns the snapshot as JSON. It does without encoding/json, which would scan each payload again.
func (s *Snapshot) Text() []byte {
	b := make([]byte, 0, 512+len(s.Opening)+len(s.Machine)+80*len(s.Peers))
	b = jsontext.PutCount(append(b, '{'), "format", format)
	b = jsontext.PutText(b, "fingerprint", s.Fingerprint)
	b = jsontext.PutCount(b, "began", s.Began)
	b = jsontext.PutText(b, "role", s.Role)
	b = jsontext.PutJSON(b, "opening", s.Opening)
	b = jsontext.PutJSON(b, "machine", s.Machine)
	if s.End != nil {
		b = jsontext.PutFlag(append(jsontext.PutKey(b, "end"), '{'), "starter", s.End.Starter)
		b = putPlain(b, "error", s.End.Error)
		b = append(jsontext.PutText(jsontext.PutText(b, "owed", s.End.Owed), "cause", s.End.Cause), '}')
	}
	b = jsontext.PutCount(b, "calls", s.Calls)
	b = jsontext.PutCount(b, "wakes", s.Wakes)
	b = putPlain(b, "lanes", s.Lanes)
	b = putObjects(b, "mailbox", s.Mailbox, func(b []byte, m Unread) []byte {
		return jsontext.PutJSON(jsontext.PutText(b, "from", m.From), "message", m.Message)
	})
	b = jsontext.PutFlag(b, "over", s.Over)
	b = jsontext.PutCount(b, "moved", s.Moved)
	b = jsontext.PutCount(b, "alarm", s.Alarm)
	b = jsontext.PutCount(b, "reports", s.Reports)
	b = jsontext.PutCount(b, "reported_at", s.ReportedAt)
	b = jsontext.PutFlag(b, "unreported", s.Unreported)
	if s.Peers != nil {
		b = append(jsontext.PutKey(b, "peers"), '{')
		for id, peer := range s.Peers {
			b = peer.append(jsontext.PutName(b, id))
		}
		b = append(b, '}')
	}
	b = putObjects(b, "outbox", s.Outbox, func(b []byte, o Outgoing) []byte {
		b = jsontext.PutFlag(putIDs(jsontext.PutKey(b, "to"), o.To), "opens", o.Opens)
		b = append(jsontext.PutKey(b, "body"), '{')
		return append(append(b, bytes.TrimPrefix(o.Body, []byte(","))...), '}')
	})
	b = putObjects(b, "early", s.Early, func(b []byte, e Early) []byte {
		return jsontext.PutJSON(jsontext.PutText(b, "from", e.From), "envelope", e.Envelope)
	})
	return append(b, '}')
}

func (p *Peer) append(b []byte) []byte {
	b = jsontext.PutCount(append(b, '{'), "sent", p.Sent)
	b = jsontext.PutCount(b, "received", p.Received)
	b = jsontext.PutCount(b, "taken", p.Taken)
	b = jsontext.PutFlag(b, "heard", p.Heard)
	b = jsontext.PutFlag(b, "closed", p.Closed)
	b = jsontext.PutText(b, "end", p.End)
	b = jsontext.PutCount(b, "load", p.Load)
	b = jsontext.PutCount(b, "asked", p.Asked)
	b = jsontext.PutCount(b, "acked", p.Acked)
	if p.Report != nil {
		b = p.Report.Append(jsontext.PutKey(b, "report"))
	}
	return append(b, '}')
}

// putPlain appends a member unless it is nil. T holds only numbers and valid text, which cannot fail to encode.
func putPlain[T any](b []byte, key string, v *T) []byte {
	if v == nil {
		return b
	}
	text, _ := json.Marshal(v)
	return jsontext.PutJSON(b, key, text)
}

// putObjects appends an array of objects, unless it is empty.
func putObjects[T any](b []byte, key string, items []T, putMembers func([]byte, T) []byte) []byte {
	if len(items) == 0 {
		return b
	}
	b = append(jsontext.PutKey(b, key), '[')
	for _, item := range items {
		b = append(putMembers(append(jsontext.PutComma(b), '{'), item), '}')
	}
	return append(b, ']')
}
