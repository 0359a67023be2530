package lower

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// numberPeers finds the fields that are only ever given the sender of a message, or the one
// other agent in a role. Sending to those, or waiting for them, then needs no search by id.
func numberPeers(m *model.Machine) {
	peers := varSet{}
	for _, field := range m.Layout.Fields {
		peers[field] = field.Type.Equal(model.ID)
	}
	for _, input := range m.Inputs {
		peers[m.Layout.FieldOf[input]] = false
	}
	copies := map[*model.Var][]*model.Var{} // by the field that is copied
	var ruledOut []*model.Var
	for _, b := range codeOf(m) {
		for _, store := range b.Exit.Stores {
			switch source := store.Value; {
			case source.Kind == model.Use && peers[source.Var]:
				copies[source.Var] = append(copies[source.Var], store.Slot)
			case source.Kind != model.Use || !isPeerIn(b, source.Var):
				ruledOut = append(ruledOut, store.Slot)
			}
		}
	}
	for len(ruledOut) > 0 {
		field := ruledOut[0]
		ruledOut = ruledOut[1:]
		if peers[field] {
			peers[field] = false
			ruledOut = append(ruledOut, copies[field]...)
		}
	}
	m.Layout.Peers = varSet{}
	for field, isPeer := range peers {
		if isPeer {
			m.Layout.Peers[field] = true
		}
	}
}

// isPeerIn reports whether b binds a local to an agent of the cast.
func isPeerIn(b *model.Branch, local *model.Var) bool {
	binds := func(pattern *model.Expr) bool { return pattern.Kind == model.Bind && pattern.Var == local }
	return b.Receive != nil && binds(b.Receive.From) ||
		slices.ContainsFunc(b.Ops(), func(op *model.Op) bool { return op.Kind == model.Other && binds(op.Results[0]) })
}
