package explore

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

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
	var receivers []*value
	if op.To == nil {
		receivers = r.players(op.Route.Peer, false)
	} else if to := r.asAgent(r.eval(op.To), op.Route.Peer); to != nil && op.Route.Peer.PlayedBy(r.Agents[to.number].Role) {
		receivers = append(receivers, to)
	} else if len(r.players(op.Route.Peer, true)) == 0 {
		r.failForLackOf(op.Route.Peer, op.Pos)
	} else {
		r.refuse(op.Pos, "it sends to an agent that does not play "+op.Route.Peer.String())
	}
	message, args := r.compose(op)
	for _, to := range receivers {
		letter := &Letter{From: r.self, To: int(to.number), Op: op, Message: message, args: args, stage: r.me.stage}
		letter.kind, letter.peer, letter.clause = r.messages[message], r.roles[op.Route.Peer], r.roles[op.Route.Clause]
		if !r.halted && r.isFull(r.self, letter.To) {
			r.noteLessons()
			r.halted = true
			r.moves.Blocked = true
			r.blockedBy = append(r.blockedBy, letter.To)
			r.awaits(letter.To)
		}
		r.step.Sent = append(r.step.Sent, letter)
		r.tell(Event{Kind: Sends, Pos: op.Pos, Letter: letter})
	}
}

// compose returns the message that a send sends, with the arguments that matter.
// For a variable whose value is unknown, it returns no message and that value.
func (r *run) compose(op *model.Op) (*model.Message, []*value) {
	message, args := op.Route.Message, r.evalAll(op.Args)
	if message == nil {
		whole := args[0]
		if whole == nil || whole.isUnknown() {
			return nil, args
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
