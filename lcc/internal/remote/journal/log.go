// Package journal decides what of a machine's unread mail goes in its snapshot, and what in its journal.
//
// So that the cost of a step does not grow with unread mail, a snapshot holds only the latest changes to the mailbox. When those
// are many, they move to the journal. So do the keys of outside messages. When most of the journal is of no more use, it is written afresh.
package journal

import (
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A Log is what a session knows of how its mailbox and its keys are stored.
type Log struct {
	serial  uint32                // of the latest message
	recent  []machine.AnyEnvelope // unread, and not in the journal
	taken   []uint32              // from the journal, which does not say so yet
	entered int                   // messages in the journal, taken or not

	keys        []string // oldest first
	hasKey      map[string]bool
	keysEntered int // how many of them the journal holds
}

const (
	// A snapshot holds at most this many changes, and bytes of them.
	inlineMail  = 16
	inlineBytes = 16 << 10
	// entryBytes is where a journal's entry is cut, if it has more than one message.
	entryBytes = 256 << 10
)

// Add gives a message its serial number, and keeps it.
func (l *Log) Add(mail machine.AnyEnvelope) {
	l.serial++
	mail.Head().Serial = l.serial
	l.recent = append(l.recent, mail)
}

// Take says that the machine has read a message.
func (l *Log) Take(serial uint32) {
	if i := slices.IndexFunc(l.recent, func(mail machine.AnyEnvelope) bool { return mail.Head().Serial == serial }); i >= 0 {
		l.recent = slices.Delete(l.recent, i, i+1)
	} else {
		l.taken = append(l.taken, serial)
	}
}

// AddKey remembers the key of an outside message. Such a message has no sequence number, so its key drops repeats.
func (l *Log) AddKey(key string) {
	if l.hasKey == nil {
		l.hasKey = make(map[string]bool)
	}
	if !l.hasKey[key] {
		l.hasKey[key] = true
		l.keys = append(l.keys, key)
	}
}

// HasKey reports whether AddKey has been given a key.
func (l *Log) HasKey(key string) bool { return l.hasKey[key] }

// A Use counts what a journal holds that is still needed, and what is not.
type Use struct{ Live, Spent int }

// Use needs the size of the mailbox, which is zero for a machine that is not live.
func (l *Log) Use(unread int) Use {
	live := max(unread-len(l.recent), 0)
	return Use{Live: live + l.keysEntered, Spent: l.entered - live}
}

// Clear says that the journal is being emptied, and what is in the mailbox.
func (l *Log) Clear(unread []machine.AnyEnvelope) {
	l.recent = unread
	l.taken = nil
	l.entered = 0
	l.keysEntered = 0
}

// Final returns what the snapshot of a machine that has ended is to hold. That is
// only its latest keys, for a sender that repeats the very message which ended it.
func (l *Log) Final() wire.Entry { return wire.Entry{Keys: l.keys[max(len(l.keys)-inlineMail, 0):]} }

// Spill returns what the snapshot of a live machine is to hold, and adds the rest to a change's entries.
func (l *Log) Spill(change *backend.Change, cast *machine.Cast) (inline wire.Entry, _ error) {
	entries, size, total := []wire.Entry{{Taken: l.taken}}, 0, 0
	for _, mail := range l.recent {
		text, err := wire.AppendMessage(nil, cast, mail)
		if err != nil {
			return inline, err
		}
		if size > entryBytes {
			entries = append(entries, wire.Entry{})
			size = 0
		}
		last := &entries[len(entries)-1]
		unread := wire.Unread{Serial: mail.Head().Serial, Message: text}
		if from := mail.Head().From.Agent(); from != wire.FromOutside {
			unread.From = cast.IDs[from]
		}
		last.Mailbox = append(last.Mailbox, unread)
		size += len(text)
		total += len(text)
	}
	if len(l.recent)+len(l.taken) <= inlineMail && total <= inlineBytes {
		inline = entries[0]
		entries = nil
	} else {
		l.entered += len(l.recent)
		l.recent = nil
		l.taken = nil
	}
	if len(l.keys)-l.keysEntered > inlineMail {
		entries = append(entries, wire.Entry{Keys: l.keys[l.keysEntered:]})
		l.keysEntered = len(l.keys)
	}
	inline.Keys = l.keys[l.keysEntered:]
	for i := range entries {
		text, err := entries[i].Text()
		if err != nil {
			return inline, err
		}
		change.Append = append(change.Append, text)
	}
	return inline, nil
}

// Restore fills an empty log. It returns the unread messages of a live machine, oldest first, as decode reads them.
func (l *Log) Restore(j *wire.Journal, s *wire.Snapshot, decode func(wire.Unread) (machine.AnyEnvelope, error)) (unread []machine.AnyEnvelope, _ error) {
	for _, key := range slices.Concat(j.Keys, s.Keys) {
		l.AddKey(key)
	}
	l.keysEntered = min(len(j.Keys), len(l.keys))
	if s.End != nil {
		return nil, nil
	}
	l.entered = len(j.Mailbox)
	l.taken = s.Taken
	l.serial = j.LastSerial(s)
	lastEntered := j.LastSerial(new(wire.Snapshot))
	for _, kept := range j.Unread(s) {
		mail, err := decode(kept)
		if err != nil {
			return nil, err
		}
		mail.Head().Serial = kept.Serial
		unread = append(unread, mail)
		if kept.Serial > lastEntered {
			l.recent = append(l.recent, mail)
		}
	}
	return unread, nil
}
