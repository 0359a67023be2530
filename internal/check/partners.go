package check

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
)

// An end is a send or a receive.
type end struct {
	*model.Route
	role *model.Role
	pos  diag.Pos
	id   *model.Expr // in the address; nil for a send to all
	args []*model.Expr
	sent bool
}

func (e end) name() string {
	if e.Message == nil {
		return "a message"
	}
	return e.Message.Name
}

func (e end) describe() string {
	message := "a message"
	if e.Message != nil {
		message = e.Message.String()
		if slices.ContainsFunc(e.args, (*model.Expr).IsLiteral) {
			message = explore.SketchMessage(e.Message, e.args)
		}
	}
	if e.sent {
		return e.role.Name + " sends " + message + " to " + e.Peer.String()
	}
	return e.role.Name + " expects " + message + " from " + e.Peer.String()
}

// fits reports whether a message of the send might be taken by the receive.
func fits(send, receive end) bool {
	if !send.Reaches(send.role, receive.Route, receive.role) {
		return false
	}
	return send.Message == nil || receive.Message == nil ||
		send.Message == receive.Message && !model.Exclusive(send.args, receive.args)
}

func listEnds(p *model.Protocol) []end {
	type site struct {
		role *model.Role
		pos  diag.Pos
		text string
	}
	var ends []end
	seen := map[site]bool{}
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			if r := b.Receive; r != nil && !seen[site{m.Role, b.Pos, b.Text}] {
				seen[site{m.Role, b.Pos, b.Text}] = true
				ends = append(ends, end{&r.Route, m.Role, b.Pos, r.From, r.Args, false})
			}
			for _, op := range b.Body {
				if op.Kind == model.Send {
					ends = append(ends, end{op.Route, m.Role, op.Pos, op.To, op.Args, true})
				}
			}
		}
	}
	return ends
}

// checkOwnIDs reports each address that gives the agent's own id to a role that it does not play, and returns whether there is none.
func checkOwnIDs(p *model.Protocol, faults *diag.List) bool {
	reported := map[*model.Role]bool{}
	for _, e := range listEnds(p) {
		if e.id != nil && e.id.Kind == model.Self && !e.Peer.PlayedBy(e.role) && !reported[e.role] {
			reported[e.role] = true
			faults.Errorf(e.id.Pos, "%s, but the address holds its own id, and it does not play %s", e.describe(), e.Peer).
				WithHint("the variable in the clause's head is the agent itself; give %s another, here and in the clause's other addresses", e.Peer)
		}
	}
	return len(reported) == 0
}

// checkPartners reports sends that no receive matches and the reverse, and returns whether there are none.
func checkPartners(p *model.Protocol, faults *diag.List) bool {
	ends := listEnds(p)
	byMessage := map[*model.Message][]end{}
	for _, e := range ends {
		byMessage[e.Message] = append(byMessage[e.Message], e)
	}
	// Those of one name, of nearly one name, or to one unplayed role, most likely have one cause.
	var groups [][]end
	groupOf := map[string]int{}
	var names []string
	for _, e := range ends {
		partner := func(other end) bool {
			return e.sent && !other.sent && fits(e, other) || !e.sent && other.sent && fits(other, e)
		}
		others := ends
		if e.Message != nil {
			others = byMessage[e.Message]
		}
		matched := slices.ContainsFunc(others, partner) || slices.ContainsFunc(byMessage[nil], partner)
		if e.Peer.IsOutside() || !isUnplayed(e.Peer) && (matched || e.sent && e.Message != nil && e.Message.Late) {
			continue
		}
		keys := []string{"message " + e.name()}
		if isUnplayed(e.Peer) {
			keys = append(keys, "role "+e.Peer.Name)
		} else if near, ok := diag.Nearest(e.name(), names[max(0, len(names)-50):]); ok && groups[groupOf["message "+near]][0].sent != e.sent {
			keys = append(keys, "message "+near)
		}
		at := len(groups)
		for _, key := range keys {
			if known, ok := groupOf[key]; ok {
				at = min(at, known)
			}
		}
		if at == len(groups) {
			groups = append(groups, nil)
		}
		for _, key := range keys {
			groupOf[key] = at
		}
		names = append(names, e.name())
		if !slices.ContainsFunc(groups[at], func(other end) bool { return other.pos == e.pos }) {
			groups[at] = append(groups[at], e)
		}
	}
	for _, group := range groups {
		reportUnmatched(p, group, ends, faults)
	}
	return len(groups) == 0
}

func isUnplayed(role *model.Role) bool { return role != nil && !role.IsAlias() && role.Machine == nil }

func reportUnmatched(p *model.Protocol, group, all []end, faults *diag.List) {
	first := max(0, slices.IndexFunc(group, func(e end) bool { return isUnplayed(e.Peer) }))
	e := group[first]
	var fault *diag.Diagnostic
	switch {
	case isUnplayed(e.Peer):
		fault = faults.Errorf(e.pos, "%s, but nobody plays %s", e.describe(), e.Peer).
			WithHint("define the role or call it; to generate one side of a protocol alone, use -force")
		var roles []string
		for _, m := range p.Machines {
			roles = append(roles, m.Role.Name)
		}
		fault.Suggest(e.Peer.Name, roles)
	case e.sent:
		fault = faults.Errorf(e.pos, "%s, but no receive matches it", e.describe())
	default:
		fault = faults.Errorf(e.pos, "%s, but no send matches it", e.describe())
	}
	others := slices.Delete(slices.Clone(group), first, first+1)
	if len(others) == 0 { // a sound step of the same name shows what was meant
		for _, other := range all {
			if other.sent != e.sent && other.name() == e.name() && len(others) == 0 {
				others = append(others, other)
			}
		}
	}
	const mostNotes = 4
	for _, other := range others[:min(len(others), mostNotes)] {
		fault.WithNote(other.pos, "%s", other.describe())
	}
	var opposites []string
	for _, other := range all {
		if other.sent != e.sent && other.Message != nil {
			opposites = append(opposites, other.name())
		}
	}
	if fault.Hint == "" && (len(others) > 0 || !fault.Suggest(e.name(), opposites)) {
		advise(fault, e, others)
	}
}

func advise(fault *diag.Diagnostic, e end, others []end) *diag.Diagnostic {
	for _, other := range others {
		switch {
		case other.sent == e.sent && other.role != e.role && other.name() == e.name():
			return fault.WithHint("one of these arrows may point the wrong way")
		case other.sent == e.sent:
		case other.name() != e.name():
			return fault.WithHint("did you mean %s?", other.name()).WithReplacement(e.name(), nameText(other.name()))
		case other.Message != e.Message:
			return fault.WithHint("give both the same number of arguments")
		case model.Exclusive(e.args, other.args):
			return fault.WithHint("the arguments of the two can never be equal")
		default:
			return fault.WithHint("make each address name the other's role")
		}
	}
	if e.sent {
		return fault.WithHint("add a receive for it, or remove the send")
	}
	return fault.WithHint("add a send for it, or remove the receive")
}

// A Pair is the places of a send, and of a receive that may take its message.
type Pair struct{ Send, Receive diag.Pos }

// Partners returns every pair of a protocol.
func Partners(p *model.Protocol) (pairs []Pair) {
	ends := listEnds(p)
	for _, send := range ends {
		for _, receive := range ends {
			if send.sent && !receive.sent && fits(send, receive) {
				pairs = append(pairs, Pair{send.pos, receive.pos})
			}
		}
	}
	return pairs
}
