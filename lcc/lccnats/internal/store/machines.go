// Package store keeps machines in their agents' streams: it loads, commits and lists them.
// The subjects of a machine are described in head.go.
package store

import (
	"context"
	"sync/atomic"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A Store is one process's access to the machines of all agents.
type Store struct{ client *streams.Client }

// New returns a store that lasts as long as the client.
func New(client *streams.Client) *Store { return &Store{client} }

// machines loads and commits the machines of an endpoint, for a member or for a visitor.
type machines struct {
	endpoint backend.Endpoint
	client   *streams.Client
	user     user
	// leftStrays is set once a commit has failed in doubt, and so has left its parts.
	leftStrays atomic.Bool
}

// A user is what differs between a member and a visitor in how they load and commit.
type user interface {
	// ID returns the owner of what the user commits.
	ID() backend.MemberID
	// newWriteID returns the owner, a hyphen, and what tells one write from all others of that owner.
	newWriteID() string
	ownerOf(ctx context.Context, h head) (backend.MemberID, error)
	// homeToRead returns nil if the agent has no stream.
	homeToRead(ctx context.Context) (*streams.Home, error)
}
