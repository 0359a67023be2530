package player

import (
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A Cue is one line of a script.
type Cue struct {
	Action
	// Topic is the goal or the decision that the cue answers, if any.
	Topic string
	// Waits is set if the machine can be kept waiting for the answer until its turn.
	Waits bool
}

type answer struct {
	Cue
	place int
}

// follow gives each machine its messages, time and answers no sooner than the script does.
// A machine runs on until it waits, so it may get ahead of the script.
func (c *conversation) follow(script []Cue) {
	if script == nil {
		return
	}
	for place, cue := range script {
		if cue.Topic != "" {
			c.answers = append(c.answers, answer{cue, place})
		}
	}
	c.scripted, c.place = true, -1
	for _, a := range c.agents {
		a.run()
	}
	for place, cue := range script {
		c.place = place
		a := c.agent(cue.Agent)
		switch cue.Verb {
		case Takes:
			l := link{c.agent(cue.Peer), a}
			c.deliver(l, 1+slices.IndexFunc(c.transit[l], func(m lcc.Message) bool { return m != nil && m.String() == cue.Text }))
		case SeesEnd:
			l := link{c.agent(cue.Peer), a}
			c.deliver(l, len(c.transit[l]))
		case TimesOut:
			if deadline, timed := a.machine.Deadline(); timed {
				a.now = deadline.Add(time.Nanosecond)
			}
		}
		a.run()
	}
	c.scripted = false
}

func (a *Agent) run() {
	for range maxTurns {
		if a.step(); a.machine.Status() != lcc.Runnable {
			return
		}
	}
}

// prompt returns the script's next answer on a topic, or the zero Cue if none is due.
func (a *Agent) prompt(topic string) Cue {
	c := a.c
	i := slices.IndexFunc(c.answers, func(next answer) bool { return next.Agent == a.name && next.Topic == topic })
	if i < 0 || c.answers[i].Waits && c.answers[i].place > c.place {
		return Cue{}
	}
	cue := c.answers[i].Cue
	c.answers = slices.Delete(c.answers, i, i+1)
	return cue
}
