package player

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"reflect"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

var errKilled = errors.New("killed")

// A machine is what all generated machines have in common.
type machine interface {
	Step(context.Context, time.Time) error
	Sent() iter.Seq2[lcc.ID, lcc.Message]
	PeerEnded(id lcc.ID, failed bool) error
	Status() lcc.Status
	Deadline() (time.Time, bool)
	Stop(context.Context, error)
}

// An Agent is a machine and the mind behind its handler.
type Agent struct {
	c       *conversation
	id      lcc.ID
	role    Role
	machine machine
	// fickleness is the chance that it wants to cancel. Some agents never do, since a cancel could hide a hang.
	fickleness float64
	// wantsWake is set if the handler has said no or wait, and may answer otherwise if asked again.
	wantsWake bool
}

// build makes the machine, with random inputs.
func (a *Agent) build(cast reflect.Value) {
	constructor := reflect.ValueOf(a.role.NewMachine)
	args := []reflect.Value{reflect.ValueOf(a.id), reflect.ValueOf(a.role.NewHandler(a)), cast}
	for len(args) < constructor.Type().NumIn()-1 { // the last parameter is the options
		args = append(args, a.invent(constructor.Type().In(len(args))))
	}
	a.machine = constructor.Call(args)[0].Interface().(machine)
}

func (a *Agent) ended() bool { return a.machine.Status() >= lcc.Finished }

func (a *Agent) note(format string, args ...any) {
	a.c.Transcript = append(a.c.Transcript, string(a.id)+" "+fmt.Sprintf(format, args...))
}

// step runs the machine until it yields, and posts what it sent. For one that waits, this is a wake.
func (a *Agent) step() {
	a.wantsWake = false
	a.machine.Step(context.Background(), a.c.now) // an error is also in the result
	for to, message := range a.machine.Sent() {
		a.note("sends %s to %s", message, to)
		a.c.post(a, to, message)
	}
	if a.ended() {
		a.announceEnd()
	}
}

func (a *Agent) kill() {
	a.note("is killed")
	a.machine.Stop(context.Background(), errKilled)
	a.announceEnd()
}

func (a *Agent) announceEnd() {
	for _, peer := range a.c.agents {
		if peer != a {
			a.c.post(a, peer.id, nil)
		}
	}
}

// receive gives the machine a message, or for nil the notice of the sender's end.
func (a *Agent) receive(from *Agent, message lcc.Message) {
	var err error
	if message == nil {
		a.note("sees the end of %s", from.id)
		err = a.machine.PeerEnded(from.id, from.machine.Status() == lcc.Failed)
	} else {
		a.note("gets %s from %s", message, from.id)
		err, _ = a.call("Receive", reflect.ValueOf(from.id), reflect.ValueOf(message))[0].Interface().(error)
	}
	if err != nil {
		log.Fatalf("seed %d: %v", a.c.Seed, err)
	}
}

// call calls a method of the machine whose type differs for each role.
func (a *Agent) call(method string, args ...reflect.Value) []reflect.Value {
	return reflect.ValueOf(a.machine).MethodByName(method).Call(args)
}

func (a *Agent) ending() Ending {
	returned := a.call("Result")
	result := returned[0]
	e := Ending{ID: a.id, Role: a.role.Name, Status: a.machine.Status(), Outcome: result.FieldByName("Outcome").String()}
	if reports := result.FieldByName("Reports"); reports.IsValid() {
		for _, report := range reports.Seq2() {
			e.Reported = append(e.Reported, report.Field(0).Interface().(lcc.ID))
		}
	}
	if terms := result.MethodByName("Terms"); terms.IsValid() {
		e.Terms = fmt.Sprint(terms.Call(nil)[0])
	}
	err, _ := returned[1].Interface().(error)
	if excused := a.c.Killed && (errors.Is(err, errKilled) || errors.Is(err, lcc.ErrPeerEnded)); err != nil && !excused {
		e.Fault = err.Error()
	}
	return e
}
