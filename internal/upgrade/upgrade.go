// Package upgrade checks that a version of a protocol can replace earlier ones under running conversations.
package upgrade

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/takeover"
)

// DefaultStates is the bound on a search of mixed versions, which has more to try than that of one.
const DefaultStates = 5 * check.DefaultStates

// Follow makes old a predecessor of next, and finds the counterparts of its states.
func Follow(next *model.Protocol, old *model.Predecessor) {
	for _, m := range old.Machines {
		if role := roleNamed(next, m.Role.Name); role != nil && role.Machine != nil {
			old.Takeovers = append(old.Takeovers, takeover.Find(m, role.Machine))
		}
	}
	next.Follows = append(next.Follows, old)
}

func roleNamed(p *model.Protocol, name string) *model.Role {
	if i := slices.IndexFunc(p.Roles, func(r *model.Role) bool { return r.Name == name }); i >= 0 {
		return p.Roles[i]
	}
	return nil
}

// A chain is the versions that a conversation may have been through before the newest, oldest first.
type chain []*model.Predecessor

// chainsTo returns the longest chains that end in the predecessors of p.
func chainsTo(p *model.Protocol) (chains []chain) {
	for _, old := range p.Follows {
		before := chainsTo(old.Protocol)
		if before == nil {
			before = []chain{nil}
		}
		for _, c := range before {
			chains = append(chains, append(slices.Clip(c), old))
		}
	}
	return chains
}

// successor returns the version that follows number i of a chain.
func (c chain) successor(i int, newest *model.Protocol) *model.Protocol {
	if i+1 < len(c) {
		return c[i+1].Protocol
	}
	return newest
}

// Check adds to faults what goes wrong if p replaces the versions that it follows.
// If all that is wrong is the order in which roles are deployed, it returns the roles to deploy first.
func Check(p *model.Protocol, options check.Options, faults *diag.List) (order []string) {
	options.States = cmp.Or(options.States, DefaultStates)
	for _, c := range chainsTo(p) {
		var found diag.List
		// Each check reports only if those before it, which can say more about the cause, have passed.
		eachLink := func(check func(fit)) {
			for i, old := range c {
				check(fit{old, c.successor(i, p), &found})
			}
		}
		eachLink(fit.check)
		if !found.HasErrors() {
			order = append(order, search(c, p, options, &found)...)
		}
		for _, check := range []func(fit){fit.checkArguments, fit.checkGoals, fit.checkCallKeys} {
			if !found.HasErrors() {
				eachLink(check)
			}
		}
		faults.Merge(&found)
	}
	return order
}

func search(c chain, p *model.Protocol, options check.Options, faults *diag.List) (order []string) {
	mixture, changed := mix(c, p)
	if len(changed) == 0 {
		return nil
	}
	var found diag.List
	defer faults.Merge(&found)
	result := check.Mixture(mixture, options, &found)
	last := c[len(c)-1]
	if !found.HasErrors() {
		if !result.Complete {
			found.Errorf(cmp.Or(last.Pos, changed[0].Pos), "the search of mixed versions was cut short after %d states, so the change is not known to be safe", result.States).
				WithHint("raise -states, or name the sizes that you use with -agents; or serve the two versions side by side")
		}
		return nil
	}
	for _, role := range findOrder(mixture, changed, options) {
		order = append(order, role.Name)
	}
	for _, fault := range found.Sorted() {
		if order == nil {
			fault.WithHint("no order of deployment is known to be safe: change the protocol in smaller steps, or serve the two versions side by side")
		} else {
			fault.WithHint("it is safe to deploy %s, and then the rest; say so with deploy=%s in the follows directive", strings.Join(order, ", then "), strings.Join(order, ","))
		}
	}
	return order
}
