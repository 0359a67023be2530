package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// A candidate is a message that the running state can take, or must discard.
type candidate struct {
	index    int // in the inbox
	discards bool
}

// receive tries the receives of a state, and reports whether that settled the step.
func (r *run) receive(s *model.State) bool {
	r.readsMail = true
	for i, b := range s.Tries {
		if b.Receive != nil && r.guard(s, i) {
			r.enabled = append(r.enabled, b)
			r.settleSender(b)
		}
	}
	// Messages of different senders may arrive in any order, so the first of each is a candidate.
	var candidates []candidate
	var senders []int
	mayPass := true
	for i, e := range r.me.inbox {
		if r.halted || slices.Contains(senders, e.From) || r.isTooNew(e.stage) {
			continue
		}
		if matches, discards := r.scan(e.Letter); matches || discards {
			candidates = append(candidates, candidate{i, !matches})
			senders = append(senders, e.From)
			mayPass = mayPass && !e.arrived
		}
	}
	if r.halted {
		return true
	}
	r.heard = append(r.heard, senders...)
	// This is the same whichever way is taken from here, so only the first looks.
	if r.at == len(r.tape) {
		r.awaitSenders(senders)
	}
	outside := r.chooseOutside()
	if outside != nil {
		r.passed = append(r.passed, senders...)
		r.readOutside(outside)
		return true
	}
	ways := len(candidates)
	if mayPass {
		ways++
	}
	choice := r.chooseAmong(ways, func(way int) int {
		if way == len(senders) {
			return -1
		}
		return senders[way]
	})
	if choice == len(candidates) {
		r.passed = append(r.passed, senders...)
		return false
	}
	chosen := candidates[choice]
	e := r.me.inbox[chosen.index]
	r.arrived = append(r.arrived, arrival{e.From, chosen.index})
	r.step.Took = e.Letter
	r.step.TookSetAside = e.setAside
	r.step.Quiet = false
	if chosen.discards {
		r.discard()
	} else {
		r.read(e.Letter)
	}
	return true
}

// settleSender finds out which agent a receive waits for, if its address holds an unknown id.
func (r *run) settleSender(b *model.Branch) {
	if from := b.Receive.From; from.Kind == model.Use && r.eval(from).isUnknown() && r.asAgent(r.eval(from), b.Receive.Peer) == nil {
		r.excuse(nil)
	}
}

// awaitSenders notes who could yet send a message for an enabled receive, apart from those who have.
func (r *run) awaitSenders(have []int) {
	for sender, other := range r.world.agents {
		if other.lanes != nil && !slices.Contains(have, sender) && slices.ContainsFunc(r.enabled, func(b *model.Branch) bool {
			return other.maySend(r.messages[b.Receive.Message]) && r.hears(b.Receive, sender)
		}) {
			r.awaits(sender)
		}
	}
}

// isAbandoned reports whether all whom the enabled receives wait for have ended. An outside role never ends.
func (r *run) isAbandoned() bool {
	abandoned := !r.awaitsOutside()
	for sender := range r.Agents {
		hears := func(b *model.Branch) bool {
			// An agent does not count on a message from itself, unless it names itself.
			return r.hears(b.Receive, sender) && (sender != r.self || r.sender(b.Receive) != nil)
		}
		if !r.world.Ended(sender) && slices.ContainsFunc(r.enabled, hears) {
			r.awaits(sender)
			abandoned = false
		}
	}
	return abandoned
}

// sender returns the id that a receive names, or nil if any agent of its role will do.
func (r *run) sender(receive *model.Receive) *value {
	if receive.From.Kind == model.Bind || receive.From.Kind == model.Ignore {
		return nil
	}
	id, _ := r.eval(receive.From).as(model.ID)
	return id
}

// hears reports whether the address of a receive fits an agent.
func (r *run) hears(receive *model.Receive, agent int) bool {
	id := r.sender(receive)
	return receive.Peer.PlayedBy(r.Agents[agent].Role) && (id == nil || same(id, r.Agents[agent].id))
}

// isFor reports whether a receive has the name and the sender of a message.
func (r *run) isFor(receive *model.Receive, letter *Letter) bool {
	if letter.outside != nil {
		return receive.Peer == letter.outside && receive.Message == letter.Message
	}
	return (letter.Message == nil || receive.Message == nil || letter.Message == receive.Message) && r.hears(receive, letter.From) &&
		letter.Op.Route.Reaches(r.Agents[letter.From].Role, &receive.Route, r.Agents[r.self].Role)
}

// scan reports whether an enabled receive matches a message and, if none does, whether the message is discarded.
func (r *run) scan(letter *Letter) (matches, discards bool) {
	doubt := fromSpec
	for _, b := range r.enabled {
		if !r.isFor(b.Receive, letter) {
			continue
		}
		lessons := r.lessons
		if r.tryLetter(letter, b) {
			return true, false
		}
		if r.lessons > lessons && r.names != nil {
			r.tell(Event{Kind: Supposes, Pos: b.Pos, Text: r.describe(r.names, letter) + " does not match " + Sketch(b.Receive)})
		}
		if r.basis.literal {
			doubt = max(doubt, r.basis.origin)
		}
		discards = discards || b.Receive.Message != nil && r.isStaleIn(r.step.State, b.Receive.Message)
	}
	// An unknown value is assumed to be one of the constants that the receives are written for.
	if doubt > fromTest && !r.mayEverMatch(letter) {
		if doubt != fromHandler || r.IsLate(letter.Message) && !r.step.State.OnlyReceives() {
			letter = nil
		}
		r.excuse(letter)
	}
	return false, discards
}

