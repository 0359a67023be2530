package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/chart"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// An explanation is a finding that is being put into words.
type explanation struct {
	*search
	*finding
	faults *diag.List
	steps  []*explore.Step
	names  map[*node][]string
	who    []string // the names of the agents at the finding's node
	// unread holds the findings of unread messages that have the same cause.
	unread []*finding
}

func (s *search) explain(f *finding, related []*finding, r *route, faults *diag.List) Report {
	x := &explanation{search: s, finding: f, faults: faults}
	x.steps, x.names = s.retell(r)
	x.who = x.names[f.node]
	x.unread = slices.DeleteFunc(slices.Clone(related), func(other *finding) bool { return other.kind != Unread })
	report := Report{f.kind, x.steps}
	if f.kind == Deadlock && x.isSilence() {
		report.Kind = Silence
	}
	fault := x.diagnose()
	noted := map[diag.Pos]bool{f.places[0]: f.kind == Unread}
	for _, other := range x.unread {
		if letter, who := other.letter, x.names[other.node]; !noted[letter.Op.Pos] {
			noted[letter.Op.Pos] = true
			fault.WithNote(letter.Op.Pos, "%s from %s is left unread by %s", letter.Brief(who), who[letter.From], who[letter.To])
		}
	}
	if cast := describeCast(s.Protocol, s.Cast); cast != "" {
		if s.Cast.Descending {
			cast += ", whose ids fall in the order of the cast"
		}
		fault.Message += " (with " + cast + ")"
		s.suggestDeclaration(f, fault)
	}
	fault.Message += x.describeVersions()
	fault.Conversation = chart.Rows(x.events())
	return report
}

func (x *explanation) isSilence() bool {
	return !x.spoke && !x.cuts.states && !x.injectsFailure() && !slices.ContainsFunc(x.steps, func(step *explore.Step) bool {
		return step.Branch != nil && step.Branch.Communicates() // as a send to an empty family does
	})
}

// events returns those of the conversation, with the detour before its last step.
func (x *explanation) events() []explore.Event {
	var events []explore.Event
	for i, step := range x.steps {
		if i == len(x.steps)-1 {
			for _, m := range x.detour {
				events = append(events, x.Narrate(m.world, m.agent, x.who).Steps[m.choice].Events...)
			}
		}
		for _, e := range step.Events {
			if i == len(x.steps)-1 && x.kind == OldAnswer && e.Kind == explore.Takes {
				e.Text += ", the old one"
			}
			events = append(events, e)
		}
	}
	return events
}

// nameAndArity tells a message from one that has its name and another number of arguments.
func nameAndArity(letter *explore.Letter) string {
	if letter.Message == nil || letter.Message.IsUnlisted() {
		return letter.Name()
	}
	return fmt.Sprintf("%s/%d", letter.Name(), len(letter.Message.Fields))
}

func (x *explanation) diagnose() *diag.Diagnostic {
	pos, letter := x.places[0], x.letter
	agent := ""
	if len(x.agents) > 0 {
		agent = x.who[x.agents[0]]
	}
	switch x.kind {
	case Unreadable:
		return x.faults.Errorf(pos, "%s can send %s to %s, which cannot read it in %s", agent, nameAndArity(letter), x.who[letter.To], x.version.Name)
	case Failure:
		fault := x.faults.Errorf(pos, "%s fails here whatever its handler answers: %s", agent, x.failure.Reason)
		if absent := x.failure.Absent; absent != nil {
			return fault.WithHint("test for it with getPeer(%s, Id), and add a branch for when that is false", roleText(absent))
		}
		return fault.WithHint("add a branch for this case")
	case BusyLoop:
		return x.faults.Errorf(pos, "%s can loop here for ever with no message and no handler call", agent).
			WithHint("make the loop wait for a message or a timeout, or give it a way out")
	case Deadlock:
		return x.deadlock()
	case OldAnswer:
		return x.faults.Errorf(pos, "%s can take an old %s here for the one that it now waits for", agent, letter.Name()).
			WithHint("have the answer repeat the question or a round number, receive it with that variable bound, and declare it with //lcc:stale")
	case Unread:
		return x.leftUnread()
	case Pile:
		return x.pile()
	case LostData:
		return x.faults.Errorf(pos, "%s can end idle before this timer fires, and lose what it has received", agent).
			WithHint("send it a closing message, on which it passes the rest on; or, to accept the loss, write //lcc:idle %s", roleText(x.Agents[x.agents[0]].Role)).
			WithDirective("//lcc:idle " + roleText(x.Agents[x.agents[0]].Role))
	case Starved:
		b := x.node.edges[x.edge].branch
		return x.faults.Errorf(pos, "%s may never test this deadline: an endless stream of messages is always taken first", agent).
			WithNote(b.Pos, "%s is taken here", explore.Sketch(b.Receive)).
			WithHint("write the branch with the deadline before the receives, and declare what may then go unread with //lcc:late")
	}
	return x.brokenPromise()
}

