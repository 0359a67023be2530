package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// receive tries the receives of a state, and reports whether that settled the step.
func (r *run) receive(s *model.State) bool {
	enabled := make([]*model.Branch, 0, len(s.Tries))
	for i, b := range s.Tries {
		if b.Receive != nil && r.all(b.Guard, leaningOf(s.GuardLeadsOn(i))) == nil {
			enabled = append(enabled, b)
		}
	}
	if r.halted {
		return true
	}
	// Messages of different senders may arrive in any order, so the first match of each is a candidate.
	var candidates, senders []int
	mayPass := true
	for i, e := range r.me.inbox {
		matches := func(b *model.Branch) bool { return r.mayMatch(b, e.Letter) }
		if !slices.Contains(senders, e.From) && slices.ContainsFunc(enabled, matches) {
			candidates, senders = append(candidates, i), append(senders, e.From)
			mayPass = mayPass && !e.arrived
		}
	}
	for sender, other := range r.world.agents {
		couldSend := func(b *model.Branch) bool {
			return other.maySend(r.messages[b.Receive.Message]) && b.Receive.Peer.PlayedBy(r.Agents[sender].Role) &&
				r.probe(func() verdict { return r.match(r.Agents[sender].id, b.Receive.From) }) != no
		}
		// This is the same whichever way is taken from here, so only the first looks.
		if other.lanes != nil && r.at == len(r.tape) && !slices.Contains(senders, sender) && slices.ContainsFunc(enabled, couldSend) {
			r.awaits(sender)
		}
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
	r.arrived = append(r.arrived, arrival{senders[choice], candidates[choice]})
	r.read(enabled, r.me.inbox[candidates[choice]].Letter)
	return true
}

// probe returns the verdict of a match without keeping what it binds.
func (r *run) probe(match func() verdict) verdict {
	mark := len(r.locals)
	r.probing = true
	result := match()
	r.locals, r.probing = r.locals[:mark], false
	return result
}

func (r *run) mayMatch(b *model.Branch, letter *Letter) bool {
	return letter.couldBe(b.Receive.Message) && r.probe(func() verdict { return r.matchLetter(letter, b.Receive) }) != no
}

func (l *Letter) couldBe(m *model.Message) bool {
	return l.Message == nil || m == nil || l.Message == m
}

// read gives a message to the first receive that matches it and whose constraint is true.
func (r *run) read(enabled []*model.Branch, letter *Letter) {
	r.step.Took, r.step.Quiet = letter, false
	r.tell(Event{Kind: Takes, Letter: letter})
	told := len(r.step.Events) - 1
	refused := Failure{r.step.State.Pos, "no receive accepts " + letter.Name()}
	enabled = slices.DeleteFunc(enabled, func(b *model.Branch) bool { return !r.mayMatch(b, letter) })
	for i, b := range enabled {
		mark := len(r.locals)
		lean := leaningOf(i+1 < len(enabled))
		if r.settle(r.matchLetter(letter, b.Receive), lean) {
			if told >= 0 {
				r.step.Events[told].Pos = b.Pos
			}
			op := r.all(b.Receive.Constraint, lean)
			if op == nil {
				r.refine(b.Receive.From, r.Agents[letter.From].id)
				r.take(b)
				return
			}
			refused = Failure{op.Pos, op.Text + " is false"}
		}
		r.locals = r.locals[:mark]
	}
	r.fail(refused.Pos, refused.Reason)
}

func (r *run) matchLetter(letter *Letter, receive *model.Receive) verdict {
	if !letter.Op.Route.Reaches(r.Agents[letter.From].Role, &receive.Route, r.Agents[r.self].Role) {
		return no
	}
	result := r.match(r.Agents[letter.From].id, receive.From)
	args := letter.args
	switch {
	case letter.Message == nil:
		result, args = min(result, unsure), make([]*value, len(receive.Args))
	case receive.Message == nil && !letter.Message.IsUnlisted():
		args = []*value{r.term(letter.Message.Name, args)}
	}
	for i, pattern := range receive.Args {
		if result != no {
			result = min(result, r.match(args[i], pattern))
		}
	}
	return result
}

// term returns name(args), which is an atom if there are none.
func (r *run) term(name string, args []*value) *value {
	if len(args) == 0 {
		return r.text(atomValue, name)
	}
	return composite(compoundValue, name, args)
}

// players returns the agents who can answer to a role.
func (r *run) players(role *model.Role, withSelf bool) []*value {
	var ids []*value
	for i, a := range r.Agents {
		if role.PlayedBy(a.Role) && (withSelf || i != r.self) {
			ids = append(ids, a.id)
		}
	}
	return ids
}

func (r *run) send(op *model.Op) {
	message, args := r.compose(op)
	var receivers []*value
	if op.To == nil {
		receivers = r.players(op.Route.Peer, false)
	} else if to := r.addressee(op); to != nil {
		receivers = append(receivers, to)
	}
	for _, to := range receivers {
		letter := &Letter{From: r.self, To: int(to.number), Op: op, Message: message, args: args}
		letter.kind, letter.peer, letter.clause = r.messages[message], r.roles[op.Route.Peer], r.roles[op.Route.Clause]
		if !r.halted && r.world.agents[letter.To].unreadFrom(r.self) >= r.Options.Mailbox {
			r.halted, r.moves.Blocked = true, true
			r.awaits(letter.To)
		}
		r.step.Sent = append(r.step.Sent, letter)
		r.tell(Event{Kind: Sends, Pos: op.Pos, Letter: letter})
	}
}

// addressee returns the agent to whom a send goes, or nil after a failure.
func (r *run) addressee(op *model.Op) *value {
	to, isID := r.eval(op.To).as(model.ID)
	if to == nil && isID {
		if others := r.players(op.Route.Peer, false); len(others) > 0 {
			to = others[r.chooseAmong(len(others), func(way int) int { return others[way].member() })]
			r.step.Guessed, r.step.Assumed = true, r.step.Assumed || len(others) > 1
			r.refine(op.To, to)
		}
	}
	if to == nil || !isID || !op.Route.Peer.PlayedBy(r.Agents[to.number].Role) {
		r.fail(op.Pos, "it sends to an agent that does not play "+op.Route.Peer.String())
		return nil
	}
	return to
}

// compose returns the message that a send sends, with the arguments that matter.
func (r *run) compose(op *model.Op) (*model.Message, []*value) {
	message, args := op.Route.Message, r.evalAll(op.Args)
	if message == nil {
		whole := args[0]
		if whole == nil {
			return nil, nil
		}
		message = r.Protocol.Messages[0] // the unlisted one
		for _, m := range r.Protocol.Messages[1:] {
			if (whole.kind == atomValue || whole.kind == compoundValue) && m.Name == whole.text && len(m.Fields) == len(whole.items) {
				message, args = m, slices.Clone(whole.items)
			}
		}
	}
	for i, field := range message.Fields {
		if !r.relevant.all && !r.relevant.fields[field] {
			args[i] = nil
		}
	}
	return message, args
}

// gone reports whether an agent's end, and so all that it sent, has arrived.
func (r *run) gone(op *model.Op, lean leaning) bool {
	id, _ := r.eval(op.Args[0]).as(model.ID)
	if id == nil || id.kind != agentValue {
		return r.settle(unsure, lean)
	}
	other := int(id.number)
	if !r.world.Ended(other) {
		r.awaits(other)
		return false
	}
	if slices.Contains(r.passed, other) || !r.guess(lean) {
		return false
	}
	r.arrived = append(r.arrived, arrival{other, len(r.me.inbox)})
	return true
}
