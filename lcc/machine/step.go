package machine

import "github.com/lccgen/lccgen/lcc/internal/rules"

// stepBudget is the most states in a step, so that an endless loop lets the driver run
// other machines and notice a cancellation.
const stepBudget = 64

// A Step says what came of a step.
type Step struct {
	Activity rules.Activity
	// Moved is set if any branch was taken.
	Moved bool
	// Sent is set if a message was sent.
	Sent bool
	// Overfilled is a receiver whose mailbox the step has taken over the limit, or 0.
	Overfilled Peer
}

// Step runs states until the machine waits or ends, or would call a handler after a send.
// So a handler that blocks never holds a message back.
func (m Machine) Step() Step {
	c := m.core
	c.beginStep()
	if c.traits&(followed|hasLanes) != 0 || c.activity != rules.Busy {
		return c.endStep(c.advanceByStates())
	}
	return c.endStep(c.logic.Advance())
}

func (c *Core) beginStep() {
	c.findings, c.sent, c.moved, c.yields = 0, false, false, false
	c.budget, c.endsSeen, c.overfilled = stepBudget, c.shared.ended, 0
}

func (c *Core) endStep(err error) Step {
	if err != nil {
		c.fail(err)
	} else if c.findings != 0 {
		c.weighFindings()
	}
	return Step{c.activity, c.moved, c.sent, c.overfilled}
}

// advanceByStates runs one state at a time, and between them changes lanes and tells those who follow the machine.
func (c *Core) advanceByStates() error {
	if c.timed && !c.until.After(c.Now()) {
		c.wake()
	}
	for left := stepBudget; left > 0 && c.activity == rules.Busy && !c.yields; left-- {
		c.lanes.pick()
		c.followState()
		c.budget, c.findings, c.branch = 1, 0, ""
		if err := c.logic.Advance(); err != nil {
			return err
		}
		if c.branch != "" || c.activity < rules.Busy {
			c.followExit()
		}
		c.weighFindings()
		c.activity = c.lanes.afterState(c.activity)
	}
	return nil
}

// weighFindings follows a state. If that has begun to wait, it sets the timer, or else takes the wait back.
func (c *Core) weighFindings() {
	switch {
	case c.activity >= rules.Busy:
	case c.findings&outdated != 0:
		c.activity = rules.Busy
	case c.findings&awaitsTime != 0 && (!c.timed || c.wakeTime.Before(c.until)):
		c.timed, c.until = true, c.wakeTime
	}
	c.findings = 0
}

// wake makes every lane run its state again, the one that is running too.
func (c *Core) wake() {
	c.findings |= outdated
	c.activity, c.timed, c.lanes.parked = max(c.activity, rules.Busy), false, 0
	if !c.queued {
		c.queued = true
		c.host.Ready.push(c)
	}
}
