package parser

import (
	"slices"
	"unicode/utf8"

	"github.com/lccgen/lccgen/internal/diag"
)

// The orders in which connectives can be read, loosest first.
var (
	orTighter   = []Connective{Par, Then, Or}
	thenTighter = []Connective{Par, Or, Then}
	parTighter  = []Connective{Or, Then, Par}
)

// Nest returns c as a tree in which each Chain has one kind of connective. It
// does not look inside Groups.
//
// The connective named by tighter, "or" or "then", binds most tightly, and "par"
// least. If tighter is "", mixing connectives is an error, and "then" is assumed.
func Nest(c *Chain, tighter string, faults *diag.List) Def {
	change := slices.IndexFunc(c.Joints, func(j Joint) bool { return j.Op != c.Joints[0].Op })
	switch {
	case change < 0:
		return c
	case tighter == "or":
		return nest(c.Parts, c.Joints, orTighter)
	case tighter == "":
		reportMixed(c, change, faults)
	}
	return nest(c.Parts, c.Joints, thenTighter)
}

func nest(parts []Def, joints []Joint, order []Connective) Def {
	if len(parts) == 1 {
		return parts[0]
	}
	chain := &Chain{Span: Span{parts[0].Extent().Pos, parts[len(parts)-1].Extent().End}}
	start := 0
	for i, joint := range joints {
		if joint.Op == order[0] {
			chain.Parts = append(chain.Parts, nest(parts[start:i+1], joints[start:i], order[1:]))
			chain.Joints = append(chain.Joints, joint)
			start = i + 1
		}
	}
	last := nest(parts[start:], joints[start:], order[1:])
	if start == 0 {
		return last
	}
	chain.Parts = append(chain.Parts, last)
	return chain
}

// reportMixed shows the readings of the steps around the joint at which the connective changes.
func reportMixed(c *Chain, change int, faults *diag.List) {
	const context = 2 // joints on each side
	from, to := max(change-context, 0), min(change+context, len(c.Joints))
	var parts []Def
	for _, part := range c.Parts[from : to+1] {
		parts = append(parts, &excerpt{text: abbreviate(part)})
	}
	reading := func(order []Connective) string {
		text := nest(parts, c.Joints[from:to], order).String()
		if from > 0 {
			text = "... " + text
		}
		if to < len(c.Joints) {
			text += " ..."
		}
		return text
	}

	d := faults.Errorf(c.Joints[change].Pos, "%q and %q are mixed without brackets, which implementations of LCC read differently",
		c.Joints[0].Op, c.Joints[change].Op)
	if byOr, byThen := reading(orTighter), reading(thenTighter); byOr != byThen {
		d.WithHint("add brackets, or choose a reading for the whole file:\n"+
			"//lcc:tighter or    reads  %s\n//lcc:tighter then  reads  %s", byOr, byThen).
			WithDirective("//lcc:tighter or").WithDirective("//lcc:tighter then")
	} else {
		d.WithHint("add brackets to say which is meant; //lcc:tighter or and //lcc:tighter then both choose the first:\n%s\n%s",
			byOr, reading(parTighter))
	}
}

// An excerpt stands for a step in a message.
type excerpt struct {
	Span
	text string
}

func (e *excerpt) String() string { return e.text }
func (*excerpt) def()             {}

func abbreviate(d Def) string {
	if _, ok := d.(*Group); ok {
		return "(...)"
	}
	if text := d.String(); utf8.RuneCountInString(text) <= maxQuoted {
		return text
	}
	switch d := d.(type) {
	case *Send:
		return clip(d.Message.Text) + " => ..."
	case *Receive:
		return clip(d.Message.Text) + " <= ..."
	case *Call:
		return "a(" + clip(d.Role.Role.Text) + ", ...)"
	}
	return clip(d.String())
}