// tryLetter reports whether a message matches the receive of b, and binds nothing.
func (r *run) tryLetter(letter *Letter, b *model.Branch) bool {
	mark := len(r.locals)
	r.scanning = true
	r.pos = b.Pos
	matches := r.matchLetter(letter, b.Receive)
	r.scanning = false
	r.locals = r.locals[:mark]
	return matches
}

// mayEverMatch reports whether the constants of some receive that the agent can reach fit a message.
func (r *run) mayEverMatch(letter *Letter) bool {
	for site, receive := range r.machine.receives {
		reached := slices.ContainsFunc(r.me.lanes, func(l lane) bool { return l.place != nil && l.sites.Bit(site) == 1 })
		if !reached || !receive.Peer.PlayedBy(r.Agents[letter.From].Role) {
			continue
		}
		switch {
		case receive.Message == nil,
			letter.Message == nil && r.mayMatch(letter.args[0], r.classes.wholePatterns[receive]),
			letter.Message == receive.Message && r.mayMatchAll(letter.args, receive.Args):
			return true
		}
	}
	return false
}

// read gives a message to the first receive that matches it and whose constraint is true.
func (r *run) read(letter *Letter) {
	r.tell(Event{Kind: Takes, Letter: letter})
	told := len(r.step.Events) - 1
	refused := Failure{Pos: r.step.State.Pos, Reason: "no receive accepts " + letter.Name()}
	r.refusals = refusals{}
	for _, b := range r.enabled {
		mark := len(r.locals)
		r.pos = b.Pos
		if r.isFor(b.Receive, letter) && r.matchLetter(letter, b.Receive) {
			if told >= 0 {
				r.step.Events[told].Pos = b.Pos
			}
			op := r.all(b.Receive.Constraint, leaningOf(b.Receive.Filters))
			if op == nil {
				r.take(b)
				return
			}
			refused = Failure{Pos: op.Pos, Reason: op.Text + " is false"}
			r.noteRefusal()
		}
		r.locals = r.locals[:mark]
	}
	if r.refusals.all > 1 {
		refused = Failure{Pos: r.step.State.Pos, Reason: "no receive accepts " + r.describe(r.Names(), letter)}
	}
	r.refuseAll(refused.Pos, refused.Reason)
}

func (r *run) discard() {
	r.step.Kind = Discards
	r.tell(Event{Kind: Drops, Pos: r.step.State.Pos, Letter: r.step.Took})
	next := r.world.successor()
	me := next.change(r.self)
	me.engaged = r.machine.idlesAtFirst
	r.sortMail(me)
	r.add(next)
}

// matchLetter matches a message, which has the name and the sender of a receive, against its patterns.
func (r *run) matchLetter(letter *Letter, receive *model.Receive) bool {
	if receive.From.Kind == model.Bind {
		r.bind(receive.From.Var, r.Agents[letter.From].id)
	}
	args := letter.args
	switch {
	case letter.Message == nil && receive.Message != nil:
		return r.match(args[0], r.classes.wholePatterns[receive])
	case letter.Message != nil && receive.Message == nil && !letter.Message.IsUnlisted():
		args = []*value{r.term(letter.Message.Name, args)}
	}
	return r.matchAll(args, receive.Args)
}

// term returns name(args), which is an atom if there are none.
func (r *run) term(name string, args []*value) *value {
	if len(args) == 0 {
		return r.text(&value{kind: atomValue, text: name})
	}
	return composite(compoundValue, name, args, fromSpec)
}

// sortMail takes out of the agent's inbox what it took and what it can never take now.
func (r *run) sortMail(me *agent) {
	inbox := me.inbox
	me.inbox = nil
	for i, e := range inbox {
		switch {
		case e.Letter == r.step.Took:
		case !me.mayReceive(e.kind):
			r.step.Dropped = append(r.step.Dropped, e.Letter)
		default:
			e.arrived = e.arrived || slices.ContainsFunc(r.arrived, func(a arrival) bool { return a.sender == e.From && i < a.until })
			me.inbox = append(slices.Grow(me.inbox, len(inbox)-i), e)
		}
	}
}

// gone reports whether an agent's end, and so all that it sent, has arrived.
func (r *run) gone(op *model.Op, lean leaning) bool {
	id := r.asAgent(r.eval(op.Args[0]), op.Role)
	if id == nil {
		return true // it is not in the cast
	}
	other := int(id.number)
	if !r.world.Ended(other) {
		r.awaits(other)
		return false
	}
	if slices.Contains(r.passed, other) || r.isTooNew(r.world.agents[other].stage) {
		return false
	}
	if !r.guess(lean) {
		r.passed = append(r.passed, other)
		return false
	}
	r.arrived = append(r.arrived, arrival{other, len(r.me.inbox)})
	r.recovers = r.recovers || r.world.Failed(other)
	return true
}
