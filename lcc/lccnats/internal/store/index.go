package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// An entry of the index is only a hint, since it is written before its head and deleted after
// the next. It counts if the head names it.

const (
	// baseHeader holds the sequence number of the head that the commit of an entry replaces.
	baseHeader = "Lcc-Base"
	// inheritedEntry names the entry of a machine that an earlier release stored.
	inheritedEntry = "inherited"

	// abandonedAge is the age at which an entry is no longer taken to belong to a commit that is under way.
	abandonedAge = time.Hour
)

func entryWrite(h *streams.Home, subject, conversation string, base uint64) streams.Write {
	header := nats.Header{baseHeader: {strconv.FormatUint(base, 10)}}
	return streams.Write{Msg: nats.Msg{Subject: subject, Header: header, Data: []byte(conversation)}, Home: h}
}

// List deletes the stale entries that it meets.
func (m *Member) List(ctx context.Context, state backend.State, cursor string) ([]backend.Entry, string, error) {
	return listPage(state, cursor, func(from uint64) ([]backend.Entry, string, error) {
		h, err := m.homeToRead(ctx)
		if err != nil {
			return nil, "", err
		}
		if err := m.indexInherited(ctx, h); err != nil {
			return nil, "", err
		}
		page, next, waste, err := m.listEntries(ctx, h.Scan, h, state, from)
		m.collect(h, waste)
		return page, next, err
	})
}

// A cursor is the sequence number at which a page begins. It follows headsCursor in a listing that reads heads.
const headsCursor = "h"

func cursorAfter(msg *jetstream.RawStreamMsg) string { return strconv.FormatUint(msg.Sequence+1, 10) }
func isOfHeads(cursor string) bool                   { return strings.HasPrefix(cursor, headsCursor) }

// listPage checks the arguments of a listing, and begins it again if the stream has been made anew.
func listPage(state backend.State, cursor string, listFrom func(uint64) ([]backend.Entry, string, error)) ([]backend.Entry, string, error) {
	from, err := strconv.ParseUint(cmp.Or(strings.TrimPrefix(cursor, headsCursor), "0"), 10, 64)
	if err != nil {
		return nil, "", fmt.Errorf("lccnats: the cursor %q is not of this store", cursor)
	}
	if !isListed(state) {
		return nil, "", fmt.Errorf("lccnats: machines in the state %d are not listed", state)
	}
	for {
		page, next, err := listFrom(from)
		if !errors.Is(err, streams.ErrHomeLost) {
			return page, next, err
		}
		from = 0
	}
}

// A scanner is [streams.Home.Scan] or [streams.Home.ScanSparse].
type scanner func(ctx context.Context, filter string, from uint64, visit func(*jetstream.RawStreamMsg) bool) error

func (m *machines) listEntries(ctx context.Context, scan scanner, h *streams.Home, state backend.State, from uint64) (page []backend.Entry, next string, waste []garbage, _ error) {
	var checks []*entryCheck
	var running sync.WaitGroup
	err := scan(ctx, m.everyPlace(h).entry(stateNames[state], "*"), from, func(msg *jetstream.RawStreamMsg) bool {
		check := new(entryCheck)
		checks = append(checks, check)
		running.Go(func() { *check = m.checkEntry(ctx, h, state, msg) })
		if len(checks) == streams.PageSize {
			next = cursorAfter(msg)
		}
		return next == ""
	})
	running.Wait()
	for _, check := range checks {
		err = cmp.Or(err, check.err)
		if check.entry != nil {
			page = append(page, *check.entry)
		}
		if !check.garbage.isEmpty() {
			waste = append(waste, check.garbage)
		}
	}
	if err != nil {
		return nil, "", nil, err
	}
	return page, next, waste, nil
}

// everyPlace makes filters that match all the endpoint's machines.
func (m *machines) everyPlace(h *streams.Home) place {
	return place{h.Root, names.Token(m.endpoint.Protocol), "*"}
}

// An entryCheck is what a look at its head has shown about an entry.
type entryCheck struct {
	entry   *backend.Entry // nil if it is not to be listed
	garbage garbage
	err     error
}

func (m *machines) checkEntry(ctx context.Context, h *streams.Home, state backend.State, msg *jetstream.RawStreamMsg) (check entryCheck) {
	conversation, name := string(msg.Data), names.LastToken(msg.Subject)
	at := m.place(h, conversation)
	stored, _, err := readHead(ctx, h, at)
	if err != nil {
		return entryCheck{err: err}
	}
	// A machine that stays active gives up an inherited entry for one that the listing may have missed.
	if stored.state == state && (stored.entry == name || name == inheritedEntry) {
		check.entry = &backend.Entry{Conversation: conversation, Reason: stored.reason}
		check.entry.Owner, check.err = m.user.ownerOf(ctx, stored)
	}
	underWay := msg.Header.Get(baseHeader) == strconv.FormatUint(stored.seq, 10) && time.Since(m.client.Clock.ToLocal(msg.Time)) < abandonedAge
	if stored.entry != name && !underWay {
		check.garbage = garbage{at: at, subjects: []string{msg.Subject}}
		if !stored.hasParts() {
			check.garbage.partsBelow = cmp.Or(stored.seq, msg.Sequence)
		}
	}
	return check
}
