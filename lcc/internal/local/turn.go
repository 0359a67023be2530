package local

import (
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
)

// takeTurns gives turns to the agents that the mode picks, until it picks none. A turn is an agent's
// step, its OnEnd, or both. In real time, other goroutines may use the conversation during a turn.
func (c *conversation) takeTurns() {
	crashed := false
	defer func() {
		if crashed { // nothing can stop a Goexit, so the rest is done from here
			c.takeTurns()
		}
	}()
	for again := true; again; again = crashed {
		crashed = false
		c.takeTurnsUntilCrash(&crashed)
	}
}

// takeTurnsUntilCrash sets *crashed if the user's code panics or calls runtime.Goexit.
func (c *conversation) takeTurnsUntilCrash(crashed *bool) {
	var inTurn machine.Peer
	defer func() {
		if inTurn != 0 && c.agents[inTurn.Agent()].status != closed {
			c.crash(c.agents[inTurn.Agent()], recover())
			*crashed = true
		}
	}()
	for c.ready.Len() > 0 && !c.ready.Paused.Load() || c.mode.nextTurn() {
		c.busy++
		step, taken := c.ready.Run(&inTurn)
		if inTurn == 0 {
			c.stepEnded()
			continue
		}
		a := c.agents[inTurn.Agent()]
		if !taken {
			step = c.step(a)
		}
		c.stepEnded()
		c.endTurn(a, step)
		inTurn = 0
	}
}

func (c *conversation) stepEnded() {
	c.busy--
	c.moved = true
}

// crash ends a turn in which the user's code has not returned.
func (c *conversation) crash(a *agent, value any) {
	a.machine.Crash(value)
	if a.status == live {
		c.stepEnded()
		c.endStep(a, machine.Step{Activity: rules.Ended})
	}
	c.queueEnd(a)
}

// step takes a step if the agent is due one.
func (c *conversation) step(a *agent) machine.Step {
	if a.service == nil || c.scope.CancelAll {
		c.noticeCancel()
	}
	if a.status == ending {
		c.endsDue--
	}
	if a.status != live || a.stop != nil || a.built && a.logic == nil {
		return machine.Step{Activity: max(a.machine.Status().Activity, rules.Busy)}
	}
	return a.machine.Step()
}

// endTurn decides what an agent does next.
func (c *conversation) endTurn(a *agent, step machine.Step) {
	switch a.status {
	case live:
		c.endStep(a, step)
	case held: // it was sent a message, which must wait
		c.ready.Rest(a.machine)
	}
	switch {
	case a.status != ending:
	case step.Sent: // like any other handler, OnEnd must not hold a message back
		c.queueEnd(a)
	default:
		c.callOnEnd(a)
	}
}

func (c *conversation) endStep(a *agent, step machine.Step) {
	switch {
	case a.machine.Status().Err != nil:
		c.noticeCancel() // which may be the reason, and may be meant for the peers too
		c.end(a, nil)
	case a.stop != nil && (step.Activity != rules.Ended || a.pressure.wasHeld):
		c.end(a, a.stop)
	case step.Overfilled != 0 && a.stop == nil && c.holdBack(a, c.agents[step.Overfilled.Agent()]):
	case step.Activity == rules.Ended && c.node.foreign != nil:
		c.endWhenDelivered(a)
	case step.Activity == rules.Ended:
		c.end(a, nil)
	case step.Activity == rules.Busy:
		c.updateTimer(a)
		c.ready.Requeue(a.machine)
	default:
		c.updateTimer(a)
		c.ready.Rest(a.machine)
	}
	if len(a.pressure.holding) > 0 {
		c.resumeSenders(a)
	}
	c.ready.Supervise(a.machine, a.status != live || a.timer.slot != 0 || len(a.pressure.holding) > 0)
}
