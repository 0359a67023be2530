package streams

import (
	"cmp"
	"context"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// A scan costs in proportion to what lies between the matches, while asking for the subjects
// that match costs in proportion to their number. Only the scan shows cheaply which is less.

const (
	// WideGap is the distance between two matches that takes the server about a millisecond.
	WideGap = 4096
	// MostWideGaps is how many of those a scan crosses before it asks for the subjects.
	MostWideGaps = 2

	// PageSize is the most matches in one page of a listing.
	PageSize = 128
)

// ScanSparse is faster than a scan if a few matches lie far apart. It may miss those that are written meanwhile.
func (h *Home) ScanSparse(ctx context.Context, filter string, from uint64, visit func(*jetstream.RawStreamMsg) bool) error {
	if from > 0 {
		// A whole page has matched already.
		return h.Scan(ctx, filter, from, visit)
	}
	var last uint64
	gaps := 0
	wanted := true
	err := h.Scan(ctx, filter, 0, func(msg *jetstream.RawStreamMsg) bool {
		if last > 0 && msg.Sequence-last > WideGap {
			gaps++
		}
		last = msg.Sequence
		wanted = visit(msg)
		return wanted && gaps < MostWideGaps
	})
	if err != nil || !wanted || gaps < MostWideGaps {
		return err
	}
	total, err := h.countSubjects(ctx, filter)
	if err != nil {
		return err
	}
	if total > PageSize {
		return h.Scan(ctx, filter, last+1, visit)
	}
	all, err := h.ReadAll(ctx, filter)
	for _, msg := range all {
		if msg.Sequence > last && !visit(msg) {
			break
		}
	}
	return err
}

// ReadAll returns the messages that match a filter and are not deleted, in order.
func (h *Home) ReadAll(ctx context.Context, filter string) (all []*jetstream.RawStreamMsg, _ error) {
	subjects, err := h.Subjects(ctx, filter)
	if err != nil {
		return nil, err
	}
	for _, subject := range subjects {
		msg, err := h.Read(ctx, subject, 0)
		if err != nil {
			return nil, err
		}
		if msg.Sequence != 0 && !IsDeleted(msg) {
			all = append(all, msg)
		}
	}
	slices.SortFunc(all, func(a, b *jetstream.RawStreamMsg) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return all, nil
}
