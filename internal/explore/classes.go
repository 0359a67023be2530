package explore

import (
	"math"
	"slices"

	"github.com/lccgen/lccgen/internal/model"
)

// classes holds the class of each variable, field and expression of a protocol.
type classes struct {
	all       []*class
	vars      map[*model.Var]*class
	fields    map[*model.Field]*class
	exprs     map[*model.Expr]*class
	saved     map[savedKey]*class
	whole     *class // of the variables that stand for a whole message
	messages  []*model.Message
	constants map[*model.Expr]*value
	// wholePatterns holds the message of each receive as a pattern for a term, if some variable is sent as a message.
	wholePatterns map[*model.Receive]*model.Expr

	// anyGrows is set if some integer that matters can take ever new values.
	anyGrows bool
	// longestList is the length up to which lists are told apart by all their items.
	longestList         int
	largestSmallLiteral int
}

type savedKey struct {
	frame *model.Frame
	index int
}

func findClasses(p *model.Protocol, relevant relevance) *classes {
	cs := &classes{
		vars: map[*model.Var]*class{}, fields: map[*model.Field]*class{}, exprs: map[*model.Expr]*class{},
		saved: map[savedKey]*class{}, constants: map[*model.Expr]*value{}, messages: p.Messages, longestList: 3,
	}
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			cs.addBranch(m.Role, b)
		}
		for _, s := range m.States {
			if s.Upgrade != nil {
				cs.addStores(s.Upgrade.Values)
			}
		}
	}
	if cs.whole != nil {
		cs.addWholePatterns(p)
	}
	cs.all = slices.DeleteFunc(cs.all, func(c *class) bool { return c.merged != nil })
	for i, c := range cs.all {
		c.number = i
		slices.Sort(c.literals)
		c.literals = slices.Compact(c.literals)
		if c.compared {
			c.compareParts()
		}
	}
	longRun := cs.longRun()
	for _, c := range cs.all {
		c.longRun = longRun
	}
	for _, c := range cs.all {
		cs.anyGrows = cs.anyGrows || c.grows && (c.tested || relevant.all)
		if c.length != nil {
			cs.longestList = max(cs.longestList, int(slices.Max(c.lengths())))
		}
	}
	for e, c := range cs.exprs {
		cs.exprs[e] = c.root()
		if e.IsLiteral() {
			cs.constants[e] = constant(e, c.root())
		}
		if e.Kind == model.IntLit && abs(e.Int) <= maxSample {
			cs.largestSmallLiteral = max(cs.largestSmallLiteral, int(abs(e.Int)))
		}
		cs.largestSmallLiteral = max(cs.largestSmallLiteral, len(e.Args))
	}
	return cs
}

// longRun returns one more than the largest small number up to which something is counted, or 0 if that is below 3.
// An unknown list may drive the loop that counts, as when every fifth item is acknowledged.
func (cs *classes) longRun() int64 {
	const small = 16
	var largest int64
	for _, c := range cs.all {
		for _, n := range append(slices.Clip(c.literals), c.modulus) {
			if c.counts && c.tested && 3 <= n && n <= small {
				largest = max(largest, n+1)
			}
		}
	}
	return largest
}

func constant(e *model.Expr, c *class) *value {
	switch {
	case e.Kind == model.FloatLit:
		return &value{kind: floatValue, number: int64(math.Float64bits(e.Float))}
	case e.Kind == model.IntLit || e.Type.Kind == model.DurationType:
		return &value{kind: intValue, number: e.Int, class: c}
	case e.Kind == model.AtomLit:
		return &value{kind: atomValue, text: e.Text}
	}
	return &value{kind: stringValue, text: e.Text}
}

func (c *class) compareParts() {
	c.tested = true
	c.compared = true
	mark := func(part *class) {
		if part != nil && !part.root().compared {
			part.root().compareParts()
		}
	}
	mark(c.items)
	for _, part := range c.parts {
		mark(part)
	}
}

func (cs *classes) new() *class {
	c := &class{}
	cs.all = append(cs.all, c)
	return c
}

func classIn[K comparable](cs *classes, known map[K]*class, key K) *class {
	if known[key] == nil {
		known[key] = cs.new()
	}
	return known[key].root()
}

// ofVar returns the class of a variable, or nil if the protocol never uses it.
func (cs *classes) ofVar(v *model.Var) *class {
	if c := cs.vars[v]; c != nil {
		return c.root()
	}
	return nil
}

// of returns the class of an expression, which it makes if need be.
func (cs *classes) of(e *model.Expr) *class {
	if c := cs.exprs[e]; c != nil {
		return c.root()
	}
	var c *class
	if e.Var != nil {
		c = classIn(cs, cs.vars, e.Var)
	} else {
		c = cs.new()
	}
	cs.exprs[e] = c
	switch e.Kind {
	case model.Self:
		c.holdsIDs = true
	case model.IntLit:
		c.literals = []int64{e.Int}
	case model.List:
		for _, item := range e.Args {
			unite(cs.items(c), cs.of(item))
		}
		if e.Tail != nil {
			unite(c, cs.of(e.Tail))
		}
	case model.Compound:
		for i, arg := range e.Args {
			unite(cs.part(c, partKey{e.Text, len(e.Args), i}), cs.of(arg))
		}
	}
	return c.root()
}

func (cs *classes) items(list *class) *class {
	list = list.root()
	if list.items == nil {
		list.items = cs.new()
	}
	return list.items.root()
}

func (cs *classes) length(list *class) *class {
	list = list.root()
	if list.length == nil {
		list.length = cs.new()
	}
	return list.length.root()
}

