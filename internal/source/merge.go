package source

import (
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// flagLevel is the level of the -set flags. A lower level overrides a higher one.
const flagLevel = 0

// rank gives each file a level above that of every file that uses it, apart
// from the use that closes a cycle.
func rank(flags *unit) {
	var finished []*unit
	order := map[*unit]int{}
	var visit func(*unit)
	visit = func(u *unit) {
		if _, seen := order[u]; seen {
			return
		}
		order[u] = -1
		for _, used := range u.uses {
			visit(used)
		}
		order[u] = len(finished)
		finished = append(finished, u)
	}
	visit(flags)
	for _, u := range slices.Backward(finished) {
		for _, used := range u.uses {
			if order[used] < order[u] {
				used.level = max(used.level, u.level+1)
			}
		}
	}
}

func merge(files []*unit, flags *unit, faults *diag.List) Directives {
	all := append(slices.Clone(files), flags)
	merged := Directives{
		Types:   settle[TypeDirective](all, faults),
		Late:    settle[MessageRef](all, faults),
		Names:   settle[Rename](all, faults),
		Follows: followsOf(all, faults),
		Tighter: map[*parser.File]string{},
	}
	signatures := map[string]*[]Signature{
		"message": &merged.Messages, "constraint": &merged.Constraints, "role": &merged.Roles,
	}
	for _, s := range settle[signature](all, faults) {
		*signatures[s.kind] = append(*signatures[s.kind], s.Signature)
	}
	for _, s := range settle[stale](all, faults) {
		merged.Stale = append(merged.Stale, s.MessageRef)
	}
	inherited := func(d directive) bool {
		return slices.ContainsFunc(files, func(u *unit) bool { return u.level > flagLevel+1 && slices.Contains(u.directives, d) })
	}
	for _, role := range settle[idle](all, faults) {
		merged.Idle = append(merged.Idle, RoleRef{Word(role), inherited(role)})
	}
	for _, n := range settle[never](all, faults) {
		n.Inherited = inherited(n)
		merged.Nevers = append(merged.Nevers, &n.Never)
	}
	for _, role := range settle[outside](all, faults) {
		merged.Outside = append(merged.Outside, Word(role))
	}
	for _, s := range settle[shared](all, faults) {
		merged.Shared = append(merged.Shared, Word(s))
	}
	for _, name := range settle[protocolName](all, faults) {
		merged.Token = name.Text
	}
	for _, u := range files {
		for _, t := range settle[tighter]([]*unit{u, flags}, faults) {
			merged.Tighter[u.file] = t.Text
		}
	}
	return merged
}

// settle returns, for each subject of the directives of type D, the one at the
// lowest level. Those at that level must agree; the others are overridden.
func settle[D directive](units []*unit, faults *diag.List) []D {
	type contest struct {
		level   int
		entries []D
	}
	var contests []*contest
	bySubject := map[string]*contest{}
	for _, u := range units {
		for _, d := range u.directives {
			entry, ok := d.(D)
			if !ok {
				continue
			}
			switch c := bySubject[d.subject()]; {
			case c == nil:
				c = &contest{u.level, []D{entry}}
				bySubject[d.subject()], contests = c, append(contests, c)
			case u.level < c.level:
				*c = contest{u.level, []D{entry}}
			case u.level == c.level:
				c.entries = append(c.entries, entry)
			}
		}
	}

	var winners []D
	for _, c := range contests {
		first, value := c.entries[0], c.entries[0].value()
		winners = append(winners, first)
		if i := slices.IndexFunc(c.entries, func(d D) bool { return d.value() != value }); i >= 0 {
			faults.Errorf(c.entries[i].pos(), "two directives disagree about %s", first.subject()).
				WithNote(first.pos(), "the other is here").
				WithHint("remove one of them, or make them the same")
		}
	}
	return winners
}
