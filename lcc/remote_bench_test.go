package lcc_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A loopback is the cheapest network and store, so that a benchmark measures the node alone.
type loopback struct {
	listeners      sync.Map // by agent
	snapshots      sync.Map
	packets, saves atomic.Int64
}

type looped lcc.Packet

func (d *looped) Packet() lcc.Packet { return lcc.Packet(*d) }
func (*looped) Done()                {}
func (*looped) Retry(time.Duration)  {}
func (*looped) Reject(error)         {}

func (l *loopback) Listen(_ string, agent lcc.ID, receive func(lcc.Delivery)) (func(), error) {
	l.listeners.Store(agent, receive)
	return func() {}, nil
}

func (l *loopback) Publish(_ context.Context, packets []lcc.Packet) error {
	l.packets.Add(int64(len(packets)))
	for _, p := range packets {
		if receive, ok := l.listeners.Load(p.To); ok && p.Due.IsZero() {
			p.Data = slices.Clone(p.Data)
			receive.(func(lcc.Delivery))((*looped)(&p))
		}
	}
	return nil
}

func (l *loopback) Load(_ context.Context, key lcc.SnapshotKey) ([]byte, uint64, error) {
	stored, _ := l.snapshots.Load(key)
	s, _ := stored.(snapshot)
	return s.data, s.revision, nil
}

func (l *loopback) Save(_ context.Context, key lcc.SnapshotKey, data []byte, revision uint64, _ time.Duration) (uint64, error) {
	l.snapshots.Store(key, snapshot{data: slices.Clone(data), revision: revision + 1})
	l.saves.Add(1)
	return revision + 1, nil
}

func (*loopback) MaxPacket() int   { return mostBytes }
func (*loopback) MaxSnapshot() int { return mostBytes }
func (*loopback) Close() error     { return nil }

func BenchmarkRemoteContractNet(b *testing.B) {
	for _, mode := range []string{"volatile", "durable"} {
		b.Run(mode, func(b *testing.B) {
			network := new(loopback)
			var store lcc.Store
			if mode == "durable" {
				store = network
			}
			m, p := new(market), &process{Node: lcc.NewRemote(network, store)}
			defer p.Node.Close()
			m.serve(p, bidders...)
			b.ReportAllocs()
			b.SetParallelism(128)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if _, err := m.runWith(p, bidders); err != nil {
						b.Error(err)
					}
				}
			})
			b.ReportMetric(float64(network.packets.Load())/float64(b.N), "packets/op")
			b.ReportMetric(float64(network.saves.Load())/float64(b.N), "saves/op")
		})
	}
}
