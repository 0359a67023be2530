package wire

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An Entry is one of a machine's journal: changes to its mailbox, keys of outside messages, a packet
// that it has yet to take in, or what keeps it from going on.
type Entry struct {
	Mailbox []Unread `json:"mailbox,omitempty"`
	Taken   []uint32 `json:"taken,omitempty"`
	Keys    []string `json:"keys,omitempty"`
	Held    *Held    `json:"held,omitzero"`
	Trouble *Trouble `json:"trouble,omitzero"`
}

// Held is a packet in a journal. Its envelope is kept byte for byte, since it may not be valid JSON.
type Held struct {
	From     value.ID          `json:"from"`
	Stored   Instant           `json:"stored"`
	Headers  map[string]string `json:"headers,omitempty"`
	Envelope []byte            `json:"envelope"`
}

// A Trouble is why a machine is retrying or parked, or was left in mid-step by a node that stopped. Only the last of a journal counts, and only while the machine's record has a reason.
type Trouble struct {
	Began Instant      `json:"began"` // the conversation
	Since Instant      `json:"since"`
	Error *StoredError `json:"error"`

	// These are set if a handler call has failed.
	Method   string             `json:"method,omitzero"`
	Attempts int                `json:"attempts,omitzero"`
	State    *machine.StateSpec `json:"state,omitzero"`
	// Background is set if the call ran beside the machine, which therefore needs no resume to take mail and timers.
	Background bool `json:"background,omitzero"`

	// These are set if a step is to be taken again.
	Wakes int64 `json:"wakes,omitzero"`
	// Answers holds the calls that have succeeded since the snapshot, oldest first.
	Answers []Answer `json:"answers,omitempty"`
}

// An Answer is what a handler call has returned, and the state in which it left its handler.
type Answer struct {
	Call    string          `json:"call"`
	Results json.RawMessage `json:"results"`
	Handler json.RawMessage `json:"handler,omitempty"`
}

// Text returns the entry as JSON.
func (e *Entry) Text() ([]byte, error) { return jsontext.Append(nil, e) }

// A Journal is the sum of its entries.
type Journal struct {
	Mailbox []Unread
	Taken   []uint32
	Keys    []string
	Held    []*Held
	Trouble *Trouble
	// Troubles counts those that the journal holds.
	Troubles int
}

// ReadJournal stops at an entry that it cannot read. An unknown key is an error.
func ReadJournal(entries [][]byte) (j Journal, _ error) {
	for _, text := range entries {
		var e Entry
		if err := decodeStrictly(text, &e); err != nil {
			return j, fmt.Errorf("its journal: %w", err)
		}
		j.Mailbox = append(j.Mailbox, e.Mailbox...)
		j.Taken = append(j.Taken, e.Taken...)
		j.Keys = append(j.Keys, e.Keys...)
		if e.Held != nil {
			j.Held = append(j.Held, e.Held)
		}
		if e.Trouble != nil && e.Trouble.Error != nil {
			j.Trouble = e.Trouble
			j.Troubles++
		}
	}
	return j, nil
}

// Unread returns the mailbox that a journal and its snapshot hold between them, oldest first.
func (j *Journal) Unread(s *Snapshot) (unread []Unread) {
	taken := make(map[uint32]bool)
	for _, serial := range slices.Concat(j.Taken, s.Taken) {
		taken[serial] = true
	}
	var serial uint32
	for _, kept := range slices.Concat(j.Mailbox, s.Mailbox) {
		serial = cmp.Or(kept.Serial, serial+1) // format 1 has none
		kept.Serial = serial
		if !taken[serial] {
			unread = append(unread, kept)
		}
	}
	return unread
}

// LastSerial returns the highest number that a message of the mailbox has had, as far as it is still stored.
func (j *Journal) LastSerial(s *Snapshot) (serial uint32) {
	for _, kept := range slices.Concat(j.Mailbox, s.Mailbox) {
		serial = cmp.Or(kept.Serial, serial+1)
	}
	return serial
}
