package lccnats

import (
	"crypto/rand"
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
	var moving []*delivery
	var copies []*nats.Msg
	now := time.Now().UTC().Format(time.RFC3339Nano)
	for _, d := range l.window.all() {
		if d.movable.Swap(false) {
			moving = append(moving, d)
			copies = append(copies, &nats.Msg{
				Subject: l.home.dueTimers(l.protocol) + rand.Text(),
				Header:  nats.Header{dueHeader: {now}, fromHeader: {escape(string(d.packet.From))}},
				Data:    d.packet.Data,
			})
		}
	}
	if err := l.network.store(l.network.life, copies...); err != nil {
		return err
	}
	for _, d := range moving {
		d.report(d.msg.Ack())
	}
	return nil
}
