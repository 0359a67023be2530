package lcc

import "math/bits"

// MaxLanes is the number of lanes that a machine can have.
const MaxLanes = 64

// A lane is one side of a par, or the whole of a machine that has none.
type lane struct {
	wait     wait
	parent   int
	children int // lanes that it forked and that have not joined
}

// Lane returns the lane to run now. A machine starts in lane 0.
func (c *Core[M]) Lane() int { return c.lane }

// Fork suspends the current lane until the given ones have all joined.
func (c *Core[M]) Fork(lanes ...int) { c.ForkFrom(c.lane, lanes...) }

// ForkFrom is Fork on behalf of a lane that has just been started.
func (c *Core[M]) ForkFrom(parent int, lanes ...int) {
	c.forked, c.repeat, c.watching = true, false, 0
	c.live &^= 1 << parent
	c.lanes[parent].children = len(lanes)
	for _, child := range lanes {
		for len(c.lanes) <= child {
			c.lanes = append(c.lanes, lane{})
		}
		c.lanes[child].parent = parent
		c.live |= 1 << child
	}
}

// Join ends the current lane. The last of its siblings resumes their parent.
func (c *Core[M]) Join() {
	c.live &^= 1 << c.lane
	parent := c.lanes[c.lane].parent
	if c.lanes[parent].children--; c.lanes[parent].children == 0 {
		c.live |= 1 << parent
		c.joining &^= 1 << parent
	} else if c.joining&(1<<parent) == 0 {
		c.joining |= 1 << parent
		c.unpark() // a lane that was idle no longer is
	}
	c.yieldIfWaiting()
}

// Joining reports whether some side of a par has ended while another has not.
// The machine is then in the middle of something, and cannot be idle.
func (c *Core[M]) Joining() bool { return c.joining != 0 }

// pickLane goes round the lanes that can run. A lane that yielded to flush
// keeps its turn, or another that sends all the time would starve it.
func (c *Core[M]) pickLane() {
	first := c.lane + 1
	if c.repeat {
		first, c.repeat = c.lane, false
	}
	runnable := bits.RotateLeft64(c.live&^c.parked, -first)
	c.lane = (first + bits.TrailingZeros64(runnable)) % MaxLanes
}
