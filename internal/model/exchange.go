package model

import "slices"

// Sent returns the messages that m can send. Here and below, a nil one stands for any.
func (m *Machine) Sent() map[*Message]bool {
	sent := map[*Message]bool{}
	for _, b := range m.Branches() {
		for _, op := range b.sends() {
			sent[op.Route.Message] = true
		}
	}
	return sent
}

// Openings returns the messages with which an agent can begin a conversation for m.
func (m *Machine) Openings() map[*Message]bool {
	opening := map[*Message]bool{}
	for s, b := range m.Branches() {
		if s.Opening && b.Receive != nil && !b.Receive.FromOutside() {
			opening[b.Receive.Message] = true
		}
	}
	return opening
}

// TakenLater returns the messages that m can take once it has sent or taken another.
func (m *Machine) TakenLater() map[*Message]bool {
	var after []*State
	for _, b := range m.Branches() {
		if b.Communicates() || len(b.Exit.Forks) > 0 {
			after = append(after, b.Exit.Targets()...)
		}
	}
	later := reached(after, (*State).Targets)
	taken := map[*Message]bool{}
	for s, b := range m.Branches() {
		if later[s] && b.Receive != nil {
			taken[b.Receive.Message] = true
		}
	}
	return taken
}

// SentLast returns the messages after which m never sends or takes another. It finds none in a role that uses par.
func (m *Machine) SentLast() map[*Message]bool {
	sources := map[*State][]*State{}
	var communicating []*State
	for s, b := range m.Branches() {
		for _, target := range b.Exit.Targets() {
			sources[target] = append(sources[target], s)
		}
		if b.Communicates() {
			communicating = append(communicating, s)
		}
	}
	goesOn := reached(communicating, func(s *State) []*State { return sources[s] })
	last := m.Sent()
	for _, b := range m.Branches() {
		sends := b.sends()
		for i, op := range sends {
			if i == len(sends)-1 && m.Lanes == 1 && !goesOn[b.Exit.Next] {
				continue
			}
			if op.Route.Message == nil {
				return nil
			}
			delete(last, op.Route.Message)
		}
	}
	delete(last, nil)
	return last
}

func (b *Branch) sends() []*Op {
	return slices.DeleteFunc(slices.Clone(b.Body), func(op *Op) bool { return op.Kind != Send })
}

// reached returns the given states, and all to which next leads from them.
func reached(todo []*State, next func(*State) []*State) map[*State]bool {
	seen := map[*State]bool{}
	for len(todo) > 0 {
		s := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if !seen[s] {
			seen[s] = true
			todo = append(todo, next(s)...)
		}
	}
	return seen
}
