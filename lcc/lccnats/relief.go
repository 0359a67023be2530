package lccnats

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// noteIfFull wakes relieve if err says that a stream had no room.
func (d *durable) noteIfFull(err error) {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok && api.ErrorCode == codeStoreFailed {
		select {
		case d.full <- struct{}{}:
		default:
		}
	}
}

// relieve makes room in the shared stream. A message stays there until the answers to it are
// stored, so a stream that is full of messages that need answers would never drain.
func (d *durable) relieve() {
	for {
		select {
		case <-d.life.Done():
			return
		case <-d.full:
		}
		for _, l := range d.allListeners() {
			if err := l.moveHome(); err != nil && d.life.Err() == nil {
				d.warn("make room in a full stream", err)
			}
		}
	}
}

// moveHome moves the messages that the node is working on to the agent's own stream, as timers
// that are due. If the process lives, the node gets them a second time and drops them.
func (l *listener) moveHome() error {
	var moving []*batch
	var copies []*nats.Msg
	for _, p := range l.window.all() {
		if !p.movable.Swap(false) {
			continue
		}
		moving = append(moving, p)
		for i := range p.deliveries {
			if d := &p.deliveries[i]; !d.settled.Load() {
				copies = append(copies, d.asTimer(time.Now()))
			}
		}
	}
	if err := l.network.store(l.network.life, copies...); err != nil {
		return err
	}
	for _, p := range moving {
		p.acknowledge()
	}
	return nil
}
