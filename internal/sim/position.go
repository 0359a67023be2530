package sim

import (
	"slices"

	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// mailbox is how many unread messages from one sender make that sender wait.
const mailbox = 4

func newSystem(p *model.Protocol, agents int) *explore.System {
	return explore.NewSystem(p, explore.Options{Family: agents, Mailbox: mailbox, AllValues: true})
}

// A position is a world with the way that led to it.
type position struct {
	world    *explore.World // after a failure, the one before it
	outcomes []string       // of the agents that have ended, which a world forgets
	failure  *explore.Failure
	messages int

	from          *position
	agent, choice int // the step from there
}

func start(system *explore.System) *position {
	return &position{world: system.Start(), outcomes: make([]string, len(system.Agents))}
}

// after returns the position that step number choice of moves leads to.
func (p *position) after(moves explore.Moves, choice int) *position {
	step := moves.Steps[choice]
	next := &position{
		world: p.world, outcomes: p.outcomes, failure: step.Failure, messages: p.messages + len(step.Sent),
		from: p, agent: step.Agent, choice: choice,
	}
	if step.Next != nil {
		next.world = step.Next
	}
	if step.Outcome != "" {
		next.outcomes = slices.Clone(p.outcomes)
		next.outcomes[step.Agent] = step.Outcome
	}
	return next
}

// outcome returns how an agent ends if the conversation stops here, or nothing if it has more to do.
func (p *position) outcome(agent int) string {
	if p.world.Idle(agent) {
		return model.OutcomeIdle
	}
	return p.outcomes[agent]
}

// moves returns the moves of each agent that has any, and a bound that kept one back, if there is one.
func (p *position) moves(system *explore.System) (able []explore.Moves, bound string) {
	if p.failure != nil {
		return nil, ""
	}
	for agent := range system.Agents {
		moves := system.Moves(p.world, agent)
		if len(moves.Steps) > 0 {
			able = append(able, moves)
		}
		if bound == "" {
			bound = boundOf(system, moves)
		}
	}
	return able, bound
}

// end says why no agent can move, given that no bound is the cause.
func (p *position) end() End {
	if p.failure != nil {
		return Failure
	}
	for agent := range p.outcomes {
		if !p.world.Ended(agent) && !p.world.Idle(agent) {
			return Deadlock
		}
	}
	return Over
}
