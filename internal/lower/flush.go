package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// placeFlushes finds the states that ask the handler and that a send can lead to with no
// yield in between. They yield first, so that a handler that blocks never holds a message back.
func placeFlushes(m *model.Machine) {
	reached := map[*model.State]bool{}
	var reach func(*model.State)
	reach = func(s *model.State) {
		if reached[s] {
			return
		}
		reached[s] = true
		s.Code.Flushes = len(s.Moves) > 0 || slices.ContainsFunc(s.Tries, func(b *model.Branch) bool {
			// A send ends the step by itself if the machine has mail, so a receive needs no flush.
			return model.HasOp(b.Guard, model.OfKind(model.Ask)) || b.Receive == nil && model.HasOp(b.Body, model.OfKind(model.Ask))
		})
		for _, b := range s.Tries {
			if !s.Code.Flushes && b.Receive == nil {
				for _, target := range b.Exit.Targets() {
					reach(target)
				}
			}
		}
	}
	for s, b := range m.Branches() {
		if s.Lane > 0 { // any other lane may just have sent
			reach(s)
		}
		if s.Lane > 0 || model.HasOp(b.Body, model.OfKind(model.Send)) {
			for _, target := range b.Exit.Targets() {
				reach(target)
			}
		}
	}
}
