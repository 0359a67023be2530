package parser

import (
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// String returns the term on one line, in the usual spelling.
func (t *Term) String() string {
	var out printer
	out.term(t, orLevel)
	return out.String()
}

// String returns a(Role, Id).
func (a *Agent) String() string {
	return (&Term{Kind: Compound, Text: "a", Args: []*Term{a.Role, a.ID}}).String()
}

// String returns "then", "or" or "par".
func (c Connective) String() string { return [...]string{Then: "then", Or: "or", Par: "par"}[c] }

func (c *Chain) String() string   { return defString(c) }
func (g *Group) String() string   { return defString(g) }
func (s *Send) String() string    { return defString(s) }
func (r *Receive) String() string { return defString(r) }
func (c *Call) String() string    { return defString(c) }
func (n *Null) String() string    { return defString(n) }

func (a *All) String() string  { return condString(a) }
func (a *Any) String() string  { return condString(a) }
func (n *Not) String() string  { return condString(n) }
func (g *Goal) String() string { return condString(g) }

func defString(d Def) string {
	var out printer
	out.def(d)
	return out.String()
}

func condString(c Cond) string {
	var out printer
	out.cond(c)
	return out.String()
}

// A printer writes a whole tree to one buffer, so that depth costs no copying.
type printer struct{ strings.Builder }

func (p *printer) write(texts ...string) {
	for _, text := range texts {
		p.WriteString(text)
	}
}

func (p *printer) def(d Def) {
	switch d := d.(type) {
	case *Chain:
		for i, part := range d.Parts {
			if i > 0 {
				p.write(" ", d.Joints[i-1].Op.String(), " ")
			}
			if _, nested := part.(*Chain); nested {
				part = &Group{Body: part}
			}
			p.def(part)
		}
	case *Group:
		p.write("(")
		p.def(d.Body)
		p.write(")")
	case *Send:
		p.write(d.Message.String(), " => ", d.To.String())
		p.guard(d.Guard)
	case *Receive:
		if d.Before != nil {
			p.write(d.Before.String(), " <- ")
		}
		p.write(d.Message.String(), " <= ", d.From.String())
		p.guard(d.After)
	case *Call:
		p.write(d.Role.String())
		p.guard(d.Guard)
	case *Null:
		if d.Goal == nil {
			p.write("null")
		} else {
			p.cond(d.Goal)
		}
		p.guard(d.Guard)
	case *excerpt:
		p.write(d.text)
	}
}

func (p *printer) guard(c Cond) {
	if c != nil {
		p.write(" <- ")
		p.cond(c)
	}
}

func (p *printer) cond(c Cond) {
	switch c := c.(type) {
	case *All:
		p.conds(c.Parts, " and ")
	case *Any: // without brackets, "or" would join steps
		p.write("(")
		p.conds(c.Parts, " or ")
		p.write(")")
	case *Not:
		if _, bracketed := c.Cond.(*Any); bracketed {
			p.write("not")
			p.cond(c.Cond)
		} else {
			p.write("not(")
			p.cond(c.Cond)
			p.write(")")
		}
	case *Goal:
		p.term(c.Term, notLevel)
	}
}

func (p *printer) conds(parts []Cond, separator string) {
	for i, part := range parts {
		if i > 0 {
			p.write(separator)
		}
		p.cond(part)
	}
}

// term writes t, in brackets if it is looser than level.
func (p *printer) term(t *Term, level int) {
	if t.precedence() < level {
		p.write("(")
		defer p.write(")")
	}
	switch t.Kind {
	case Variable:
		p.write(t.Text)
	case Wildcard:
		p.write("_")
	case Atom:
		p.write(atom(t.Text))
	case Int:
		p.write(strconv.FormatInt(t.Int, 10))
	case Float:
		text := strconv.FormatFloat(t.Float, 'g', -1, 64)
		p.write(text)
		if !strings.ContainsAny(text, ".e") {
			p.write(".0")
		}
	case String:
		p.write(strconv.Quote(t.Text))
	case List:
		p.write("[")
		p.terms(t.Args)
		if t.Tail != nil {
			p.write(" | ")
			p.term(t.Tail, notLevel)
		}
		p.write("]")
	case Compound:
		p.write(atom(t.Text), "(")
		p.terms(t.Args)
		p.write(")")
	case Operator:
		p.operation(t)
	}
}

func (p *printer) terms(terms []*Term) {
	for i, t := range terms {
		if i > 0 {
			p.write(", ")
		}
		p.term(t, notLevel)
	}
}

func (p *printer) operation(t *Term) {
	level, first := t.precedence(), t.Args[0]
	switch {
	case len(t.Args) == 2:
		leftLevel := level
		if level == comparisonLevel {
			leftLevel++
		}
		p.term(first, leftLevel)
		p.write(" ", t.Text, " ")
		p.term(t.Args[1], level+1)
	case level == signLevel && !first.isKind(Operator, Int, Float):
		p.write("-")
		p.term(first, primaryLevel)
	default:
		p.write(t.Text, "(")
		p.term(first, orLevel)
		p.write(")")
	}
}

// atom quotes a name that would otherwise be read as something else.
func atom(name string) string {
	// A bare name is normalised as it is read, and a quoted one is not.
	isWord := name != "" && LeadingWord(name) == name && norm.NFC.IsNormalString(name)
	if _, keyword := symbols[name]; isWord && !keyword && !IsVariable(name) {
		return name
	}
	quoted := strconv.Quote(name)
	return "'" + atomQuotes.Replace(quoted[1:len(quoted)-1]) + "'"
}

var atomQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`, `'`, `\'`)