func (x *explanation) leftUnread() *diag.Diagnostic {
	letter := x.letter
	fault := x.faults.Errorf(x.places[0], "%s from %s can be left unread by %s", letter.Brief(x.who), x.who[letter.From], x.who[letter.To])
	for _, step := range x.steps {
		if b := step.Skipped; b != nil && b.Receive.Message == letter.Message && len(b.Guard) > 0 {
			return fault.WithNote(step.Branch.Pos, "this branch is taken if the message has not arrived yet").
				WithHint("to wait for the message, guard that branch with the opposite of the test before the receive")
		}
	}
	var crossed []*model.Message
	for _, other := range x.unread {
		if m := other.letter.Message; m != nil && !m.IsUnlisted() && !slices.Contains(crossed, m) && x.lostRace(other.letter) {
			crossed = append(crossed, m)
		}
	}
	if slices.Contains(crossed, letter.Message) {
		if directive := x.directiveFor(x.finding, crossed); directive != "" {
			return fault.WithHint("receive it on this path or, if it may be ignored, write %s", directive).WithDirective(directive)
		}
	}
	return fault.WithHint("receive it on this path, or do not send it")
}

// lostRace reports whether the receiver of a message could have taken it, and did something else. If the message
// is just one too many, its sender counts on something that will not happen, and to ignore it would hide that.
func (x *explanation) lostRace(letter *explore.Letter) bool {
	from, to := x.Agents[letter.From].Role, x.Agents[letter.To].Role
	return slices.ContainsFunc(x.steps, func(step *explore.Step) bool {
		awaited := slices.ContainsFunc(step.State.Tries, func(b *model.Branch) bool {
			return b.Receive != nil && b.Receive.Message == letter.Message && b.Receive.Peer.PlayedBy(from)
		})
		switch {
		case step.Kind != explore.Advances || x.Agents[step.Agent].Role != to || !awaited:
			return false
		case step.Outside != nil:
			return true
		case step.Took == nil: // a branch that only tests values would be taken whenever the message came
			return len(step.Branch.Guard) == 0 || model.HasOp(step.Branch.Guard, func(op *model.Op) bool { return op.IsTimer() || op.Kind == model.Ask })
		}
		// To hear only some of a family may be meant. It is more likely a wrong count if the usual size is heard in full.
		return x.Agents[step.Took.From].Role != from || from.Family && isAtMostUsual(x.Protocol, x.Cast)
	})
}

func (x *explanation) pile() *diag.Diagnostic {
	letter := x.letter
	fault := x.faults.Errorf(x.places[0], "%s from %s piles up without bound, since %s will never take it",
		letter.Name(), x.Agents[letter.From].Role, x.Agents[letter.To].Role)
	var piling []*model.Message
	for _, other := range x.findings {
		if other.kind == Pile && other.letter.Message != nil && !slices.Contains(piling, other.letter.Message) {
			piling = append(piling, other.letter.Message)
		}
	}
	if directive := x.directiveFor(x.finding, piling); directive != "" {
		return fault.WithHint("if the old ones may be discarded, write %s", directive).WithDirective(directive)
	}
	return fault.WithHint("receive it in the loop, or stop sending it; //lcc:stale alone does not mend this")
}

func (x *explanation) brokenPromise() *diag.Diagnostic {
	finished := map[string]string{}
	for _, e := range x.events() {
		if e.Kind == explore.Finishes {
			finished[e.Agent] = e.Text
		}
	}
	var outcomes []string
	for agent, a := range x.Agents {
		if slices.ContainsFunc(x.never.Formula.Terms(), func(term *model.Formula) bool { return term.Role == a.Role.Name }) {
			outcomes = append(outcomes, x.who[agent]+" ends as "+cmp.Or(finished[x.who[agent]], model.OutcomeIdle))
		}
	}
	return x.faults.Errorf(x.places[0], "a conversation can end with %s: %s", x.never.Text, strings.Join(outcomes, ", ")).
		WithHint("change the protocol so that it cannot, or weaken the directive")
}

