package ending

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/value"
)

// A Silence says when a starter should log the peers that nobody seems to serve. That happens once in a conversation.
type Silence struct {
	since  wire.Instant
	logged bool
}

// Check returns the peers to log, once some have been unanswered for a wait. Until then it returns when to ask again, or zero.
func (s *Silence) Check(d *Detector, now wire.Instant, wait time.Duration) (silent []value.ID, again wire.Instant) {
	if s.logged {
		return nil, 0
	}
	silent = d.Unanswered()
	if len(silent) == 0 {
		s.since = 0
		return nil, 0
	}
	s.since = cmp.Or(s.since, now)
	if due := s.since.Add(wait); now < due {
		return nil, due
	}
	s.logged = true
	return silent, 0
}

// A SilenceLog keeps the log to a line a minute for each peer, however many conversations wait for it.
type SilenceLog struct {
	mu     sync.Mutex
	logged map[value.ID]wire.Instant
}

// News returns those of some peers that have not been logged lately, and counts them as logged.
func (l *SilenceLog) News(peers []value.ID, now wire.Instant) []value.ID {
	if len(peers) == 0 {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.logged == nil {
		l.logged = make(map[value.ID]wire.Instant)
	}
	maps.DeleteFunc(l.logged, func(_ value.ID, at wire.Instant) bool { return now.Since(at) > time.Minute })
	peers = slices.DeleteFunc(peers, func(id value.ID) bool { return l.logged[id] != 0 })
	for _, id := range peers {
		l.logged[id] = now
	}
	return peers
}
