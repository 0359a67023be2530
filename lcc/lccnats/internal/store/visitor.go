package store

import (
	"context"
	"crypto/rand"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A visitor reaches the machines of an endpoint without being a member. It writes nothing unless it commits.
type visitor struct{ machines }

// Open returns a visitor.
func (s *Store) Open(e backend.Endpoint) backend.Machines {
	v := &visitor{machines{endpoint: e, client: s.client}}
	v.user = v
	return v
}

func (v *visitor) ID() backend.MemberID                                    { return "" }
func (v *visitor) newWriteID() string                                      { return "-" + rand.Text() }
func (v *visitor) ownerOf(context.Context, head) (backend.MemberID, error) { return "", nil }

func (v *visitor) homeToRead(ctx context.Context) (*streams.Home, error) {
	name := v.client.Names.AgentStream(v.endpoint.Agent)
	if h := v.client.LastVisited(name); h != nil {
		return h, nil
	}
	return v.client.Visit(ctx, name)
}

// Load looks for the stream again before it says that there is no machine, since
// nothing tells a visitor when a stream has been made anew under another root.
func (v *visitor) Load(ctx context.Context, conversation string) (backend.Record, error) {
	name := v.client.Names.AgentStream(v.endpoint.Agent)
	known := v.client.LastVisited(name)
	r, err := v.machines.Load(ctx, conversation)
	if err != nil || r.Revision != "" || known == nil {
		return r, err
	}
	h, err := v.client.Visit(ctx, name)
	if err != nil || h == nil || h.Root == known.Root {
		return r, err
	}
	return v.machines.Load(ctx, conversation)
}

// List leaves stale entries for a member to delete.
func (v *visitor) List(ctx context.Context, state backend.State, cursor string) ([]backend.Entry, string, error) {
	return listPage(state, cursor, func(from uint64) ([]backend.Entry, string, error) {
		h, err := v.client.Visit(ctx, v.client.Names.AgentStream(v.endpoint.Agent))
		if err != nil || h == nil {
			return nil, "", err
		}
		ofHeads := isOfHeads(cursor)
		if state == backend.Active && from == 0 {
			mark, err := h.Read(ctx, v.indexedMark(h), 0)
			if err != nil {
				return nil, "", err
			}
			ofHeads = mark.Sequence == 0
		}
		if ofHeads {
			return v.listActiveHeads(ctx, h, from)
		}
		page, next, _, err := v.listEntries(ctx, h.ScanSparse, h, state, from)
		return page, next, err
	})
}
