package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

// NewRemote returns a node whose agents talk only by packets on a network, so that
// a cast can span processes. With a store it is durable: each step is saved with
// the packets that it sends, and any process that has the agent carries on after a
// crash. With a nil store it is volatile: a lost packet or peer fails the
// conversation with [ErrLost]. Adapters such as lccnats call this.
func NewRemote(network Network, store Store, opts ...Option) *Node {
	n := NewNode(opts...)
	r := &remote{node: n, network: network, store: store, posts: make(map[ID][]office), live: make(map[string]int)}
	r.ctx, r.abort = context.WithCancel(context.Background())
	r.released = make(chan struct{})
	if network == nil {
		n.configErr = errors.New("there is no network")
	}
	n.remote = r
	return n
}

// A remote is the engine of a networked node. It has a post for each agent and
// protocol, and each post has a seat for each conversation.
type remote struct {
	node    *Node
	network Network
	store   Store
	ctx     context.Context // of calls to the network and the store
	abort   context.CancelFunc

	halted   atomic.Bool // Close has been called
	draining atomic.Bool // Shutdown or Close has been called

	_         cacheLine
	lastBegan atomic.Int64 // an instant
	strays    atomic.Int64 // bytes held in memory for conversations whose opening has not come
	_         cacheLine
	crew      crew
	_         cacheLine

	// postsMu is held while a post is opened or closed. It is taken before a post's
	// lock, and that before the node's.
	postsMu sync.RWMutex
	posts   map[ID][]office // nil once released

	live       map[string]int // seats by conversation; the node's lock guards it
	released   chan struct{}  // closed when the network is
	releaseErr error
}

// A cacheLine keeps what processors write often apart from what they only read.
type cacheLine [64]byte

// An office is a post of any message type.
type office interface {
	wake(conversation string) bool
	// halt interrupts every machine, for Close.
	halt()
	// shut stops listening, unless the post is still needed and force is false.
	shut(force bool) bool
	// abandon lets go of the seats of a post that is shut and has no workers.
	abandon()
}

func (r *remote) durable() bool { return r.store != nil }

func (r *remote) logger() *slog.Logger { return cmp.Or(r.node.config.logger, slog.Default()) }

func (r *remote) patience() time.Duration { return r.node.config.patience }

// tick is the unit in which a volatile node runs out of patience.
func (r *remote) tick() time.Duration { return r.patience() / 8 }

// beginning returns the time, made later than any that it has returned before.
func (r *remote) beginning() instant {
	for {
		last := r.lastBegan.Load()
		if next := max(int64(timeNow()), last+1); r.lastBegan.CompareAndSwap(last, next) {
			return instant(next)
		}
	}
}

// withPost calls use with the post of an agent, which it opens if need be. The post
// is locked meanwhile.
func withPost[M any](r *remote, p *Protocol[M], agent ID, use func(*post[M]) error) error {
	found := func() (bool, error) {
		for _, o := range r.posts[agent] {
			if known, ok := o.(*post[M]); ok && known.protocol == p {
				known.mu.Lock()
				defer known.mu.Unlock()
				return true, use(known)
			}
		}
		return false, nil
	}
	r.postsMu.RLock()
	ok, err := found()
	r.postsMu.RUnlock()
	if ok {
		return err
	}
	r.postsMu.Lock()
	defer r.postsMu.Unlock()
	if ok, err := found(); ok {
		return err
	}
	if r.draining.Load() {
		return ErrClosed
	}
	if err := cmp.Or(checkName(string(agent)), p.checkMessageTypes()); err != nil {
		return err
	}
	opened := newPost(r, p, agent)
	if err := opened.listen(); err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	r.posts[agent] = append(r.posts[agent], opened)
	_, err = found()
	opened.open()
	return err
}

func serveRemote[M any](r *remote, p *Protocol[M], s *Service) error {
	return withPost(r, p, s.key.id, func(post *post[M]) error {
		post.services[s.key.role].Store(s)
		return nil
	})
}

// serviceStopped closes those of an agent's posts that are not needed any more.
func (r *remote) serviceStopped(agent ID) { r.closePosts(agent, nil) }

// closePosts closes one of an agent's posts, or with nil each, unless it is needed.
func (r *remote) closePosts(agent ID, only office) {
	r.postsMu.Lock()
	defer r.postsMu.Unlock()
	var kept []office
	for _, o := range r.posts[agent] {
		if only != nil && o != only || !o.shut(false) {
			kept = append(kept, o)
		}
	}
	if kept == nil {
		delete(r.posts, agent)
	} else {
		r.posts[agent] = kept
	}
}

func (r *remote) wake(conversation string, agent ID) (woken bool) {
	r.postsMu.RLock()
	posts := r.posts[agent]
	r.postsMu.RUnlock()
	for _, o := range posts {
		woken = o.wake(conversation) || woken
	}
	return woken
}

// enter counts a seat as live. With first it must be the first of its conversation.
func (r *remote) enter(conversation string, limit int, first bool) error {
	r.node.mu.Lock()
	defer r.node.mu.Unlock()
	switch seats := r.live[conversation]; {
	case r.node.drained != nil && (seats == 0 || first):
		return ErrClosed
	case seats > 0 && first:
		return duplicate(conversation)
	case seats == 0 && len(r.live) >= limit:
		return tooMany(len(r.live))
	}
	r.live[conversation]++
	return nil
}

func (r *remote) leave(conversation string) {
	r.node.mu.Lock()
	defer r.node.mu.Unlock()
	if r.live[conversation]--; r.live[conversation] == 0 {
		delete(r.live, conversation)
		r.releaseIfDrained()
	}
}

// refuseMore begins the end of the node.
func (r *remote) refuseMore() {
	r.node.mu.Lock()
	defer r.node.mu.Unlock()
	if r.node.drained == nil {
		r.node.drained = make(chan struct{})
		r.draining.Store(true)
		r.releaseIfDrained()
	}
}

// releaseIfDrained needs the node's lock.
func (r *remote) releaseIfDrained() {
	if r.node.drained != nil && len(r.live) == 0 {
		r.node.finishIfDrained()
		go r.release()
	}
}

func (r *remote) release() {
	r.postsMu.Lock()
	var posts []office
	for _, each := range r.posts {
		posts = append(posts, each...)
	}
	r.posts = nil
	r.postsMu.Unlock()
	for _, o := range posts {
		o.shut(true)
	}
	r.crew.jobs.Wait()
	for _, o := range posts {
		o.abandon()
	}
	r.abort()
	if r.network != nil {
		r.releaseErr = r.network.Close()
	}
	close(r.released)
}

func (r *remote) shutdown(ctx context.Context) error {
	r.refuseMore()
	if err := waitFor(ctx, r.released); err != nil {
		return err
	}
	return r.releaseErr
}

// farewellTime is how long Close lets a volatile node try to tell its peers.
const farewellTime = 2 * time.Second

func (r *remote) close() error {
	r.halted.Store(true)
	r.refuseMore()
	if r.durable() {
		r.abort()
	} else {
		defer time.AfterFunc(farewellTime, r.abort).Stop()
	}
	r.postsMu.RLock()
	for _, posts := range r.posts {
		for _, o := range posts {
			o.halt()
		}
	}
	r.postsMu.RUnlock()
	return r.shutdown(context.Background())
}
