package mail

import (
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

const (
	pullBatch = 256
	// A pull that a server has lost is made again after two missed heartbeats.
	pullHeartbeat = time.Second
	// This is shorter than [streams.AckWait], so that a process that is stopped is not given its deliveries a second time.
	pullExpiry = 4 * time.Second
)

// A pull fetches the messages of a consumer. The zero pull has not started.
type pull struct {
	terms   pullTerms
	consume jetstream.ConsumeContext
	closed  <-chan struct{}
}

// pullTerms says which consumer a pull is of, and how much it may ask for.
type pullTerms struct {
	created int64
	batch   int
	expiry  time.Duration
}

// termsOf keeps within a consumer's limits, since the server refuses a request beyond them.
func termsOf(info *jetstream.ConsumerInfo) pullTerms {
	terms := pullTerms{info.Created.UnixNano(), pullBatch, pullExpiry}
	if limit := info.Config.MaxRequestBatch; limit > 0 {
		terms.batch = min(terms.batch, limit)
	}
	if limit := info.Config.MaxRequestExpires; limit > 0 {
		terms.expiry = min(terms.expiry, limit)
	}
	return terms
}

func (p *pull) isOpen() bool { return p.consume != nil && !link.IsClosed(p.closed) }

func (p *pull) stop() {
	if p.consume != nil {
		p.consume.Drain()
	}
}

// connect finds or makes the agent's stream and consumers, and starts each pull that is not running as it should.
func (l *Listener) connect() error {
	h, err := l.client.EnsureHome(l.life, l.endpoint.Agent)
	if err != nil {
		return err
	}
	messages, timers, err := h.EnsureConsumers(l.life, l.endpoint.Protocol)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.life.Err() != nil {
		return lcc.ErrClosed
	}
	l.home.Store(h)
	if info := messages.CachedInfo(); termsOf(info).created != l.messages.terms.created {
		l.order.Store(newOrder(info))
	}
	o := l.order.Load()
	if err := l.start(&l.messages, messages, func(msg jetstream.Msg) { l.onMessage(o, msg) }); err != nil {
		return err
	}
	return l.start(&l.timers, timers, l.onTimer)
}

func (l *Listener) start(p *pull, consumer jetstream.Consumer, handle jetstream.MessageHandler) error {
	info := consumer.CachedInfo()
	terms := termsOf(info)
	if p.isOpen() && p.terms == terms {
		return nil
	}
	p.stop()
	consume, err := consumer.Consume(handle,
		jetstream.PullMaxMessages(terms.batch), jetstream.PullExpiry(terms.expiry),
		jetstream.PullHeartbeat(min(pullHeartbeat, terms.expiry/2)),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) {
			l.client.Warn("consume "+info.Name, err)
			link.Signal(l.trouble)
		}))
	if err != nil {
		return fmt.Errorf("lccnats: consume %s, with max_batch %d and max_expires %v: %w",
			info.Name, info.Config.MaxRequestBatch, info.Config.MaxRequestExpires, err)
	}
	*p = pull{terms, consume, consume.Closed()}
	return nil
}

// supervise connects again after any trouble, since a consumer or a stream may have been deleted or changed.
func (l *Listener) supervise() {
	c := l.client
	logged := ""
	for {
		l.mu.Lock()
		messagesClosed, timersClosed := l.messages.closed, l.timers.closed
		l.mu.Unlock()
		select {
		case <-l.life.Done():
			return
		case <-l.trouble:
		case <-messagesClosed:
		case <-timersClosed:
		case <-c.NextReconnect():
		}
		err := c.EnsureShared(l.life)
		if err == nil {
			err = l.connect()
		}
		switch {
		case l.life.Err() != nil || c.Conn.IsClosed():
			return
		case err == nil:
			logged = ""
		default:
			if err.Error() != logged {
				logged = err.Error()
				c.Logger.Error("lccnats: the agent cannot receive", "protocol", l.endpoint.Protocol, "agent", l.endpoint.Agent, "error", err)
			}
			link.Signal(l.trouble)
		}
		if c.Sleep(l.life, tick) != nil {
			return
		}
	}
}
