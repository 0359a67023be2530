package store

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// Leases says who this process is among those that serve an endpoint, and which of the others are live.
type Leases interface {
	ID() backend.MemberID
	IsLive(ctx context.Context, id backend.MemberID) (bool, error)
}

// A Member owns the machines that it commits.
type Member struct {
	machines
	leases Leases
	writes atomic.Uint64
	// indexed is the root of the stream in which the machines of earlier releases are known to be indexed.
	indexed atomic.Pointer[string]
}

// Join makes the endpoint's stream if it is missing, and records the endpoint there.
func (s *Store) Join(e backend.Endpoint, leases Leases) (*Member, error) {
	m := &Member{machines: machines{endpoint: e, client: s.client}, leases: leases}
	m.user = m
	h, err := s.client.EnsureHome(s.client.Life, e.Agent)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(s.client.Life, link.SetupTimeout)
	defer cancel()
	// The first commit writes a record that is missing, so a full store need not keep the agent from being served.
	err = m.record(ctx, h, s.client.StoreUnlessFull)
	if err != nil && !link.IsFull(err) && !errors.Is(err, streams.ErrHomeLost) {
		return nil, err
	}
	return m, nil
}

// ID returns the member's name.
func (m *Member) ID() backend.MemberID { return m.leases.ID() }

func (m *Member) newWriteID() string {
	return string(m.ID()) + "-" + strconv.FormatUint(m.writes.Add(1), 36)
}

func (m *Member) homeToRead(ctx context.Context) (*streams.Home, error) {
	return m.client.Home(ctx, m.endpoint.Agent)
}

func (m *Member) ownerOf(ctx context.Context, h head) (backend.MemberID, error) {
	if h.writer == "" || h.state == backend.Parked {
		return "", nil
	}
	live, err := m.leases.IsLive(ctx, h.writer)
	if !live {
		return "", err
	}
	return h.writer, nil
}
