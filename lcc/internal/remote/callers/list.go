package callers

import (
	"context"
	"errors"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
)

// A List holds the callers of one session. Each is an applicant until the session admits it to the conversation.
type List struct {
	Applicants []*Caller
	admitted   []*Caller
}

// TakeApplicants returns the applicants, each of which must then be admitted or resolved.
func (l *List) TakeApplicants() (applicants []*Caller) {
	applicants, l.Applicants = l.Applicants, nil
	return applicants
}

// Admit adds a caller to the conversation, which the end of its context then cancels.
func (l *List) Admit(c *Caller) {
	if len(l.admitted) > 1 {
		// Calls that have given up would otherwise pile up. The first has the handler.
		l.admitted = l.admitted[:1+len(slices.DeleteFunc(l.admitted[1:], func(c *Caller) bool { return !c.Waits() }))]
	}
	l.admitted = append(l.admitted, c)
	if ctx := c.Ctx; c.unwatch == nil && ctx.Done() != nil {
		c.unwatch = context.AfterFunc(ctx, func() { c.Host.Cancel(c, rules.ContextError(ctx)) })
	}
}

// First returns the caller that supplies the starter's handler, or nil if none has been admitted.
func (l *List) First() *Caller {
	if len(l.admitted) == 0 {
		return nil
	}
	return l.admitted[0]
}

// Empty reports whether there is no caller, and no applicant either.
func (l *List) Empty() bool { return len(l.admitted)+len(l.Applicants) == 0 }

// Attaching reports whether the machine is to be built again, with the handler of its first caller.
func (l *List) Attaching() bool {
	return len(l.admitted) == 0 && slices.ContainsFunc(l.Applicants, func(c *Caller) bool { return c.Config.Attach })
}

// Awaited reports whether anybody waits for the machine's result.
func (l *List) Awaited() bool {
	return slices.ContainsFunc(l.admitted, func(c *Caller) bool { return c.Waits() && c.Service == nil })
}

// Confirm follows a commit.
func (l *List) Confirm() {
	for _, c := range l.admitted {
		c.Stored = true
		c.Accept()
	}
}

// Undo makes the callers of a conversation that has never been committed apply again.
func (l *List) Undo() {
	if first := l.First(); first != nil && !first.Stored {
		l.Applicants = slices.Concat(l.admitted, l.Applicants)
		l.admitted = nil
	}
}

// Resolve gives each caller the result of logic that has ended, and its failure, or the error of a
// message that was lost. A caller that has not built that logic gets a copy of the result.
func (l *List) Resolve(ended machine.Logic, copyResult func(to machine.Logic) error, failure, lost error) {
	for _, c := range l.admitted {
		err := failure
		if lost != nil {
			err = c.locate(lost)
		}
		if c.logic == nil || c.logic != ended {
			err = errors.Join(err, copyResult(c.BuildDetached()))
		}
		c.Accept()
		c.Resolve(err)
	}
	l.admitted = nil
}

// TurnAway refuses the applicants that have not been accepted.
func (l *List) TurnAway(err error) {
	l.Applicants = slices.DeleteFunc(l.Applicants, func(c *Caller) bool {
		refused := !c.accepted
		if refused {
			c.Resolve(err)
		}
		return refused
	})
}

// Fail tells every caller that this node will not see the machine through.
func (l *List) Fail(err error) {
	l.TurnAway(err)
	for _, c := range slices.Concat(l.admitted, l.Applicants) {
		c.Resolve(c.locate(err))
	}
	*l = List{}
}
