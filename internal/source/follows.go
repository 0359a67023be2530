package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// A Follows directive names an earlier version of the spec, as a use directive names a file.
type Follows struct {
	Word
	// Deploy names the roles that get the later version first, in order.
	Deploy []string

	from place
}

func (d *Follows) pos() diag.Pos   { return d.Pos }
func (d *Follows) subject() string { return "how the spec follows " + d.Text }
func (d *Follows) value() string   { return strings.Join(d.Deploy, ",") }

var deployOption = regexp.MustCompile(`\sdeploy\s*=`)

func (r *reader) follows() []directive {
	d := new(Follows)
	switch option := deployOption.FindStringIndex(r.rest); {
	case parser.LeadingQuoted(r.rest) != "":
		d.Word = r.quoted()
	case r.rest == "":
		r.want("the file of an earlier version")
	case option != nil:
		d.Word = r.take(option[0])
	default:
		d.Word = r.take(len(r.rest))
	}
	r.refer(FileSubject, d.Word, 0)
	if r.accept("deploy") {
		r.expect("=")
		for more := true; more; more = r.accept(",") {
			d.Deploy = append(d.Deploy, r.roleName().Text)
		}
	}
	return []directive{d}
}

// followsOf returns the follows directives of the named files and of the flags. Those of a file
// that is only used say what that protocol follows, which is nothing to the one that uses it.
func followsOf(units []*unit, faults *diag.List) []*Follows {
	named := slices.DeleteFunc(slices.Clone(units), func(u *unit) bool { return !u.named })
	for _, u := range named {
		for _, d := range u.directives {
			if follows, ok := d.(*Follows); ok {
				follows.from = u.place
			}
		}
	}
	return settle[*Follows](named, faults)
}

// LoadFollowed reads the spec that a directive of s names. The -set flags of s apply to it too, apart from what they say s follows.
func (s *Spec) LoadFollowed(d *Follows, faults *diag.List) (*Spec, error) {
	l := newLoader(s.finder, faults)
	p, err := l.findUse(d.from, d.Text)
	if err != nil {
		return nil, err
	}
	if _, err := l.open(p); err != nil {
		return nil, err
	}
	return l.finish(SetsForOld(s.sets)), nil
}

// SetsForOld returns the -set flags that apply to an earlier version too.
func SetsForOld(sets []string) []string {
	return slices.DeleteFunc(slices.Clone(sets), func(set string) bool {
		return slices.ContainsFunc(parseFlag(set, new(diag.List)), func(d directive) bool {
			_, follows := d.(*Follows)
			return follows
		})
	})
}
