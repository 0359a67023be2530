package source

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/parser"
)

// A directive says one thing about one subject. A comment with a list yields several.
type directive interface {
	pos() diag.Pos
	subject() string // as an error names it
	value() string   // the same for two directives that agree
}

type (
	use          Word
	tighter      Word
	shared       Word
	protocolName Word
	stale        struct{ MessageRef }
	idle         Word
	outside      Word
	signature    struct {
		kind string // message, constraint or role
		Signature
	}
)

func (d TypeDirective) pos() diag.Pos   { return d.Variable.Pos }
func (d TypeDirective) subject() string { return "the type of " + d.Variable.Text }
func (d TypeDirective) value() string   { return d.Type.Text }

func (d Rename) pos() diag.Pos   { return d.Old.Pos }
func (d Rename) subject() string { return "the Go name of " + d.Old.Text }
func (d Rename) value() string   { return d.New.Text }

func (d MessageRef) pos() diag.Pos   { return d.Name.Pos }
func (d MessageRef) subject() string { return fmt.Sprintf("%s/%d", d.Name.Text, d.Arity) }
func (d MessageRef) value() string   { return "" }

func (d use) pos() diag.Pos   { return d.Pos }
func (d use) subject() string { return d.Text }
func (d use) value() string   { return "" }

func (d shared) pos() diag.Pos   { return d.Pos }
func (d shared) subject() string { return d.Text }
func (d shared) value() string   { return "" }

func (d idle) pos() diag.Pos   { return d.Pos }
func (d idle) subject() string { return d.Text }
func (d idle) value() string   { return "" }

func (d outside) pos() diag.Pos   { return d.Pos }
func (d outside) subject() string { return d.Text }
func (d outside) value() string   { return "" }

func (d protocolName) pos() diag.Pos   { return d.Pos }
func (d protocolName) subject() string { return "the name of the protocol" }
func (d protocolName) value() string   { return d.Text }

func (d tighter) pos() diag.Pos   { return d.Pos }
func (d tighter) subject() string { return "which connective is tighter" }
func (d tighter) value() string   { return d.Text }

func (d signature) pos() diag.Pos { return d.Name.Pos }

func (d signature) subject() string {
	return fmt.Sprintf("the %s %s/%d", d.kind, d.Name.Text, len(d.In)+len(d.Out))
}

func (d signature) value() string {
	words := []string{d.Act.Text, d.Is.Text, strconv.Itoa(len(d.In))}
	for _, param := range slices.Concat(d.In, d.Out) {
		words = append(words, param.Name.Text, param.Type.Text)
	}
	return strings.Join(words, "\n")
}

// forms holds the reader of each directive, and what an error or an editor shows of it.
var forms = map[string]struct {
	read             func(*reader) []directive
	subject          Subject
	example, summary string
}{
	"type":       {(*reader).typeDirective, VariableSubject, "Price = int64", "Gives every variable of one name a Go type."},
	"message":    {(*reader).message, MessageSubject, "offer(price int64) act=propose is=reply", "Gives a message's fields, performative and superclass."},
	"constraint": {(*reader).constraint, GoalSubject, "in_stock(item string) (price int64)", "Gives a goal's inputs and then its outputs."},
	"role":       {(*reader).role, RoleSubject, "buyer(item string) (price int64)", "Gives an entry role's inputs and then its outputs."},
	"use":        {(*reader).use, FileSubject, "./other.lcc", "Takes in the clauses of another file, or of a library protocol."},
	"follows":    {(*reader).follows, FileSubject, "./order.v1.lcc deploy=seller,buyer", "Takes over the stored conversations of an earlier version."},
	"tighter":    {(*reader).tighter, NoSubject, "or", "Says how then and or group without brackets."},
	"protocol":   {(*reader).protocolName, NoSubject, "fipa-request", "Gives the name by which FIPA agents know the protocol."},
	"late":       {(*reader).late, MessageSubject, "propose/1, refuse/0", "Lets a message be left unread."},
	"stale":      {(*reader).stale, MessageSubject, "ack/1", "Lets a message be left unread, and discards it at a receive that does not match it."},
	"idle":       {(*reader).idle, RoleSubject, "server", "Lets a conversation end while a role waits for its first message."},
	"never":      {(*reader).never, RoleSubject, "store.committed and store.aborted", "Has the checker prove that no conversation ends with these outcomes."},
	"outside":    {(*reader).outside, RoleSubject, "approver", "Says that a role is played by calls, and not by a machine."},
	"shared":     {(*reader).shared, VariableSubject, "Task, Result", "Says that receivers need no copy of the values of a type."},
	"name":       {(*reader).rename, AnySubject, "sold_out = OutOfStock", "Gives something another name in Go."},
}

