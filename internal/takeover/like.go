package takeover

import (
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// longestPath is the most new branches that may stand for an old one.
const longestPath = 4

// findLike returns the one path from the partner of s that does what b does, or nil if there is none or no way to choose.
func (p *past) findLike(s *model.State, b *model.Branch) *comparison {
	if !p.hasSameElse(s, b) {
		return nil
	}
	likes := p.listLikes(s, b)
	if len(likes) > 1 { // as the moves of a decision that only call a role are
		likes = slices.DeleteFunc(likes, func(c *comparison) bool { return c.next.last().Name != b.Name })
	}
	if len(likes) != 1 {
		return nil
	}
	// A new branch that fits two old ones is the like only of that which it fits better.
	like := likes[0]
	for _, rival := range s.Branches() {
		c := p.compareWhole(rival, like.next)
		if rival == b || c == nil || !p.facts[s].meet(c.needs) || c.differences() > like.differences() {
			continue
		}
		if c.differences() < like.differences() || like.next.last().Name != b.Name {
			return nil
		}
	}
	return like
}

func (c *comparison) differences() int { return c.otherTimes + c.otherBounds }

// listLikes returns the paths that do what b does, and of those the ones with the fewest other times and bounds.
func (p *past) listLikes(s *model.State, b *model.Branch) (likes []*comparison) {
	length := len(path{b}.actions())
	var extend func(next path, from *model.State)
	extend = func(before path, from *model.State) {
		for _, branch := range from.Branches() {
			next := append(slices.Clip(before), branch)
			n := len(next.actions())
			c := p.compare(b, next, n)
			switch exit := &branch.Exit; {
			case c == nil || !p.facts[s].meet(c.needs) || slices.Contains(before, branch):
			case n == length && c.sameExits():
				likes = append(likes, c)
			case len(next) < longestPath && exit.Next != nil && exit.Forks == nil:
				extend(next, exit.Next)
			}
		}
	}
	extend(nil, p.partners[s])
	if len(likes) == 0 {
		return nil
	}
	fewest := slices.MinFunc(likes, func(a, b *comparison) int { return a.differences() - b.differences() }).differences()
	return slices.DeleteFunc(likes, func(c *comparison) bool { return c.differences() > fewest })
}

// hasSameElse reports whether the new state still makes each test whose being false leads to b. An "else" means something else once its "if" does.
func (p *past) hasSameElse(s *model.State, b *model.Branch) bool {
	for _, earlier := range s.Tries {
		if earlier == b {
			break
		}
		tests := len(path{earlier}.actions()) - len(earlier.Body)
		isKept := func(next *model.Branch) bool {
			c := p.compare(earlier, path{next}, tests)
			return c != nil && p.facts[s].meet(c.needs)
		}
		if comesBefore(earlier, b) && !slices.ContainsFunc(p.partners[s].Tries, isKept) {
			return false
		}
	}
	return true
}

// comesBefore reports whether an earlier branch takes some of the cases that would otherwise go to b. A timer takes no case: it only ends a wait.
func comesBefore(earlier, b *model.Branch) bool {
	if earlier.Receive != nil {
		return b.Receive != nil && earlier.Receive.Overlaps(b.Receive)
	}
	return b.Receive == nil && !model.HasOp(earlier.Guard, (*model.Op).IsTimer)
}
