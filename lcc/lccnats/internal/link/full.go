package link

import "sync"

// roomWaits counts the operations that the server has refused for want of room, and that are being tried again.
type roomWaits struct {
	mu     sync.Mutex
	count  int
	reason error
}

func (w *roomWaits) add(reason error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count++
	w.reason = reason
}

func (w *roomWaits) done() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count--
	if w.count == 0 {
		w.reason = nil
	}
}

// Full returns the server's reason while some operation waits for room, and else nil.
func (l *Link) Full() error {
	l.roomWaits.mu.Lock()
	defer l.roomWaits.mu.Unlock()
	return l.roomWaits.reason
}
