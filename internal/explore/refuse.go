package explore

import (
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// refusals counts the branches of a choice that were false.
type refusals struct {
	all int
	// These are the ones that rest on values that were once unknown: on one that a test has
	// named, on any other, and, among the latter, on one that the spec compares by size.
	byCase, byUnknown, byOrder int
}

func (r *run) noteRefusal() {
	r.refusals.all++
	switch r.basis.origin {
	case fromSpec:
	case fromTest:
		r.refusals.byCase++
	default:
		r.refusals.byUnknown++
		if r.basis.ordered {
			r.refusals.byOrder++
		}
	}
}

// refuseAll ends a way on which no branch can be taken. Unknown values are assumed to pass a lone test, and to have a
// shape or a constant that some branch is written for. But it is a failure if there is a gap between two tests of their
// size, or if a case is missing that the spec has elsewhere.
func (r *run) refuseAll(pos diag.Pos, reason string) {
	if refused := r.refusals; refused.byUnknown > 0 && refused.byOrder < 2 || refused.byCase > 0 && refused.all == 1 {
		r.excuse(nil)
	}
	r.fail(Failure{Pos: pos, Reason: reason})
}

// refuse ends a way on which a test with no alternative is false. Unknown values are assumed to pass such a test.
func (r *run) refuse(pos diag.Pos, reason string) {
	if r.basis.origin != fromSpec {
		r.excuse(nil)
	}
	r.fail(Failure{Pos: pos, Reason: reason})
}

// excuse ends a way that is assumed not to be gone.
func (r *run) excuse(unmatched *Letter) {
	if !r.halted {
		r.step.Kind = Excluded
		r.step.Unmatched = unmatched
		r.step.Sent = nil
		r.add(nil)
	}
}

// fail ends the way with the role's failure.
func (r *run) fail(failure Failure) {
	if r.halted {
		return
	}
	r.step.Failure = &failure
	r.step.Sent = nil
	if r.world.hasFailure {
		r.crash(failure.Pos, failure.Reason)
		return
	}
	r.step.Kind = Fails
	r.add(nil)
}

func (r *run) failForLackOf(role *model.Role, pos diag.Pos) {
	r.fail(Failure{Pos: pos, Reason: "no other agent plays " + role.String(), Absent: role})
}

// crash ends the way with a failure after which the others go on.
func (r *run) crash(pos diag.Pos, reason string) {
	next := r.world.successor()
	next.hasFailure = true
	next.agents[r.self] = &agent{failed: true, stage: r.me.stage}
	r.step.Kind = Crashes
	r.tell(Event{Kind: Stops, Pos: pos, Text: reason})
	r.add(next)
}

// knownValues lists the variables whose values are known, other than ids.
func (r *run) knownValues() string {
	var known []string
	for i, slot := range r.machine.slots {
		v := r.known.resolve(r.me.slots[i])
		if v != nil && v.kind != agentValue && v.kind != unknownValue && !v.inFamily && !slot.IsOutcome {
			known = append(known, slot.SpecName()+" = "+v.format(r.Names(), "_"))
		}
	}
	if known == nil {
		return ""
	}
	return ", with " + strings.Join(known, " and ")
}
