package ownership

import (
	"context"
	"sync"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
)

// A Search looks through the store for machines that no packet will bring: the active ones whose
// owner has gone, and the parked ones. It runs whenever the processes or their services change.
type Search struct {
	Store *Store
	Ctx   context.Context
	// Ready is closed when the search may begin, and Stopped reports whether it is no longer wanted.
	Ready   <-chan struct{}
	Stopped func() bool
	// Found is given each machine that has no owner.
	Found func(conversation string)
	// Failed is given an error of the store, and returns how long to wait before the next try.
	Failed func(error) time.Duration

	mu        sync.Mutex
	changes   int
	searching bool
}

// mostLoading keeps a search through many machines from starting them all at once.
const mostLoading = 256

// Changed has the whole store searched after this call. It does not block.
func (s *Search) Changed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes++
	if !s.searching {
		s.searching = true
		go s.runUntilCurrent()
	}
}

// Changes counts the calls of Changed.
func (s *Search) Changes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changes
}

func (s *Search) wanted() bool { return s.Ctx.Err() == nil && !s.Stopped() }

func (s *Search) runUntilCurrent() {
	if driver.WaitFor(s.Ctx, s.Ready) != nil {
		return
	}
	for current := false; !current; {
		changes := s.Changes()
		err := s.list(backend.Active)
		if err == nil {
			err = s.list(backend.Parked)
		}
		if !s.wanted() {
			return
		}
		if err != nil {
			s.pause(s.Failed(err))
			continue
		}
		s.mu.Lock()
		current = s.changes == changes
		s.searching = !current
		s.mu.Unlock()
	}
}

func (s *Search) list(state backend.State) error {
	for cursor := ""; s.wanted(); {
		page, next, err := s.Store.Member.List(s.Ctx, state, cursor)
		if err != nil {
			return err
		}
		for _, entry := range page {
			if entry.Owner == "" {
				s.Found(entry.Conversation)
			}
		}
		if next == "" {
			break
		}
		cursor = next
		for s.Store.loading.Load() > mostLoading && s.Ctx.Err() == nil {
			s.pause(5 * time.Millisecond)
		}
	}
	return nil
}

func (s *Search) pause(length time.Duration) {
	select {
	case <-time.After(length):
	case <-s.Ctx.Done():
	}
}
