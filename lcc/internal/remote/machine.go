package remote

import (
	"cmp"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// These functions drive a record's machine, and are what that machine calls back.

// call runs f, which calls the user's code, and records the end of a machine that has
// finished or failed meanwhile. That is deferred, since a handler may call runtime.Goexit.
func (r *record) call(f func()) {
	returned := false
	defer func() {
		if !returned {
			r.machine.Crash(recover())
		}
		if r.machine.Status().Activity == rules.Ended && !r.ended() {
			r.finished = r.machine.Status().Err == nil
			r.stop(nil)
		}
	}()
	f()
	returned = true
}

// callFactory returns the machine's logic, or else fails the agent.
func (r *record) callFactory(factory machine.Factory) (logic machine.Logic) {
	defer r.keys.SetCount(r.keys.Count()) // a factory runs at each load, and must not shift the keys of later calls
	if r.ended() {
		r.machine.UseContext(r.identity.context.WithoutCancel())
	}
	r.call(func() { logic = r.machine.Build(factory) })
	return logic
}

// callOnEnd calls it again after a crash, since it is still due if it was an observer that crashed.
func (r *record) callOnEnd() {
	for returned := false; !returned; {
		r.call(func() {
			r.machine.OnEnd(r.identity.context.WithoutCancel())
			returned = true
		})
	}
}

// startTask is the host's Go. The node waits for its tasks once it has cancelled them.
func (r *record) startTask(task func()) {
	e, conversation, identity := r.session.endpoint, r.session.name, r.identity
	r.dirty = true // so that the task keeps its call key
	e.node.tasks.Go(func() {
		defer func() {
			e.mu.Lock()
			defer e.mu.Unlock()
			if s := e.sessions[conversation]; s != nil && s.view.identity == identity {
				s.request(requestTaskEnded)
			}
		}()
		task()
	})
}

// copyResult gives other logic the result of a machine that has ended.
func (r *record) copyResult(to machine.Logic) (err error) {
	values := r.values
	if r.logic != nil {
		values, err = wire.Variables(r.logic.Visit, true)
	}
	return cmp.Or(err, wire.RestoreResult(to, values))
}

// resolveCallers gives each caller the result of a machine that has ended, and the error of a message that was lost, if any.
func (r *record) resolveCallers(lost error) {
	r.session.callers.Resolve(r.logic, r.copyResult, r.machine.Status().Err, lost)
}

// stop ends the machine. Its OnEnd is called once that is on record.
func (r *record) stop(err error) {
	r.machine.Stop(err)
	r.shared.RecordEnd(r.self, r.machine.Status().Err != nil)
}

// fail ends the machine with an error, unless it has ended.
func (r *record) fail(cause error) {
	if !r.ended() {
		r.stop(cause)
	}
}

// ended is false until the opening has come.
func (r *record) ended() bool { return r.opening != nil && r.peers.HasEnded(r.self) }

func (r *record) isLive() bool { return r.opening != nil && !r.ended() }

// recordPeerEnd notes that a peer has ended, unless that is known.
func (r *record) recordPeerEnd(agent int, failed bool) {
	if agent != r.self {
		r.shared.RecordEnd(agent, failed)
	}
}

func (r *record) waits() bool { return r.machine.Status().Activity < rules.Busy }

// runnable reports whether a step would make progress.
func (r *record) runnable() bool { return r.activity() == rules.Busy && !r.heldBack() }

// wakeTime returns when the machine's timer is due, if it has one.
func (r *record) wakeTime() wire.Instant {
	if until, ok := r.machine.Deadline(); ok {
		return wire.NotBefore(until)
	}
	return 0
}

// mustYield reports whether the turn should end. A slow one does, so that a crash would repeat few handler calls.
func (r *record) mustYield() bool {
	return r.interrupted.Load() || r.hasMail.Load() || r.session.now > r.stepsBegan.Add(slowTurn)
}

// Send implements [machine.Interceptor].
func (r *record) Send(mail machine.AnyEnvelope) (pause bool, _ error) {
	return r.outbox.Add(mail, r.peers.Gone(mail.Head().To.Agent()))
}

// Taken implements [machine.Interceptor].
func (r *record) Taken(h *machine.Header) {
	if !r.volatile {
		r.log.Take(h.Serial)
	}
	if sender := h.From.Agent(); sender == wire.FromOutside {
		r.keys.TookOutside()
	} else {
		l := r.links.To(sender)
		l.Taken++
		l.Unread--
		r.keys.Took(r.opening.IDs[sender], l.Taken)
	}
	r.feeding = true
	r.dirty = true
}

// ConditionMet implements [machine.Interceptor].
func (r *record) ConditionMet() { r.keys.ConditionMet() }

// StateEnded implements [machine.Interceptor].
func (r *record) StateEnded(_, branch string) (pause bool) {
	r.keys.StateEnded(branch != "")
	if count := r.identity.context.Calls(); count != r.callsTimed { // only a handler makes a state slow
		r.callsTimed = count
		r.session.now = r.session.endpoint.node.now()
	}
	return r.mustYield()
}

// An identity is what the contexts of handlers refer to. They may be kept, so unlike a record it is never used again.
type identity struct {
	scope        machine.Scope
	context      machine.Context
	conversation string
	keyPrefix    string
	record       *record // nil once the machine has ended
}

// ConversationID implements [machine.Namer].
func (i *identity) ConversationID() string { return i.conversation }

// CallName implements [machine.Namer].
func (i *identity) CallName(uint64) string { return i.keyPrefix + i.cause() }

// cause names the present call within its machine.
func (i *identity) cause() string {
	switch r := i.record; {
	case r == nil:
		return "end"
	case r.logic == nil:
		return "new"
	default:
		return r.keys.Name(r.logic.StateName())
	}
}
