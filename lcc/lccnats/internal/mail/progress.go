package mail

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// One packet can keep a whole batch in the stream. The others must not come again with it, as
// their conversations may have ended and been forgotten long ago. So a batch that is held for
// long or is handed back has a note in the agent's own stream, with a digit for each packet.

const (
	doneDigit = '1'

	noteLife      = 30 * 24 * time.Hour
	spentNoteLife = 2 * streams.AckWait // in case the acknowledgement is lost
)

// noteSubject has the time too, since the numbers begin again if the stream is made anew.
func (p *batch) noteSubject(h *streams.Home) string {
	return fmt.Sprintf("%ssettled.%d-%d", h.Root, p.meta.Sequence.Stream, p.meta.Timestamp.UnixNano())
}

// note returns the note of the batch, which is needed only if some packet is done.
func (p *batch) note(life time.Duration) (_ streams.Write, needed bool) {
	digits := bytes.Repeat([]byte{'0'}, len(p.deliveries))
	for i := range p.deliveries {
		if p.deliveries[i].done.Load() {
			digits[i] = doneDigit
			needed = true
		}
	}
	if !needed {
		return streams.Write{}, false
	}
	h := p.listener.home.Load()
	header := nats.Header{jetstream.MsgTTLHeader: streams.Lifetime(life)}
	return streams.Write{Msg: nats.Msg{Subject: p.noteSubject(h), Header: header, Data: digits}, Home: h}, true
}

// noteProgress does not wait for the server, as it is called again for as long as it matters.
func (p *batch) noteProgress(life time.Duration) {
	if note, needed := p.note(life); needed {
		p.noted.Store(true)
		p.report(p.listener.client.Conn.PublishMsg(&note.Msg))
	}
}

// doneBefore returns the digits of the note that an earlier holder of the batch has left, if any.
func (p *batch) doneBefore() (digits []byte, _ error) {
	if len(p.deliveries) == 1 || p.meta.NumDelivered == 1 {
		return nil, nil
	}
	c, h := p.listener.client, p.listener.home.Load()
	note, err := h.Get(c.Life, p.noteSubject(h), 0)
	if errors.Is(err, streams.ErrHomeLost) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	p.noted.Store(note.Data != nil)
	return note.Data, nil
}
