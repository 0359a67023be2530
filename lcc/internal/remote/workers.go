package remote

import "sync"

// A workerPool runs jobs that may block, with no goroutine while there are none. A goroutine
// takes job after job, as a new one would have to grow its stack again. Before each it
// makes sure that another is on its way for those still queued.
type workerPool struct {
	jobs sync.WaitGroup

	mu    sync.Mutex
	queue []job
	next  int  // index into queue
	due   bool // a goroutine has been started and has not arrived
}

type job interface{ work() }

type jobFunc func()

func (f jobFunc) work() { f() }

func (c *workerPool) add(j job) {
	c.jobs.Add(1)
	c.mu.Lock()
	c.queue = append(c.queue, j)
	c.unlockAndStartWorker()
}

// unlockAndStartWorker starts a goroutine if jobs are queued and none is due.
func (c *workerPool) unlockAndStartWorker() {
	needed := c.next < len(c.queue) && !c.due
	c.due = c.due || needed
	c.mu.Unlock()
	if needed {
		go c.run()
	}
}

func (c *workerPool) run() {
	c.mu.Lock()
	for c.due = false; c.next < len(c.queue); c.mu.Lock() {
		j := c.queue[c.next]
		if c.next++; 2*c.next >= len(c.queue) {
			left := copy(c.queue, c.queue[c.next:])
			clear(c.queue[left:])
			c.queue, c.next = c.queue[:left], 0
		}
		c.unlockAndStartWorker()
		c.do(j)
	}
	c.mu.Unlock()
}

func (c *workerPool) do(j job) {
	defer c.jobs.Done()
	j.work()
}
