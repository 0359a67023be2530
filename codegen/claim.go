package codegen

import "strings"

// A claim is what a condition says about the slots of a machine. Slots change only as a
// state is left, so a branch need not test what the failure of an earlier one has shown.
// The zero claim says nothing.
type claim struct {
	test   string
	denied bool
}

// claimOf is the claim that a test holds for some values, if they are the same in every branch.
func claimOf(test string, values ...value) claim {
	for _, v := range values {
		if isSlot, isConstant := strings.HasPrefix(v.text, "m."), strings.HasPrefix(v.text, `"`); !isSlot && !isConstant {
			return claim{}
		}
		test += " " + v.text
	}
	return claim{test: test}
}

func (c claim) negated() claim { return claim{c.test, c.test != "" && !c.denied} }

// learn notes what follows if the branch that was written into taken is passed by.
func (w *stateWriter) learn(taken *block) {
	if taken.parent != w.block {
		return
	}
	if conds := w.block.items[len(w.block.items)-1].conds; len(conds) == 1 && conds[0].claim.test != "" {
		w.known[conds[0].claim.negated()] = true
	}
}