func (x *explanation) deadlock() *diag.Diagnostic {
	// An agent that has a message and cannot take it is the likely cause of the others' waits.
	if i := slices.IndexFunc(x.agents, func(agent int) bool { return x.unmatchedMail(agent) != nil }); i > 0 {
		x.agents[0], x.agents[i] = x.agents[i], x.agents[0]
	}
	w, first := x.node.world, x.who[x.agents[0]]
	var fault *diag.Diagnostic
	noted := map[*model.State]bool{}
	for _, agent := range x.agents {
		for _, state := range w.States(agent) {
			switch wait := x.who[agent] + " waits here " + describeWait(state); {
			case fault == nil && x.isSilence():
				fault = x.faults.Errorf(state.Pos, "nobody speaks first: %s", wait)
			case fault == nil:
				fault = x.faults.Errorf(state.Pos, "deadlock%s: %s, for ever", x.afterFailure(), wait)
			case !noted[state]:
				fault.WithNote(state.Pos, "%s", wait)
			}
			noted[state] = true
		}
	}
	if x.isSilence() {
		return fault.WithHint("one role must begin with a send")
	}
	fault.Message += x.describeAwaited()
	unmatched := x.unmatchedMail(x.agents[0])
	if unmatched != nil {
		fault.Message += "; " + unmatched.Brief(x.who) + " has come, and does not match"
	}
	switch {
	case w.Recovering(x.agents[0]):
		fault.WithHint("nobody sends it after that failure; in the branch with gone, ask for it first")
	case x.injectsFailure():
		fault.WithHint("others go on, so no error ends this wait; give it a branch with gone or a timeout")
	case unmatched != nil:
		fault.WithHint("add a receive for it, or make the arguments of the two agree")
	case len(x.agents) > 1 && x.describeAwaited() == "":
		fault.WithHint("these agents wait for each other; change the order of the steps, or tell %s which way the others have gone", first)
	default:
		fault.WithHint("on this path nobody sends it; change the order of the steps, or tell %s which branch was taken", first)
	}
	if directive := x.idleDirectiveFor(x.finding); directive != "" {
		fault.Hint += "\nif it may be left waiting here, with no work undone, write " + directive
		fault.WithDirective(directive)
	}
	return fault
}

// afterFailure names the agent whose failure came first, if one has failed.
func (x *explanation) afterFailure() string {
	for _, step := range x.steps {
		if step.Kind == explore.Crashes {
			return " if " + step.Events[len(step.Events)-1].Agent + " fails"
		}
	}
	return ""
}

// describeAwaited says which of those whom the first stuck agent waits for will not speak.
func (x *explanation) describeAwaited() string {
	w := x.node.world
	var silent []string
	for agent, a := range x.Agents {
		switch {
		case !awaits(w, x.agents[0], a.Role):
		case w.Failed(agent):
			silent = append(silent, x.who[agent]+" has failed")
		case w.Ended(agent):
			silent = append(silent, x.who[agent]+" has ended")
		case w.Idle(agent):
			silent = append(silent, x.who[agent]+" waits to be asked")
		}
	}
	if silent == nil {
		return ""
	}
	return "; " + strings.Join(silent[:min(len(silent), 3)], ", ")
}

// unmatchedMail returns a message that an agent has, and would take if its arguments were others.
func (x *explanation) unmatchedMail(agent int) *explore.Letter {
	w := x.node.world
	for _, letter := range w.Unread(agent) {
		for _, state := range w.States(agent) {
			if slices.ContainsFunc(state.Tries, func(b *model.Branch) bool {
				return b.Receive != nil && b.Receive.Message == letter.Message && b.Receive.Tests() && b.Receive.Peer.PlayedBy(x.Agents[letter.From].Role)
			}) {
				return letter
			}
		}
	}
	return nil
}

func describeWait(state *model.State) string {
	var awaited []string
	for _, b := range state.Tries {
		text := b.Text
		switch r := b.Receive; {
		case r == nil:
			text = ""
			model.WalkOps(b.Guard, func(op *model.Op) {
				if op.IsTimer() {
					text = op.Text
				}
			})
		case r.Message != nil && r.Tests():
			text = explore.Sketch(r) + " from " + r.Peer.String()
		case r.Message != nil:
			text = r.Message.Name + " from " + r.Peer.String()
		}
		if text != "" && !slices.Contains(awaited, text) {
			awaited = append(awaited, text)
		}
	}
	const most = 4
	if len(awaited) > most {
		awaited = append(awaited[:most], "...")
	}
	return "for " + strings.Join(awaited, " or ")
}
