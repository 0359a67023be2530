package lccnats

import (
	"bytes"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// One slow handler keeps a whole batch in the stream. After a crash its other packets must not
// come again, as their conversations may have ended and been forgotten long ago. So a batch
// that is held for long has a note in the agent's own stream, with a digit for each packet.

const (
	settledDigit = '1'

	noteLife      = 30 * 24 * time.Hour
	spentNoteLife = 2 * ackWait // in case the acknowledgement is lost
)

// noteSubject has the time too, since the numbers begin again if the stream is made anew.
func (p *batch) noteSubject(meta *jetstream.MsgMetadata) string {
	return fmt.Sprintf("%ssettled.%d-%d", p.listener.home.root, meta.Sequence.Stream, meta.Timestamp.UnixNano())
}

// noteProgress does not wait for the server, as it is called again for as long as it matters.
func (p *batch) noteProgress(life time.Duration) {
	digits := bytes.Repeat([]byte{'0'}, len(p.deliveries))
	for i := range p.deliveries {
		if p.deliveries[i].settled.Load() {
			digits[i] = settledDigit
		}
	}
	meta, err := p.msg.Metadata()
	if err == nil && bytes.IndexByte(digits, settledDigit) >= 0 {
		p.noted.Store(true)
		header := nats.Header{jetstream.MsgTTLHeader: {life.String()}}
		err = p.listener.network.conn.PublishMsg(&nats.Msg{Subject: p.noteSubject(meta), Header: header, Data: digits})
	}
	p.report(err)
}

// settledBefore returns the digits of the note that an earlier holder of the batch has left, if any.
func (p *batch) settledBefore() (digits []byte, _ error) {
	if len(p.deliveries) == 1 {
		return nil, nil
	}
	meta, err := p.msg.Metadata()
	if err != nil || meta.NumDelivered == 1 {
		return nil, err
	}
	d := p.listener.network
	note, err := d.last(d.life, p.listener.home, p.noteSubject(meta))
	if err != nil {
		return nil, err
	}
	p.noted.Store(note.Data != nil)
	return note.Data, nil
}