func (cs *classes) part(c *class, key partKey) *class {
	c = c.root()
	if c.parts[key] == nil {
		c.setPart(key, cs.new())
	}
	return c.parts[key].root()
}

// match notes that values of class c meet a pattern.
func (cs *classes) match(c *class, pattern *model.Expr) {
	unite(c, cs.of(pattern))
	pattern.Walk(func(e *model.Expr) {
		switch e.Kind {
		case model.Bind, model.Ignore:
		case model.List:
			cs.of(e).tested = true
			// The samples already hold the lengths up to 3, with one more than a pattern of two items needs.
			if length := cs.length(cs.of(e)); len(e.Args) > 2 {
				length.literals = append(length.literals, int64(len(e.Args)))
			}
		case model.Compound:
			cs.of(e).tested = true
		default:
			cs.of(e).compared = true
		}
	})
}

// field returns the class of an argument of a message, where a nil message stands for a whole one.
func (cs *classes) field(message *model.Message, index int) *class {
	if message != nil {
		return classIn(cs, cs.fields, message.Fields[index])
	}
	if cs.whole == nil {
		cs.whole = cs.new()
		cs.whole.tested = true
		for _, m := range cs.messages {
			for i := range m.Fields {
				unite(cs.field(m, i), cs.part(cs.whole, partKey{m.Name, len(m.Fields), i}))
			}
		}
	}
	return cs.whole.root()
}

func (cs *classes) addWholePatterns(p *model.Protocol) {
	cs.wholePatterns = map[*model.Receive]*model.Expr{}
	for _, m := range p.Machines {
		for _, b := range m.Branches() {
			if r := b.Receive; r != nil && r.Message != nil {
				pattern := &model.Expr{Kind: model.Compound, Type: model.Term, Text: r.Message.Name, Args: r.Args}
				if len(r.Args) == 0 {
					pattern.Kind = model.AtomLit
				}
				cs.of(pattern)
				cs.wholePatterns[r] = pattern
			}
		}
	}
}

func (cs *classes) address(id *model.Expr) {
	c := cs.of(id)
	c.holdsIDs = true
	c.tested = true
}

func (cs *classes) addBranch(role *model.Role, b *model.Branch) {
	b.WalkExprs(func(e *model.Expr) { cs.of(e) })
	model.WalkOps(b.Ops(), func(op *model.Op) {
		cs.addOp(op)
		if op.Kind == model.Compute {
			c := cs.of(op.Results[0])
			c.computers = append(c.computers, role)
		}
	})
	if r := b.Receive; r != nil {
		cs.address(r.From)
		for i, pattern := range r.Args {
			cs.match(cs.field(r.Message, i), pattern)
		}
	}
	cs.addStores(b.Exit.Stores)
}

func (cs *classes) addStores(stores []model.Store) {
	for _, store := range stores {
		unite(classIn(cs, cs.vars, store.Slot), cs.of(store.Value))
	}
}

func (cs *classes) addOp(op *model.Op) {
	arg := func(i int) *class { return cs.of(op.Args[i]) }
	switch op.Kind {
	case model.Match:
		cs.match(arg(0), op.Results[0])
	case model.Compare:
		c := unite(arg(0), arg(1))
		c.tested = true
		c.compared = c.compared || !op.Args[0].IsEmptyList() && !op.Args[1].IsEmptyList()
		c.ordered = c.ordered || op.Name != "!="
	case model.Compute:
		cs.addArithmetic(op)
	case model.Ask, model.Now:
		for _, result := range op.Results {
			cs.match(nil, result)
		}
	case model.Append:
		unite(arg(0), arg(1)).tested = true
		cs.match(arg(0), op.Results[0])
	case model.Length:
		arg(0).tested = true
		length := cs.length(arg(0))
		length.grows = true
		length.isLength = true
		cs.match(length, op.Results[0])
	case model.Member, model.Select:
		arg(1).tested = true
		unite(cs.items(arg(1)), arg(0)).compared = true
		if op.Kind == model.Select {
			cs.match(arg(1), op.Results[0])
		}
	case model.Gone:
		cs.address(op.Args[0])
	case model.Peers, model.Others:
		cs.match(nil, op.Results[0])
		cs.items(cs.of(op.Results[0])).holdsIDs = true
	case model.Other:
		cs.address(op.Results[0])
	case model.Send:
		if op.To != nil {
			cs.address(op.To)
		}
		for i := range op.Args {
			unite(cs.field(op.Route.Message, i), arg(i))
		}
	case model.Push:
		for i := range op.Args {
			unite(classIn(cs, cs.saved, savedKey{op.Frame, i}), arg(i))
		}
	case model.Pop:
		for i, result := range op.Results {
			cs.match(classIn(cs, cs.saved, savedKey{op.Frame, i}), result)
		}
	}
}

func (cs *classes) addArithmetic(op *model.Op) {
	cs.match(nil, op.Results[0])
	c := cs.of(op.Results[0])
	variables := 0
	for _, arg := range op.Args {
		if arg.Kind != model.IntLit {
			c = unite(c, cs.of(arg))
			variables++
			continue
		}
		switch n := abs(arg.Int); op.Name {
		case "+", "-":
			c.step = max(c.step, n)
			c.counts = true
		case "/":
			c.step = max(c.step, n)
			c.divided = true
			c.counts = true
		case "mod":
			c.addModulus(n)
			c.counts = true
		}
	}
	c.grows = c.grows || op.Type.Kind == model.IntType
	c.spans = c.spans || variables == 2
	c.multiplied = c.multiplied || op.Name == "*" || op.Name == "/"
}
