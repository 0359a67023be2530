// Package player answers for the handlers of random protocols on a durable node. Its calls may come from any goroutine.
package player

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"sync"

	"github.com/lccgen/lccgen/lcc"
)

// A Maker holds the generated functions of one role.
type Maker struct {
	Serve  func(context.Context, *lcc.Node, *Agent) error
	Submit func(context.Context, *lcc.Node, *Agent, lcc.Option) error
	Await  func(context.Context, *lcc.Node, *Agent, string) error
}

// An Agent is the mind behind one agent's handler, in whichever process and version that runs.
type Agent struct {
	name string
	cast map[string][]lcc.ID

	mu       sync.Mutex
	random   *rand.Rand
	failures []error
}

// NewAgent returns an agent whose answers follow from a seed.
func NewAgent(name string, cast map[string][]lcc.ID, seed uint64) *Agent {
	hash := fnv.New64()
	fmt.Fprint(hash, name)
	return &Agent{name: name, cast: cast, random: rand.New(rand.NewPCG(seed, hash.Sum64()))}
}

func (a *Agent) ID() lcc.ID                   { return lcc.ID(a.name) }
func (a *Agent) Players(role string) []lcc.ID { return a.cast[role] }
func (a *Agent) Took(lcc.ID, lcc.Message)     {}
func (a *Agent) Recovered(lcc.ID)             {}
func (a *Agent) Number() int64                { return int64(a.pick(4)) }
func (a *Agent) Ask(string) bool              { return a.pick(2) == 0 }

func (a *Agent) pick(n int) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.random.IntN(n)
}

// Decide returns one of the moves of state that goes on.
func Decide[Move, State any](a *Agent, state State) Move {
	var moves []Move
	for about, method := range reflect.ValueOf(state).Methods() {
		if about.Name != "Background" && about.Name != "Wait" {
			moves = append(moves, method.Call(nil)[0].Interface().(Move))
		}
	}
	return moves[a.pick(len(moves))]
}

// Ended notes the error with which the agent's machine has ended, if any.
func (a *Agent) Ended(_ string, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.failures = append(a.failures, err)
	}
}

// Failures returns those errors.
func (a *Agent) Failures() []error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.failures
}
