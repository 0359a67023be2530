package mail

import (
	"context"
	"errors"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// Publish sets no Nats-Msg-Id. Those ids are common to a stream, so one agent could use up
// another's, and the node drops repeats by their sequence numbers anyway.
func (n *Network) Publish(ctx context.Context, packets []backend.Packet) error {
	f := frames.NewFramer()
	defer f.Release()
	room := n.client.FrameRoom()
	// A packet that is first spares its receiver a load only if the rest of its conversation comes after it.
	for _, first := range [...]bool{true, false} {
		for i := range packets {
			if p := &packets[i]; p.Due.IsZero() && p.First == first {
				f.Add(p, first, room)
			}
		}
	}
	for repeated := false; ; repeated = true {
		writes, err := n.writesOf(ctx, f.Frames(), packets)
		if err != nil {
			return err
		}
		if repeated {
			for i := range writes {
				frames.MarkRepeated(&writes[i].Msg)
			}
		}
		err = n.client.Store(ctx, "publish", writes)
		if !errors.Is(err, streams.ErrHomeLost) {
			return err
		}
	}
}

// writesOf returns the writes of the frames, and of those of the packets that are timers.
func (n *Network) writesOf(ctx context.Context, all []frames.Frame, packets []backend.Packet) ([]streams.Write, error) {
	writes := make([]streams.Write, len(all))
	root := n.client.Names.Messages()
	for i := range all {
		writes[i].Msg = all[i].Message(root, n.client.LargestMessage())
	}
	for i := range packets {
		p := &packets[i]
		if p.Due.IsZero() {
			continue
		}
		h, err := n.client.Home(ctx, p.To)
		if err != nil {
			return nil, err
		}
		writes = append(writes, streams.Write{Msg: timerMsg(h, p, &n.client.Clock), Home: h})
	}
	return writes, nil
}
