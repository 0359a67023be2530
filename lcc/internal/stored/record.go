package stored

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// A machineRecord is a stored machine, read as far as that is possible without its protocol's code.
type machineRecord struct {
	at       address
	revision backend.Revision
	state    backend.State
	reason   string
	// snapshot is blank if the machine has not completed a step. Its first packet, in the journal, then says who it is.
	snapshot *wire.Snapshot
	began    wire.Instant
	opening  json.RawMessage
	version  wire.Version // of its snapshot, or else of that packet
	journal  wire.Journal
	held     []heldPacket
}

type heldPacket struct {
	wire.Envelope
	from value.ID
}

// load returns nil if there is no such machine.
func (o *Operator) load(ctx context.Context, at address) (*machineRecord, error) {
	if err := o.usable(ctx); err != nil || at.conversation == "" || wire.CheckName(at.conversation) != nil {
		return nil, err
	}
	stored, err := o.Store.Open(at.Protocol, at.Agent).Load(ctx, at.conversation)
	if err != nil {
		return nil, err
	}
	r := &machineRecord{at: at, revision: stored.Revision, state: stored.State, reason: stored.Reason, snapshot: wire.SkimSnapshot(stored.Snapshot)}
	r.began = r.snapshot.Began
	r.opening = r.snapshot.Opening
	if r.began != 0 {
		r.version = wire.Version(r.snapshot.Fingerprint)
	}
	// A machine whose journal cannot be read is parked, and its reason says so.
	r.journal, _ = wire.ReadJournal(stored.Journal)
	if trouble := r.trouble(); trouble != nil && trouble.Method == "" && r.state != backend.Parked {
		r.reason = "" // its last process has stopped in mid-step, and nothing is wrong with it
	}
	for _, held := range r.journal.Held {
		packet := heldPacket{from: held.From}
		if packet.Parse(held.Envelope) != nil {
			continue
		}
		// An id may be used again while the tombstone of its last conversation is still stored.
		reusesID := r.state == backend.Parked && r.snapshot.End != nil && r.snapshot.Peers == nil && packet.Began > r.began
		if packet.Opening != nil && (r.began == 0 || reusesID) {
			r.began = packet.Began
			r.opening = packet.Opening
			r.snapshot = &wire.Snapshot{Headers: held.Headers, Early: r.snapshot.Early}
			r.version = r.snapshot.Headers.Version()
		}
		r.held = append(r.held, packet)
	}
	if trouble := r.trouble(); trouble != nil {
		r.began = cmp.Or(r.began, trouble.Began)
	}
	if r.began == 0 && r.state != backend.Parked {
		return nil, nil
	}
	return r, nil
}

// takeOver makes the record, and not the store, one of a version of its protocol.
func (r *machineRecord) takeOver(p *machine.Protocol) error {
	if r.snapshot.Began == 0 && r.version.AuthorFor(p) == wire.OtherVersion {
		return rules.OtherVersion(p.Name, r.version.Writer(), p.Fingerprint)
	}
	if r.snapshot.Fingerprint != p.Fingerprint {
		r.snapshot.Until = 0 // the later version may wait for longer
	}
	return r.snapshot.TakeOver(p, 0)
}

// trouble returns what keeps the machine from going on, or nil.
func (r *machineRecord) trouble() *wire.Trouble {
	if r.reason == "" {
		return nil
	}
	return r.journal.Trouble
}

