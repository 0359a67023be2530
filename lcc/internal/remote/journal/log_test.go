package journal

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// Each case commits some messages and keys, takes some of the messages, commits again and is restored.
func TestWhatIsStoredWhereComesBack(t *testing.T) {
	opening := remotetest.Opening(t)
	for _, c := range []struct {
		name                        string
		messages, size, keys, taken int
		entries                     int
		use                         Use
	}{
		{"a few", 3, 1, 2, 1, 0, Use{}},
		{"many", 20, 1, 0, 5, 1, Use{Live: 15, Spent: 5}},
		{"many, most of them taken", 20, 1, 0, 18, 2, Use{Live: 2, Spent: 18}},
		{"large ones", 3, entryBytes, 0, 0, 3, Use{Live: 3}},
		{"many keys", 0, 0, 20, 0, 1, Use{Live: 20}},
	} {
		var l Log
		for range c.messages {
			l.Add(remotetest.Say(remotetest.Bob, strings.Repeat("x", c.size)))
		}
		for key := range c.keys {
			l.AddKey(fmt.Sprint(key))
		}
		var change backend.Change
		_, first := l.Spill(&change, opening.Cast)
		for serial := range c.taken {
			l.Take(uint32(serial + 1))
		}
		inline, second := l.Spill(&change, opening.Cast)
		entries, read := wire.ReadJournal(change.Append)
		var restored Log
		unread, err := restored.Restore(&entries, &wire.Snapshot{Mailbox: inline.Mailbox, Taken: inline.Taken, Keys: inline.Keys},
			func(wire.Unread) (machine.AnyEnvelope, error) { return remotetest.Say(remotetest.Bob, ""), nil })
		if err := errors.Join(first, second, read, err); err != nil || len(unread) != c.messages-c.taken {
			t.Fatalf("%s: got %d messages and %v", c.name, len(unread), err)
		}
		for i, mail := range unread {
			if got := mail.Head().Serial; int(got) != c.taken+i+1 {
				t.Errorf("%s: message %d has the serial %d", c.name, i, got)
			}
		}
		if use := restored.Use(len(unread)); len(change.Append) != c.entries || use != c.use || l.Use(len(unread)) != use || restored.HasKey("0") != (c.keys > 0) {
			t.Errorf("%s: got %d entries and %+v, want %d and %+v", c.name, len(change.Append), use, c.entries, c.use)
		}
	}
}
