package link

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"
)

// maxLostPings is above one so that a pause of this process does not count against the server.
const maxLostPings = 2

// watch starts the goroutines that follow the state of the connection.
func (l *Link) watch() {
	l.reconnect.Store(new(make(chan struct{})))
	changes := l.Conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	l.background.Go(func() {
		defer l.Conn.RemoveStatusListener(changes)
		for {
			select {
			case <-l.Life.Done():
				return
			case status := <-changes:
				if status == nats.CLOSED {
					l.Logger.Error("lccnats: the connection has been closed for good, so the node can neither send nor receive: use Dial or nats.MaxReconnects(-1), and close the node first", "error", l.Conn.LastError())
					return
				}
				close(*l.reconnect.Swap(new(make(chan struct{}))))
			}
		}
	})
	l.background.Go(l.ping)
}

// NextReconnect returns a channel that is closed when the connection has next been made anew.
func (l *Link) NextReconnect() <-chan struct{} { return *l.reconnect.Load() }

// ping replaces a connection that has gone silent. The client's own pings take six minutes
// to do that, and cannot be changed on a connection that exists.
func (l *Link) ping() {
	for lost := 0; lost > 0 || l.Sleep(l.Life, l.PingGap) == nil; {
		if l.answersPing() {
			lost = 0
			continue
		}
		lost++
		if lost == maxLostPings {
			lost = 0
			l.Warn("ping", errors.New("the server is silent, so the connection is made anew"))
			if err := l.Conn.ForceReconnect(); err != nil {
				l.Warn("reconnect", err)
			}
		}
	}
}

// answersPing is false only if the connection seems to be up and a ping times out.
func (l *Link) answersPing() bool {
	ctx, cancel := context.WithTimeout(l.Life, l.PingGap)
	defer cancel()
	return !l.Conn.IsConnected() || !errors.Is(l.Conn.FlushWithContext(ctx), context.DeadlineExceeded)
}