// FlagFile is the name of the file in the position of a -set flag.
const FlagFile = "-set"

// parseFlag reads the value of a -set flag, with or without the prefix of a comment.
func parseFlag(text string, faults *diag.List) []directive {
	start := (&diag.File{Name: FlagFile, Text: text}).Start()
	body := strings.TrimPrefix(strings.TrimPrefix(text[start.Offset:], "//"), "lcc:")
	start = start.Advance(len(text) - len(body) - start.Offset)
	return parseDirective(parser.Span{Pos: start, End: start.Advance(len(body))}, faults)
}

// parseDirective reads what follows //lcc:. It returns nothing after an error.
func parseDirective(span parser.Span, faults *diag.List) []directive {
	return newReader(span, faults).directive()
}

func (r *reader) directive() []directive {
	kind := r.word("the name of a directive")
	form, known := forms[kind.Text]
	if !known {
		r.errorf(kind.Pos, "unknown directive //lcc:%s", kind.Text)
		if near, ok := diag.Nearest(kind.Text, parser.DirectiveNames()); ok {
			r.fault.WithHint("did you mean //lcc:%s?", near).WithReplacement(kind.Text, near)
		} else {
			r.fault.WithHint("the directives are %s", strings.Join(parser.DirectiveNames(), ", "))
		}
		return nil
	}
	directives := form.read(r)
	if r.rest != "" {
		r.want("the end of the directive")
	}
	if r.fault == nil {
		return directives
	}
	if r.fault.Hint == "" {
		r.fault.WithHint("write it like //lcc:%s %s", kind.Text, form.example)
	}
	return nil
}

func (r *reader) typeDirective() []directive {
	variable := r.refer(VariableSubject, r.word("a variable"), 0)
	if !parser.IsVariable(variable.Text) || variable.Text == "_" {
		r.errorf(variable.Pos, "got %q, want a variable, which starts with a capital letter", variable.Text)
	}
	r.expect("=")
	return []directive{TypeDirective{variable, r.goType()}}
}

func (r *reader) use() []directive {
	if parser.LeadingQuoted(r.rest) != "" {
		return []directive{use(r.refer(FileSubject, r.quoted(), 0))}
	}
	if r.rest == "" {
		r.want("a file or a library name")
	}
	return []directive{use(r.refer(FileSubject, r.take(len(r.rest)), 0))}
}

func (r *reader) tighter() []directive {
	const want = `"or" or "then"`
	if word := parser.LeadingWord(r.rest); word != "or" && word != "then" {
		r.want(want)
	}
	return []directive{tighter(r.word(want))}
}

func (r *reader) protocolName() []directive {
	return []directive{protocolName(r.hyphenatedName())}
}

func (r *reader) late() []directive {
	return r.list(func() directive { return r.messageRef() })
}

func (r *reader) stale() []directive {
	return r.list(func() directive { return stale{r.messageRef()} })
}

func (r *reader) messageRef() MessageRef {
	name, arity := r.name("the name of a message"), r.arity()
	return MessageRef{r.refer(MessageSubject, name, arity), arity}
}

func (r *reader) roleName() Word { return r.refer(RoleSubject, r.name("the name of a role"), AnyArity) }

func (r *reader) idle() []directive {
	return r.list(func() directive { return idle(r.roleName()) })
}

func (r *reader) outside() []directive {
	return r.list(func() directive { return outside(r.roleName()) })
}