func (r *machineRecord) describe() driver.MachineInfo {
	s := r.snapshot
	info := driver.MachineInfo{Protocol: r.at.Protocol, Version: r.version.Writer(), Conversation: r.at.conversation, Agent: r.at.Agent, Role: s.Role, Headers: s.Headers.Users()}
	var opening struct {
		Starter value.ID              `json:"starter"`
		Cast    map[string][]value.ID `json:"cast"`
	}
	// Whatever cannot be read is left out.
	_ = json.Unmarshal(r.opening, &opening)
	_ = json.Unmarshal(s.Machine, &info.Variables)
	info.Cast = opening.Cast
	info.Starter = opening.Starter == info.Agent || s.End != nil && s.End.Starter
	for role, ids := range info.Cast {
		if slices.Contains(ids, info.Agent) {
			info.Role = role
		}
	}
	info.Since = cmp.Or(s.Moved, r.began).TimeOrZero()
	if s.End != nil {
		describeEnd(&info, s.End)
		return info
	}

	info.Deadline = s.Until.TimeOrZero()
	info.Unread = r.unread()
	info.Status = driver.Runnable
	if s.Resting != "" && (r.state == backend.Waiting || len(r.untaken(r.held)) <= s.Unreadable.Packets) {
		_ = info.Status.UnmarshalText([]byte(s.Resting))
		info.Asking = s.AsksHandler
	}
	states := r.states(info.Variables)
	if trouble := r.trouble(); trouble != nil {
		info.Status = driver.Retrying
		info.Asking = false
		info.Since = trouble.Since.Time()
		info.Method = trouble.Method
		info.Attempts = trouble.Attempts
		if trouble.State != nil {
			states = []*machine.StateSpec{trouble.State}
			// The other variables stay as they were when the step began.
			if name, err := json.Marshal(trouble.State.Name); err == nil && info.Variables != nil {
				info.Variables["@state"] = name
			}
		}
	}
	if r.state == backend.Parked {
		info.Status = driver.Parked
	}
	info.Error = r.reason
	if r.reason == "" && s.Unreadable.Packets > 0 {
		info.Error = "it has a message that cannot be read: " + s.Unreadable.Reason
	}
	info.SetPlaces(states, func(id value.ID) bool { return s.Peers[id] != nil && s.Peers[id].End != "" })
	return info
}

func describeEnd(info *driver.MachineInfo, end *wire.Ending) {
	info.Status = driver.Finished
	delete(info.Variables, machine.HandlerKey)
	if end.Error == nil {
		info.SetOutcome()
		return
	}
	info.Status = driver.Failed
	info.Error = end.Error.Text
	if end.Error.State != "" {
		info.Places = []driver.Place{{State: end.Error.State}}
	}
}

// states has only a name to give for a snapshot of the first format.
func (r *machineRecord) states(variables map[string]json.RawMessage) []*machine.StateSpec {
	var name string
	if len(r.snapshot.States) == 0 && json.Unmarshal(variables["@state"], &name) == nil {
		return []*machine.StateSpec{{Name: name}}
	}
	return r.snapshot.States
}

// unread returns the mailbox, and then the messages that wait to be put in it.
func (r *machineRecord) unread() (mail []driver.Mail) {
	add := func(from value.ID, text []byte) {
		var message struct {
			Name string          `json:"name"`
			Args json.RawMessage `json:"args"`
		}
		_ = json.Unmarshal(text, &message) // one that cannot be read still counts
		mail = append(mail, driver.Mail{From: from, Message: message.Name, Args: message.Args})
	}
	for _, kept := range r.journal.Unread(r.snapshot) {
		add(kept.From, kept.Message)
	}
	for _, packet := range r.untaken(slices.Concat(r.held, r.early())) {
		var messages []json.RawMessage
		if packet.Outside != nil {
			add("", packet.Outside)
		} else if json.Unmarshal(packet.Messages, &messages) == nil {
			for _, message := range messages {
				add(packet.from, message)
			}
		}
	}
	return mail
}

// untaken returns, once each, those of some packets that have mail which the machine has yet to take in.
func (r *machineRecord) untaken(packets []heldPacket) (left []heldPacket) {
	type identity struct {
		from value.ID
		seq  int64
		key  string
	}
	seen := make(map[identity]bool)
	for _, packet := range packets {
		id, peer := identity{packet.from, packet.Seq, packet.Key}, r.snapshot.Peers[packet.from]
		switch {
		case packet.Began != r.began || !packet.IsMail() || seen[id]:
		case packet.Outside != nil && !r.hasTaken(packet.Key), packet.Outside == nil && (peer == nil || packet.Seq > peer.Received):
			left = append(left, packet)
			seen[id] = true
		}
	}
	return left
}

// early returns the packets that came before their turn.
func (r *machineRecord) early() (packets []heldPacket) {
	for _, early := range r.snapshot.Early {
		if packet := (heldPacket{from: early.From}); packet.Parse(early.Envelope) == nil {
			packets = append(packets, packet)
		}
	}
	return packets
}

// hasTaken reports whether the machine has been given an outside message with a key.
func (r *machineRecord) hasTaken(key string) bool {
	return slices.Contains(r.snapshot.Keys, key) || slices.Contains(r.journal.Keys, key)
}
