package backendtest

import (
	"context"
	"io"
	"os"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/backend"
)

// A holder is a member in a process that a test can kill. It offers heldKind,
// owns the active machine heldConversation, and settles no delivery.
type holder struct {
	*child
	id backend.MemberID
	// lines has the member's id, and then the data of each delivery.
	lines chan string
}

const (
	heldKind         = "any \xff text"
	heldConversation = "held"
)

func (s site) startHolder(agent lcc.ID) holder {
	s.Helper()
	h := holder{lines: make(chan string, 1<<10)}
	h.child = startChild(s, childConfig{Config: s.config, Job: holderJob, ID: agent}, h.lines)
	h.id = backend.MemberID(receive(s, "the holder's id", h.lines))
	return h
}

func (h holder) expect(s site, data string) {
	s.Helper()
	got := receive(s, "a delivery to the holder", h.lines)
	if got != data {
		s.Fatalf("the holder got %q, want %q", got, data)
	}
}

func runHolder(d Driver, c childConfig) error {
	ctx := context.Background()
	network, store, err := d.Open(ctx, c.Config)
	if err != nil {
		return err
	}
	m, err := store.Join(protocol, c.ID, func() {})
	if err != nil {
		return err
	}
	m.Offer([]string{heldKind})
	if err := m.Commit(ctx, []backend.Change{{Conversation: heldConversation, State: backend.Active}})[0].Err; err != nil {
		return err
	}
	lines := make(chan string, 1<<10)
	lines <- string(m.ID())
	_, err = network.Listen(protocol, c.ID, func(d backend.Delivery) { lines <- string(d.Packet().Data) })
	if err != nil {
		return err
	}
	go func() {
		for line := range lines {
			printLine(line)
		}
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
