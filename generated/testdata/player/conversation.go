package player

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

const (
	maxTurns  = 20_000 // a conversation that takes longer counts as one that hangs
	maxFamily = 4
)

type link struct{ from, to *Agent }

type conversation struct {
	Run
	agents  []*Agent
	random  *rand.Rand
	now     time.Time
	transit map[link][]lcc.Message // nil is the notice of the sender's end
	pace    map[link]int           // a link from an agent to itself stands for its steps
}

func newConversation(roles []Role, seed uint64) *conversation {
	c := &conversation{
		Run:     Run{Seed: seed},
		random:  rand.New(rand.NewPCG(seed, 0)),
		now:     time.Unix(0, 0),
		transit: map[link][]lcc.Message{},
		pace:    map[link]int{},
	}
	const castParameter = 2
	cast := reflect.New(reflect.TypeOf(roles[0].NewMachine).In(castParameter)).Elem()
	for _, role := range roles {
		switch part := cast.FieldByName(role.Name).Addr().Interface().(type) {
		case *lcc.ID:
			*part = c.join(role, role.Name)
		case *[]lcc.ID:
			for i := range 1 + c.random.IntN(maxFamily) {
				*part = append(*part, c.join(role, fmt.Sprint(role.Name, i+1)))
			}
		}
	}
	for _, a := range c.agents {
		a.build(cast)
	}
	return c
}

func (c *conversation) join(role Role, name string) lcc.ID {
	a := &Agent{c: c, id: lcc.ID(strings.ToLower(name)), role: role, fickleness: pick(c, 0, 0, 0.05, 0.3)}
	c.agents = append(c.agents, a)
	return a.id
}

func pick[T any](c *conversation, choices ...T) T { return choices[c.random.IntN(len(choices))] }

// play takes turns at random until nothing more can happen. In one run of three it sets out to kill an agent.
func (c *conversation) play() Run {
	victim, fatalTurn := pick(c, c.agents...), -1
	if c.random.IntN(3) == 0 {
		fatalTurn = c.random.IntN(pick(c, 10, 30, 100))
	}
	for turn := range maxTurns {
		if turn == fatalTurn && !victim.ended() {
			c.Killed = true
			victim.kill()
		}
		turns := c.turns()
		if len(turns) == 0 {
			break
		}
		pick(c, turns...)()
	}
	for _, a := range c.agents {
		if a.machine.Status() == lcc.Idle {
			a.machine.Stop(context.Background(), nil)
		}
		c.Endings = append(c.Endings, a.ending())
	}
	return c.Run
}

// turns returns what may happen next. Some links and agents are much slower than
// others, because even odds would hardly ever hold a message back for long.
func (c *conversation) turns() []func() {
	var turns []func()
	offer := func(l link, turn func()) {
		if c.pace[l] == 0 {
			c.pace[l] = pick(c, 1, 4, 16)
		}
		turns = append(turns, slices.Repeat([]func(){turn}, c.pace[l])...)
	}
	for _, a := range c.agents {
		if a.ended() {
			continue
		}
		if _, timed := a.machine.Deadline(); timed || a.wantsWake || a.machine.Status() == lcc.Runnable {
			offer(link{a, a}, func() {
				c.now = c.now.Add(time.Duration(c.random.IntN(200)) * time.Millisecond)
				a.step()
			})
		}
		for _, from := range c.agents {
			if l := (link{from, a}); len(c.transit[l]) > 0 {
				offer(l, func() {
					a.receive(from, c.transit[l][0])
					c.transit[l] = c.transit[l][1:]
				})
			}
		}
	}
	return turns
}

func (c *conversation) post(from *Agent, to lcc.ID, message lcc.Message) {
	l := link{from, c.agents[slices.IndexFunc(c.agents, func(a *Agent) bool { return a.id == to })]}
	for _, oncoming := range c.transit[link{l.to, l.from}] {
		if message != nil && oncoming != nil && (isCancel(message) || isCancel(oncoming)) {
			c.Crossed = true
		}
	}
	c.transit[l] = append(c.transit[l], message)
}

func isCancel(message lcc.Message) bool {
	return message.String() == "cancel" || strings.HasPrefix(message.String(), "cancel_")
}
