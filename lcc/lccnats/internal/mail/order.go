package mail

import (
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// An order follows the messages of one consumer by their sequence numbers in the stream. It tells
// which of them may be elsewhere, so that Drain need not wait for those that this process holds.
type order struct {
	advanced chan struct{}

	mu sync.Mutex
	// delivery is the consumer's number for the last delivery here. A gap shows that others went elsewhere.
	delivery uint64
	gap      bool
	// Each message up to reached has been passed to the node, or is at most elsewhere.
	reached, elsewhere uint64
	// Each message up to floor is known to be acknowledged.
	floor uint64
}

func newOrder(info *jetstream.ConsumerInfo) *order {
	return &order{
		advanced: make(chan struct{}, 1),
		delivery: info.Delivered.Consumer, gap: info.NumAckPending > 0, floor: info.AckFloor.Stream,
	}
}

// received is called after the packets of a message have been passed to the node.
func (o *order) received(meta *jetstream.MsgMetadata) {
	o.mu.Lock()
	defer o.mu.Unlock()
	seq := meta.Sequence
	o.gap = o.gap || seq.Consumer != o.delivery+1
	o.delivery = seq.Consumer
	if meta.NumDelivered > 1 {
		// Only first deliveries are in the stream's order, so the next of those closes the gap.
		o.elsewhere = max(o.elsewhere, seq.Stream)
		return
	}
	if o.gap {
		o.elsewhere = max(o.elsewhere, seq.Stream-1)
		o.gap = false
	}
	o.reached = max(o.reached, seq.Stream)
	link.Signal(o.advanced)
}

func (o *order) passOn(seq uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.elsewhere = max(o.elsewhere, seq)
}

func (o *order) raiseFloor(floor uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.floor = max(o.floor, floor)
}

// isDrained reports whether each message before a marker is settled or is with this process's node.
func (o *order) isDrained(marker uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.floor >= marker || o.reached >= marker && o.floor >= o.elsewhere
}

// isWithNode reports whether a message that this process holds has been passed to the node, and is nowhere else.
func (o *order) isWithNode(seq uint64) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.elsewhere < seq && seq <= o.reached
}
