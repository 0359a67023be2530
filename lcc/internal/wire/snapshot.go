package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Snapshot is one machine as a store holds it.
type Snapshot struct {
	Format      int             `json:"format"`
	Fingerprint string          `json:"fingerprint,omitzero"`
	Began       Instant         `json:"began,omitzero"`
	Role        string          `json:"role,omitzero"`
	Opening     json.RawMessage `json:"opening,omitempty"`
	Moved       Instant         `json:"moved,omitzero"`
	Alarm       Instant         `json:"alarm,omitzero"`

	Machine json.RawMessage `json:"machine,omitempty"`
	Lanes   *machine.Lanes  `json:"lanes,omitzero"`
	Calls   uint64          `json:"calls,omitzero"`
	Wakes   int64           `json:"wakes,omitzero"`
	Mailbox []Unread        `json:"mailbox,omitempty"`

	Peers  map[value.ID]*Peer `json:"peers,omitzero"`
	Early  []Early            `json:"early,omitempty"`
	Outbox []Outgoing         `json:"outbox,omitempty"`

	Reports    int64   `json:"reports,omitzero"`
	ReportedAt Instant `json:"reported_at,omitzero"`
	Unreported bool    `json:"unreported,omitzero"`

	End  *Ending `json:"end,omitzero"`
	Over bool    `json:"over,omitzero"`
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
	Opens bool       `json:"opens,omitzero"`
	Body  Body       `json:"body"`
}

// A Body is the result of [Envelope.AppendBody]. It is stored as an object.
type Body []byte

// MarshalJSON writes that object.
func (b Body) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, "{%s}", bytes.TrimPrefix(b, []byte(","))), nil
}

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
	Sent     int64 `json:"sent,omitzero"`     // items
	Received int64 `json:"received,omitzero"` // items
	Taken    int64 `json:"taken,omitzero"`    // messages
	Heard    bool  `json:"heard,omitzero"`    // so the peer has the opening
	Closed   bool  `json:"closed,omitzero"`   // the peer has ended, though it owes no notice
	End      End   `json:"end,omitzero"`

	// The sender asks for an ack after each half of its window, and waits if the
	// second half fills before the first is answered.
	Load  int   `json:"load,omitzero"`
	Asked int64 `json:"asked,omitzero"`
	Acked int64 `json:"acked,omitzero"`

	Report *Report `json:"report,omitzero"` // the peer's latest, at the starter
}

// An Ending is what a snapshot says of a machine that has ended.
type Ending struct {
	Starter bool         `json:"starter,omitzero"`
	Error   *StoredError `json:"error,omitzero"`
	Owed    string       `json:"owed,omitzero"`
	Cause   string       `json:"cause,omitzero"`
}

// ParseSnapshot reads a snapshot. An unknown key is an error.
func ParseSnapshot(data []byte) (*Snapshot, error) {
	var s Snapshot
	err := decodeStrictly(data, &s)
	if s.Format != format && (err == nil || s.Format != 0) {
		return nil, fmt.Errorf("got format %d, want %d", s.Format, format)
	}
	return &s, err
}

// Text returns the snapshot as JSON.
func (s *Snapshot) Text() ([]byte, error) {
	s.Format = format
	return encode(s)
}

// encode leaves characters such as < as they are, so that a snapshot grows no larger than its parts.
func encode[T any](v *T) ([]byte, error) {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	err := e.Encode(v)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

func decodeStrictly[T any](data []byte, v *T) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(v)
}
