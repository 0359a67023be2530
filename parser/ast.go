package parser

import "github.com/lccgen/lccgen/internal/diag"

// A Pos is a place in a spec.
type Pos = diag.Pos

// A Span is the extent of a node. End is the place just after it.
type Span struct{ Pos, End Pos }

// Extent returns the span, so that every node has it as a method.
func (s Span) Extent() Span { return s }

// A File is one parsed spec.
type File struct {
	Source *diag.File
	// Doc is the text of the first comment group, unless that group is the Doc of a clause.
	Doc      []string
	Items    []Item     // in source order
	Comments []*Comment // all of them, directives included, in source order
	// Broken holds the heads of clauses that were dropped for a syntax error,
	// so that later stages do not report those roles as undefined.
	Broken []*Agent
}

// A Comment is one comment, with its markers.
type Comment struct {
	Span
	Text string
}

// An Item is a *RoleDecl, *Annotation, *Fact or *Clause.
type Item interface {
	Extent() Span
	item()
}

// A RoleDecl is r(Role, Kind, Min, Max).
type RoleDecl struct {
	Span
	Role     *Term // an Atom or a Compound
	Kind     *Term // an Atom
	Min, Max *Term // Int, or nil when left out
}

// An Annotation is @annotation(...). It has no effect.
type Annotation struct {
	Span
	Text string
}

// A Fact is a term on its own. It has no effect.
type Fact struct {
	Span
	Term *Term
}

// A Clause is Head :: Body.
type Clause struct {
	Span
	Doc  []string // the comment group just above, without markers or directives
	Head *Agent
	Body Def
}

// An Agent is a(Role, ID).
type Agent struct {
	Span
	Role *Term // an Atom, a Compound, a Variable or the Wildcard
	ID   *Term
}

// A Def is a *Chain, *Group, *Send, *Receive, *Call or *Null.
type Def interface {
	Extent() Span
	String() string
	def()
}

// A Connective joins the parts of a Chain.
type Connective int

// The connectives.
const (
	Then Connective = iota
	Or
	Par
)

// A Joint is one connective as written.
type Joint struct {
	Pos Pos
	Op  Connective
}

// A Chain is two or more parts joined without brackets. It is kept flat because
// a directive, not the grammar, decides how mixed connectives are read.
type Chain struct {
	Span
	Parts  []Def
	Joints []Joint // one fewer than Parts
}

// A Group is a Def in round or curly brackets.
type Group struct {
	Span
	Body Def
}

// A Send is Message => To <- Guard.
type Send struct {
	Span
	Message *Term // an Atom, a Compound or a Variable
	To      *Agent
	Guard   Cond // may be nil
}

// A Receive is Before <- Message <= From <- After.
type Receive struct {
	Span
	Message       *Term // an Atom, a Compound, a Variable or the Wildcard
	From          *Agent
	Before, After Cond // either may be nil
}

// A Call is Role <- Guard.
type Call struct {
	Span
	Role  *Agent
	Guard Cond // may be nil
}

// A Null is null <- Guard or, when Goal is set, the bare goal Goal <- Guard.
type Null struct {
	Span
	Goal  Cond // may be nil
	Guard Cond // may be nil
}

// A Cond is an *All, *Any, *Not or *Goal.
type Cond interface {
	Extent() Span
	String() string
	cond()
}

// An All is two or more conditions joined by "and".
type All struct {
	Span
	Parts []Cond
}

// An Any is two or more conditions joined by "or".
type Any struct {
	Span
	Parts []Cond
}

// A Not is a negated condition.
type Not struct {
	Span
	Cond Cond
}

// A Goal is one constraint: an Atom, a Compound or an Operator.
type Goal struct {
	Span
	Term *Term
}

// TermKind says what a Term is.
type TermKind int

// The kinds of term.
const (
	Variable TermKind = iota // Text is the name
	Wildcard                 // _
	Atom                     // Text is the name, unquoted; m() is the atom m
	Int
	Float
	String   // Text is the value, unquoted
	List     // Args, then Tail if there is a bar
	Compound // Text(Args...), with at least one argument
	// Operator is Text applied to one or two Args. Text is one of
	// = == != < > =< >= is + - * / mod and or not, whatever spelling was written.
	Operator
)

// A Term is a value or a pattern.
type Term struct {
	Span
	Kind  TermKind
	Text  string
	Int   int64
	Float float64
	Args  []*Term
	Tail  *Term
}

func (*RoleDecl) item()   {}
func (*Annotation) item() {}
func (*Fact) item()       {}
func (*Clause) item()     {}

func (*Chain) def()   {}
func (*Group) def()   {}
func (*Send) def()    {}
func (*Receive) def() {}
func (*Call) def()    {}
func (*Null) def()    {}

func (*All) cond()  {}
func (*Any) cond()  {}
func (*Not) cond()  {}
func (*Goal) cond() {}
