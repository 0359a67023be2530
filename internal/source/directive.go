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

// forms holds the reader of each directive, and an example to show after an error.
var forms = map[string]struct {
	read    func(*reader) []directive
	example string
}{
	"type":       {(*reader).typeDirective, "Price = int64"},
	"message":    {(*reader).signature, "offer(price int64) act=propose is=reply"},
	"constraint": {(*reader).signature, "in_stock(item string) (price int64)"},
	"role":       {(*reader).signature, "buyer(item string) (price int64)"},
	"use":        {(*reader).use, "./other.lcc"},
	"follows":    {(*reader).follows, "./order.v1.lcc deploy=seller,buyer"},
	"tighter":    {(*reader).tighter, "or"},
	"protocol":   {(*reader).protocolName, "fipa-request"},
	"late":       {(*reader).late, "propose/1, refuse/0"},
	"stale":      {(*reader).stale, "ack/1"},
	"idle":       {(*reader).idle, "server"},
	"never":      {(*reader).never, "store.committed and store.aborted"},
	"outside":    {(*reader).outside, "approver"},
	"shared":     {(*reader).shared, "Task, Result"},
	"name":       {(*reader).rename, "sold_out = OutOfStock"},
}

// parseFlag reads the value of a -set flag, with or without the prefix of a comment.
func parseFlag(text string, faults *diag.List) []directive {
	start := (&diag.File{Name: "-set", Text: text}).Start()
	body := strings.TrimPrefix(strings.TrimPrefix(text[start.Offset:], "//"), "lcc:")
	start = start.Advance(len(text) - len(body) - start.Offset)
	return parseDirective(parser.Span{Pos: start, End: start.Advance(len(body))}, faults)
}

// parseDirective reads what follows //lcc:. It returns nothing after an error.
func parseDirective(span parser.Span, faults *diag.List) []directive {
	r := newReader(span, faults)
	kind := r.word("the name of a directive")
	form, known := forms[kind.Text]
	if !known {
		r.errorf(kind.Pos, "unknown directive //lcc:%s", kind.Text)
		if near, ok := diag.Nearest(kind.Text, parser.DirectiveNames()); ok {
			r.fault.WithHint("did you mean //lcc:%s?", near)
		} else {
			r.fault.WithHint("the directives are %s", strings.Join(parser.DirectiveNames(), ", "))
		}
		return nil
	}
	r.kind = kind.Text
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
	variable := r.word("a variable")
	if !parser.IsVariable(variable.Text) || variable.Text == "_" {
		r.errorf(variable.Pos, "got %q, want a variable, which starts with a capital letter", variable.Text)
	}
	r.expect("=")
	return []directive{TypeDirective{variable, r.goType()}}
}

func (r *reader) use() []directive {
	if parser.LeadingQuoted(r.rest) != "" {
		return []directive{use(r.quoted())}
	}
	if r.rest == "" {
		r.want("a file or a library name")
	}
	return []directive{use(r.take(len(r.rest)))}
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
	return MessageRef{r.name("the name of a message"), r.arity()}
}

func (r *reader) idle() []directive {
	return r.list(func() directive { return idle(r.name("the name of a role")) })
}

func (r *reader) outside() []directive {
	return r.list(func() directive { return outside(r.name("the name of a role")) })
}

func (r *reader) shared() []directive {
	return r.list(func() directive { return shared(r.goType()) })
}

func (r *reader) list(item func() directive) []directive {
	items := []directive{item()}
	for r.accept(",") {
		items = append(items, item())
	}
	return items
}

func (r *reader) rename() []directive {
	old := r.name("the name to change")
	if arity := r.arity(); arity >= 0 {
		old.Text += "/" + strconv.Itoa(arity)
	}
	r.expect("=")
	name := r.word("an exported Go name")
	if !token.IsIdentifier(name.Text) || !token.IsExported(name.Text) {
		r.errorf(name.Pos, "got %q, want an exported Go name, which starts with a capital letter", name.Text)
	}
	return []directive{Rename{old, name}}
}

func (r *reader) signature() []directive {
	s := Signature{Name: r.name("the name of a " + r.kind)}
	s.In = r.params()
	if r.kind == "message" {
		r.options(&s)
	} else {
		s.Out = r.params()
	}
	seen := map[string]bool{}
	for _, param := range slices.Concat(s.In, s.Out) {
		name := param.Name
		if seen[name.Text] && name.Text != "_" {
			r.errorf(name.Pos, "two parameters are named %s", name.Text)
		}
		seen[name.Text] = true
		if param.Type.Text == "" && isBasicType(name.Text) {
			r.errorf(name.Pos, "got the type %s alone, want a name before it", name.Text)
		}
	}
	return []directive{signature{r.kind, s}}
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
