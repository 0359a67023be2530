package player

import (
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A Turn is one step of a script.
type Turn struct {
	Agent string
	Cues  []Cue
}

// A Cue is one thing that happens in a turn.
type Cue struct {
	Action
	// Topic is the goal or the decision that the cue answers, if any.
	Topic string
	// Due is the moment from which the answer may be given. Until then it is no, or wait.
	Due Moment
}

// A Moment is a place in a script.
type Moment int

// During returns the moment at which the messages of a turn have been delivered.
func During(turn int) Moment { return Moment(2*turn + 1) }

// After returns the moment at which the machine has taken a turn.
func After(turn int) Moment { return During(turn) + 1 }

// follow gives each machine its messages and time no sooner than the script does.
// A machine runs on until it waits, so it may get ahead of the script.
func (c *conversation) follow(script []Turn) {
	if script == nil {
		return
	}
	for _, turn := range script {
		c.cues = append(c.cues, turn.Cues...)
	}
	c.scripted = true
	for _, a := range c.agents {
		a.run()
	}
	for i, turn := range script {
		a := c.agent(turn.Agent)
		for _, cue := range turn.Cues {
			a.prepare(cue)
		}
		for c.moment = During(i); c.moment <= After(i); c.moment++ {
			a.run()
		}
	}
	c.scripted = false
}

// prepare gives the machine the messages or the time that a cue needs.
func (a *Agent) prepare(cue Cue) {
	c := a.c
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
	i := slices.IndexFunc(c.cues, func(next Cue) bool { return next.Agent == a.name && next.Topic == topic })
	if i < 0 || c.cues[i].Due > c.moment {
		return Cue{}
	}
	cue := c.cues[i]
	c.cues = slices.Delete(c.cues, i, i+1)
	return cue
}
