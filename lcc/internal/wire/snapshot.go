package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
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
	Excused     Instant         `json:"excused,omitzero"`
	Until       Instant         `json:"until,omitzero"`
	Asking      bool            `json:"asking,omitzero"`

	Headers Headers `json:"headers,omitempty"`
	// Unversioned is set if the machine has joined on a packet that named no version.
	Unversioned bool `json:"unversioned,omitzero"`
	// Submitted is set until the starter has had its first turn.
	Submitted bool `json:"submitted,omitzero"`

	// These four are only for those who inspect the machine.
	States      []*machine.StateSpec `json:"states,omitempty"`
	Resting     string               `json:"resting,omitzero"`
	AsksHandler bool                 `json:"asks_handler,omitzero"`
	Unreadable  Unreadable           `json:"unreadable,omitzero"`

	Machine      json.RawMessage `json:"machine,omitempty"`
	Lanes        *machine.Lanes  `json:"lanes,omitzero"`
	Calls        uint64          `json:"calls,omitzero"`
	Wakes        int64           `json:"wakes,omitzero"`
	Tasks        map[int]string  `json:"tasks,omitempty"`
	Keys         []string        `json:"keys,omitempty"`
	TakenOutside int64           `json:"taken_outside,omitzero"`
	Mailbox      []Unread        `json:"mailbox,omitempty"`
	Taken        []uint32        `json:"taken,omitempty"`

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
	Serial  uint32          `json:"serial,omitzero"`
	From    value.ID        `json:"from"`
	Message json.RawMessage `json:"message"`
}

// Unreadable counts the packets that the journal holds because the machine cannot read them, and gives the reason for one.
type Unreadable struct {
	Packets int    `json:"packets"`
	Reason  string `json:"reason"`
}

// Early is an envelope that came before its turn.
type Early struct {
	From     value.ID        `json:"from"`
	Stored   Instant         `json:"stored,omitzero"`
	Version  Version         `json:"version,omitzero"`
	Envelope json.RawMessage `json:"envelope"`
}

// Outgoing is the body of an envelope, and all who are to get it.
type Outgoing struct {
	To    []value.ID `json:"to"`
	Opens bool       `json:"opens,omitzero"`
	Body  Body       `json:"body"`
}

// HasMessages reports whether the envelope has any, or may have as it cannot be read.
func (o Outgoing) HasMessages() bool {
	var e Envelope
	return e.Parse(NewHead(nil, "any", 1).Enclose(nil, nil, o.Body)) != nil || e.Count > 0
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

// OwedAlways, as the Owed of an ending, makes OnEnd due for whoever loads the snapshot.
const OwedAlways = "*"

// Failure returns the error of a machine that has failed, or nil.
func (s *Snapshot) Failure(conversation string, agent value.ID) error {
	if s.End == nil || s.End.Error == nil {
		return nil
	}
	return &rules.Error{Conversation: conversation, Agent: agent, Role: s.Role, State: s.End.Error.State, Err: s.End.Error}
}

// snapshotFormat is what is written. Format 1 has no journal, and none of the keys that go with it.
const snapshotFormat = 2

// ParseSnapshot reads a snapshot of any format so far. An unknown key is an error.
func ParseSnapshot(data []byte) (*Snapshot, error) {
	var s Snapshot
	err := decodeStrictly(data, &s)
	switch {
	case s.Format == 1:
		// It does not say what the machine waits for, so assume what keeps a timer and a wake from losing.
		s.Until, s.Asking = s.Alarm, true
	case s.Format != snapshotFormat && (err == nil || s.Format != 0):
		return nil, fmt.Errorf("got format %d, want at most %d", s.Format, snapshotFormat)
	}
	return &s, err
}

// Text returns the snapshot as JSON.
func (s *Snapshot) Text() ([]byte, error) {
	s.Format = snapshotFormat
	return jsontext.Append(make([]byte, 0, 768), s)
}

// SkimSnapshot reads what it can of a snapshot that may not be readable as a whole, and leaves the rest zero.
func SkimSnapshot(data []byte) *Snapshot {
	var s Snapshot
	_ = json.Unmarshal(data, &s)
	return &s
}

// StarterOf returns the agent that an opening names as the starter, or "".
func StarterOf(opening []byte) value.ID {
	var o struct {
		Starter value.ID `json:"starter"`
	}
	_ = json.Unmarshal(opening, &o)
	return o.Starter
}

func decodeStrictly[T any](data []byte, v *T) error {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return d.Decode(v)
}
