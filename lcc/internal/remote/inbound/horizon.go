package inbound

import (
	"sync"

	"github.com/lccgen/lccgen/lcc/internal/wire"
)

// A Horizon is a time by which all mail that was stored is settled, or is in this process. A drain moves it on. To give a
// packet back to the network moves it back, since this process may later run the machine that the packet is for. It is safe for concurrent use.
type Horizon struct {
	mu sync.Mutex
	at wire.Instant
	// next is where the drain that is running will move it.
	next wire.Instant
}

// Covers reports whether a time is within the horizon.
func (h *Horizon) Covers(t wire.Instant) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return t <= h.at
}

// Advance calls drain, which must wait for the mail that was stored by now. It is called by one goroutine at a time.
func (h *Horizon) Advance(now wire.Instant, drain func() error) error {
	h.mu.Lock()
	h.next = now
	h.mu.Unlock()
	if err := drain(); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.at = max(h.at, h.next)
	return nil
}

// GiveBack has settle forward each packet or ask for it again, and moves the horizon to before them.
func (h *Horizon) GiveBack(packets []*Packet, settle func(*Packet)) {
	for _, p := range packets {
		before := p.Stored - 1
		settle(p)
		h.mu.Lock()
		h.at, h.next = min(h.at, before), min(h.next, before)
		h.mu.Unlock()
	}
}