func (r *reader) shared() []directive {
	return r.list(func() directive {
		name := r.goType()
		if parser.LeadingWord(name.Text) == name.Text && parser.IsVariable(name.Text) {
			r.refer(VariableSubject, name, 0)
		}
		return shared(name)
	})
}

func (r *reader) list(item func() directive) []directive {
	items := []directive{item()}
	for r.accept(",") {
		items = append(items, item())
	}
	return items
}

func (r *reader) rename() []directive {
	old, arity := r.name("the name to change"), r.arity()
	r.refer(AnySubject, old, arity)
	if arity != AnyArity {
		old.Text += "/" + strconv.Itoa(arity)
	}
	r.expect("=")
	name := r.word("an exported Go name")
	if !token.IsIdentifier(name.Text) || !token.IsExported(name.Text) {
		r.errorf(name.Pos, "got %q, want an exported Go name, which starts with a capital letter", name.Text)
	}
	return []directive{Rename{old, name}}
}

func (r *reader) message() []directive    { return r.signature("message", MessageSubject) }
func (r *reader) constraint() []directive { return r.signature("constraint", GoalSubject) }
func (r *reader) role() []directive       { return r.signature("role", RoleSubject) }

func (r *reader) signature(kind string, subject Subject) []directive {
	s := Signature{Name: r.name("the name of a " + kind)}
	s.In = r.params()
	if subject == MessageSubject {
		r.options(&s)
	} else {
		s.Out = r.params()
	}
	if s.Name.Text != "" {
		r.refer(subject, s.Name, len(s.In)+len(s.Out))
		r.references[0].Declares = true
	}
	r.refer(MessageSubject, s.Is, AnyArity)
	seen := map[string]bool{}
	for _, param := range slices.Concat(s.In, s.Out) {
		name := param.Name
		if subject != MessageSubject { // whose parameters only name its fields
			r.refer(ParameterSubject, name, 0)
		}
		if seen[name.Text] && name.Text != "_" {
			r.errorf(name.Pos, "two parameters are named %s", name.Text)
		}
		seen[name.Text] = true
		if param.Type.Text == "" && isBasicType(name.Text) {
			r.errorf(name.Pos, "got the type %s alone, want a name before it", name.Text)
		}
	}
	return []directive{signature{kind, s}}
}

func isBasicType(name string) bool {
	object, ok := types.Universe.Lookup(name).(*types.TypeName)
	if ok {
		_, ok = object.Type().(*types.Basic)
	}
	return ok
}

// params reads a list in brackets, if there is one. As in Go, a type also applies
// to the untyped names before it.
func (r *reader) params() []Param {
	if !r.accept("(") {
		return nil
	}
	var params []Param
	untyped := 0
	for r.fault == nil && !r.accept(")") {
		params = append(params, Param{Name: r.paramName()})
		if r.rest != "" && r.rest[0] != ',' && r.rest[0] != ')' {
			for goType := r.goType(); untyped < len(params); untyped++ {
				params[untyped].Type = goType
			}
		}
		if !r.accept(",") && !strings.HasPrefix(r.rest, ")") {
			r.want(`"," or ")"`)
		}
	}
	return params
}

func (r *reader) paramName() Word {
	const want = "the name of a parameter"
	// In time.Duration or map[string]int, the first word is not a name.
	if word := parser.LeadingWord(r.rest); strings.HasPrefix(r.rest[len(word):], ".") || strings.HasPrefix(r.rest, "map[") {
		r.want(want)
	}
	return r.word(want)
}

func (r *reader) options(s *Signature) {
	options := map[string]*Word{"act": &s.Act, "is": &s.Is}
	for r.fault == nil && r.rest != "" {
		option := options[parser.LeadingWord(r.rest)]
		if option == nil {
			r.want(`"act=" or "is="`)
			return
		}
		if key := r.word("an option"); option.Text != "" {
			r.errorf(key.Pos, "%s= is given twice", key.Text)
		}
		r.expect("=")
		*option = r.hyphenatedName()
	}
}
