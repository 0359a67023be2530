package parser

var connectives = map[string]Connective{"then": Then, "or": Or, "par": Par}

// split cuts operands at each operator that cut accepts.
func (p *parser) split(operands []*operand, cut func(token) bool) [][]*operand {
	var pieces [][]*operand
	start := 0
	for i := 1; i < len(operands); i++ {
		if cut(p.at(operands[i].operator())) {
			pieces, start = append(pieces, operands[start:i]), i
		}
	}
	return append(pieces, operands[start:])
}

func (p *parser) span(operands []*operand) Span {
	return Span{p.at(operands[0].first()).Pos, p.at(operands[len(operands)-1].last()).End}
}

// def builds a clause's body. After an error, the result may have nil parts.
func (p *parser) def(operands []*operand) Def {
	steps := p.split(operands, token.isConnective)
	if len(steps) == 1 {
		return p.step(operands)
	}
	chain := &Chain{Span: p.span(operands)}
	for i, step := range steps {
		if i > 0 {
			joint := p.at(step[0].operator())
			chain.Joints = append(chain.Joints, Joint{joint.Pos, connectives[joint.text]})
		}
		chain.Parts = append(chain.Parts, p.step(step))
	}
	return chain
}

// A stepReader hands out the pieces between the arrows of one step.
type stepReader struct {
	*parser
	pieces [][]*operand
}

// after returns the next piece if the given arrow comes before it.
func (r *stepReader) after(arrow string) []*operand {
	if len(r.pieces) == 0 || !r.at(r.pieces[0][0].operator()).is(arrow) {
		return nil
	}
	piece := r.pieces[0]
	r.pieces = r.pieces[1:]
	return piece
}

func (p *parser) step(operands []*operand) Def {
	p.muted = false
	span := p.span(operands)
	if only := operands[0]; len(operands) == 1 && only.Inner != nil && len(only.Prefixes) == 0 {
		p.depth++
		defer func() { p.depth-- }()
		return &Group{span, p.def(only.Inner.Operands)}
	}

	pieces := p.split(operands, token.isArrow)
	p.checkAddresses(pieces[1:])
	first, r := pieces[0], stepReader{p, pieces[1:]}
	var before []*operand
	to := r.after("=>")
	guard := r.after("<-")
	var from []*operand
	if to == nil {
		from = r.after("<=")
	}
	if from != nil {
		if guard != nil {
			before, first = first, guard
		}
		guard = r.after("<-")
	}
	if len(r.pieces) > 0 {
		p.extraArrow(r.pieces[0][0].operator(), to == nil && from == nil)
		return nil
	}

	switch {
	case to != nil:
		return &Send{Span: span, To: p.agent(to), Message: p.message(first, Atom, Compound, Variable), Guard: p.cond(guard)}
	case from != nil:
		return &Receive{
			Span: span, From: p.agent(from), Message: p.message(first, Atom, Compound, Variable, Wildcard),
			Before: p.goal(before), After: p.cond(guard),
		}
	case p.isCall(first):
		return &Call{span, p.agent(first), p.cond(guard)}
	}
	return &Null{span, p.goal(first), p.cond(guard)}
}

// isCall reports whether a step is meant as a role call, even a faulty one such as a(buyer).
func (p *parser) isCall(operands []*operand) bool {
	t := p.term(operands[:1])
	return t.isAgent() || len(operands) == 1 && t.Kind == Compound && t.Text == "a"
}

func (p *parser) message(operands []*operand, kinds ...TermKind) *Term {
	t := p.term(operands)
	if !t.isKind(kinds...) {
		d := p.wrongTerm(t, "a message")
		if t.isOperator("-") {
			d.WithHint(`join the words of a name with "_", or put it in single quotes`)
		} else {
			d.WithHint("a message is a name with any arguments, such as offer(Price), or a variable")
		}
	}
	return t
}

// checkAddresses reports the first => or <= that seems meant as a comparison.
func (p *parser) checkAddresses(pieces [][]*operand) {
	for _, piece := range pieces {
		i := piece[0].operator()
		if hint := p.comparisonHint(i); hint != "" && p.at(i).is("=>", "<=") {
			p.fault(p.at(i).Pos, "got %s after %s, want a(Role, Id)", describe(p.at(i+1)), describe(p.at(i))).
				WithHint("%s", hint)
		}
	}
}

// agent returns nil after an error.
func (p *parser) agent(operands []*operand) *Agent {
	t := p.term(operands[:1])
	switch {
	case !t.isAgent():
		p.wrongTerm(t, "a(Role, Id)").WithHint("an agent is a role and an id, as in a(buyer, B) or a(buyer(Item), _)")
	case !t.Args[0].isKind(Atom, Compound, Variable, Wildcard):
		p.wrongTerm(t.Args[0], "a role").WithHint("a role is a name with any arguments, such as buyer(Item)")
	case len(operands) > 1:
		extra := p.at(operands[1].operator())
		p.fault(extra.Pos, `got %s, want "<-", "then", "or" or "par"`, describe(extra)).
			WithHint(`a condition follows "<-"; steps are joined by the words "then", "or" and "par"`)
	case !p.muted:
		return &Agent{t.Span, t.Args[0], t.Args[1]}
	}
	return nil
}

// goal builds a condition in a place where null stands for none.
func (p *parser) goal(operands []*operand) Cond {
	if len(operands) == 1 && len(operands[0].Args) == 0 && p.at(operands[0].first()).isName("null") {
		return nil
	}
	return p.cond(operands)
}

func (p *parser) cond(operands []*operand) Cond {
	if operands == nil {
		return nil
	}
	t := p.term(operands)
	p.checkGoals(t)
	return CondOf(t)
}

func (p *parser) checkGoals(t *Term) {
	switch {
	case t.isOperator("and", "or") || t.isNegation():
		for _, arg := range t.Args {
			p.checkGoals(arg)
		}
	case t.isAgent():
		p.fault(t.Pos, "got the role call %s, want a goal", clip(t.String())).
			WithHint(`a role call is a step of its own; join it to the others with "then"`)
	case t.Kind == Atom && t.Text == "null":
		p.wrongTerm(t, "a goal").WithHint(`the goal that always holds is "true"`)
	case t.Kind == Variable:
		p.wrongTerm(t, "a goal").WithHint("the name of a goal starts with a lower-case letter; to test a variable, write %s == true", clip(t.Text))
	case !t.isKind(Atom, Compound) && t.precedence() != comparisonLevel:
		p.wrongTerm(t, "a goal").WithHint("a goal is a constraint such as in_stock(Item), or a comparison such as N > 0")
	}
}
