package backendtest

import (
	"io"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
)

// A proxy stands between one process and the test's server, and is a network that can fail.
type proxy struct {
	// answersLeft counts down the pieces of data from the server. The one that
	// takes it to zero is dropped, and its connection is broken.
	answersLeft atomic.Int64
	// flow is locked while nothing gets through. No connection is broken meanwhile.
	flow sync.RWMutex
}

// behindProxy returns the site as a process sees it through a new proxy.
func (s site) behindProxy() (site, *proxy) {
	s.Helper()
	s.needServer()
	address, err := url.Parse(s.config.Address)
	s.check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.Cleanup(func() { listener.Close() })
	p := new(proxy)
	go p.accept(listener, address.Host)
	address.Host = listener.Addr().String()
	s.config.Address = address.String()
	return s, p
}

func (p *proxy) accept(listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			continue
		}
		go p.carry(server, client, func() bool { return false })
		go p.carry(client, server, func() bool { return p.answersLeft.Add(-1) == 0 })
	}
}

// carry copies until an error, or until isLost says that a piece is lost.
func (p *proxy) carry(to io.WriteCloser, from io.Reader, isLost func() bool) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		p.awaitFlow()
		if err != nil || isLost() {
			return
		}
		_, err = to.Write(buffer[:n])
		if err != nil {
			return
		}
	}
}

func (p *proxy) awaitFlow() {
	p.flow.RLock()
	defer p.flow.RUnlock()
}

// freeze holds all data back until thaw is first called.
func (p *proxy) freeze() (thaw func()) {
	p.flow.Lock()
	return sync.OnceFunc(p.flow.Unlock)
}
