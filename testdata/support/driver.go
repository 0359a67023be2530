package support

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// A Machine is a generated machine that is driven by hand.
type Machine[Result any] interface {
	Run(context.Context, time.Time) error
	Sent() iter.Seq2[lcc.ID, lcc.Message]
	PeerEnded(id lcc.ID, failed bool) error
	Status() lcc.Status
	Result() (Result, error)
}

// A Driver plays the rest of the world for one machine. Its methods can be chained.
type Driver[Result any] struct {
	machine Machine[Result]
	now     time.Time
}

// Drive begins a case about one machine.
func Drive[Result any](title string, m Machine[Result]) *Driver[Result] {
	Case(title)
	return &Driver[Result]{m, Epoch}
}

// Queue puts messages in the mailbox, and does not run the machine.
func (d *Driver[Result]) Queue(from lcc.ID, messages ...lcc.Message) *Driver[Result] {
	// Each role's Receive takes an interface of its own, and some roles have none.
	receive := reflect.ValueOf(d.machine).MethodByName("Receive")
	for _, m := range messages {
		err, _ := receive.Call([]reflect.Value{reflect.ValueOf(from), reflect.ValueOf(m)})[0].Interface().(error)
		check(err)
	}
	return d
}

// Ended tells the machine that a peer has finished, and does not run it.
func (d *Driver[Result]) Ended(id lcc.ID) *Driver[Result] {
	check(d.machine.PeerEnded(id, false))
	return d
}

// After moves the clock on, and does not run the machine.
func (d *Driver[Result]) After(elapsed time.Duration) *Driver[Result] {
	d.now = d.now.Add(elapsed)
	return d
}

// Run runs the machine until it waits or ends. It prints what was sent, and then the status.
func (d *Driver[Result]) Run() *Driver[Result] {
	_ = d.machine.Run(Ctx, d.now) // Result gives the same error.
	for to, m := range d.machine.Sent() {
		fmt.Printf("-> %s: %s\n", to, m)
	}
	if status := d.machine.Status(); status == lcc.Finished || status == lcc.Failed {
		Report(d.machine.Result())
	} else {
		fmt.Println(status)
	}
	return d
}

// Result returns the result of a machine that has finished.
func (d *Driver[Result]) Result() Result { return Must(d.machine.Result()) }
