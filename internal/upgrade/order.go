package upgrade

import (
	"slices"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// mostTrials bounds the searches for an order. It is enough for every order of four roles.
const mostTrials = 64

// findOrder returns the roles that must get the newest version of a mixture first, one after another, or nil if it finds no safe order.
func findOrder(mixture *model.Protocol, changed []*model.Role, options check.Options) []*model.Role {
	options.Progress = nil
	trials := 0
	isSafe := func(order []*model.Role, partial bool) bool {
		if trials++; trials > mostTrials {
			return false
		}
		var faults diag.List
		return check.Mixture(check.Deploying(mixture, order, partial), options, &faults).Complete && !faults.HasErrors()
	}
	// Short orders come first. One is made longer only if a deployment that stops after it is safe.
	for orders := [][]*model.Role{nil}; len(orders) > 0; orders = orders[1:] {
		for _, role := range changed {
			order := append(slices.Clip(orders[0]), role)
			if slices.Contains(orders[0], role) || len(order) == len(changed) || !isSafe(order, true) {
				continue
			}
			if isSafe(order, false) {
				return order
			}
			orders = append(orders, order)
		}
	}
	return nil
}
