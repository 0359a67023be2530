package calls

import (
	"slices"
	"strconv"

	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// Answers holds those of the calls that have succeeded since the last commit. If their step must be
// given up, they are stored. When it is taken again they are given in place of the calls.
type Answers struct {
	answered []answer
	earlier  []wire.Answer // that have not been given yet
	unstored bool          // a call has succeeded since the last commit, and since Stored
	recalled bool
}

type answer struct {
	name    string
	results resultList
	handler []byte // the state that the handler had afterwards, if it declares any
}

// A resultList has a pointer to each result of a call.
type resultList []any

func (l resultList) show(visit machine.Visitor) {
	for i, pointer := range l {
		visit(strconv.Itoa(i), pointer)
	}
}

func (l resultList) isPortable() bool {
	return wire.CheckTypes(func(visit machine.Visitor) {
		l.show(func(name string, pointer any) {
			if !value.IsZero(pointer) {
				visit(name, pointer)
			}
		})
	}) == nil
}

// A Handler shows the state that it declares. A [machine.Machine] is one.
type Handler interface {
	HasStoredState() bool
	VisitHandler(machine.Visitor)
}

// Replay sets the answers that are to be given in place of calls.
func (a *Answers) Replay(earlier []wire.Answer) { a.earlier = slices.Clone(earlier) }

// Call gives a call the answer that it had before, or else makes it. It remembers the answer unless that is an error.
func (a *Answers) Call(name string, h Handler, results []any, call func() error) error {
	recalled := a.recall(name, h, results)
	if !recalled {
		if err := call(); err != nil {
			return err
		}
	}
	a.recalled = a.recalled || recalled
	a.unstored = a.unstored || !recalled
	given := answer{name: name, results: results}
	if h.HasStoredState() {
		given.handler, _ = wire.Variables(h.VisitHandler, false) // the commit reports a state that cannot be stored
	}
	a.answered = append(a.answered, given)
	return nil
}

func (a *Answers) recall(name string, h Handler, results resultList) bool {
	i := slices.IndexFunc(a.earlier, func(stored wire.Answer) bool { return stored.Call == name })
	if i > 0 && h.HasStoredState() {
		// Mail has come in another order, so the states that the answers hold no longer follow from each other.
		a.earlier = nil
		return false
	}
	if i < 0 {
		return false
	}
	stored := a.earlier[i]
	a.earlier = slices.Delete(a.earlier, i, i+1)
	return wire.RestoreVariables(results.show, stored.Results) == nil && wire.RestoreVariables(h.VisitHandler, stored.Handler) == nil
}

// Committed forgets the calls that have been answered, as their step is on record.
func (a *Answers) Committed() {
	a.answered = nil
	a.unstored = false
}

// Unstored reports whether a call would run again if its step were given up now.
func (a *Answers) Unstored() bool { return a.unstored }

// Recalled reports whether an earlier answer has been given since it was last called.
func (a *Answers) Recalled() (recalled bool) {
	recalled, a.recalled = a.recalled, false
	return recalled
}

// Stored returns the answers, but for those that cannot be stored, such as a move with work for the background.
func (a *Answers) Stored() (all []wire.Answer) {
	a.unstored = false
	for _, given := range a.answered {
		if results, err := wire.Variables(given.results.show, false); err == nil && given.results.isPortable() {
			all = append(all, wire.Answer{Call: given.name, Results: results, Handler: given.handler})
		}
	}
	return append(all, a.earlier...)
}
