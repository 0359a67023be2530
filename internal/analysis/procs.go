package analysis

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/parser"
)

// maxModes bounds the patterns of directions in which one role is called, since each is compiled apart.
const maxModes = 16

type procKey struct {
	role *role
	mode string
}

// A binder turns roles into procs, starting from the entry roles.
type binder struct {
	roles      *roleTable
	directives *source.Directives
	declared   map[functor]*source.Signature // constraints
	// outputs holds what is known so far of how each proc binds its outputs. It outlasts a pass.
	outputs map[procKey][]paths
	stale   bool // a proc's outputs changed after a call had relied on them
	faults  *diag.List

	entries     []Entry
	procs       []*Proc
	byKey       map[procKey]*Proc
	relied      map[procKey]bool
	modes       map[*role]int
	messages    map[functor]*model.Message
	constraints map[constraintKey]*model.Constraint
	goals       map[functor]bool
	// variables holds each variable under every name that the spec gives it.
	variables []namedVar
	// signatures holds the directive, and its parameter, that gives a variable's type.
	signatures map[*model.Var]source.Param
	// askParams holds the declared parameter of each input and output of a constraint.
	askParams map[*model.Constraint][]source.Param
}

type namedVar struct {
	name string
	pos  diag.Pos // of its first mention in the clause
	*model.Var
}

// bindProgram repeats the analysis until what recursive calls assume of their outputs holds.
func bindProgram(roles *roleTable, directives *source.Directives, faults *diag.List) *binder {
	outputs := map[procKey][]paths{}
	for {
		b := &binder{
			roles: roles, directives: directives, outputs: outputs, faults: &diag.List{},
			declared:    map[functor]*source.Signature{},
			byKey:       map[procKey]*Proc{},
			relied:      map[procKey]bool{},
			modes:       map[*role]int{},
			messages:    map[functor]*model.Message{},
			constraints: map[constraintKey]*model.Constraint{},
			goals:       map[functor]bool{},
			signatures:  map[*model.Var]source.Param{},
			askParams:   map[*model.Constraint][]source.Param{},
		}
		for i := range directives.Constraints {
			b.declared[signatureFunctor(&directives.Constraints[i])] = &directives.Constraints[i]
		}
		b.bindEntries()
		if !b.stale {
			faults.Merge(b.faults)
			return b
		}
	}
}

func signatureFunctor(s *source.Signature) functor {
	return functor{s.Name.Text, len(s.In) + len(s.Out)}
}

func (b *binder) bindEntries() {
	signatures := b.roleSignatures()
	for _, r := range b.roles.entries {
		mode := []byte(strings.Repeat("i", r.arity))
		params := make([]source.Param, r.arity)
		if signature := signatures[r]; signature != nil {
			for i, param := range slices.Concat(signature.In, signature.Out) {
				at := b.argumentNamed(r, param.Name)
				if at < 0 {
					continue
				}
				params[at] = param
				if i >= len(signature.In) {
					mode[at] = 'o'
				}
			}
		}
		proc := b.proc(r, string(mode), r.pos())
		if proc == nil {
			continue
		}
		for i, v := range proc.params() {
			b.signatures[v] = params[i]
		}
		for i, out := range b.outputs[procKey{r, proc.Mode}] {
			if out&someBind == 0 {
				b.faults.Errorf(proc.Out[i].Pos, "%s is declared an output of %s, but no way to end binds it", proc.Out[i].Name, r.name)
			}
		}
		b.entries = append(b.entries, Entry{r.cast, proc})
	}
}

// params returns the inputs and outputs in the order of the role's arguments.
func (p *Proc) params() []*model.Var {
	var params []*model.Var
	in, out := p.In, p.Out
	for _, direction := range p.Mode {
		if direction == 'i' {
			params, in = append(params, in[0]), in[1:]
		} else {
			params, out = append(params, out[0]), out[1:]
		}
	}
	return params
}

func (b *binder) roleSignatures() map[*role]*source.Signature {
	signatures := map[*role]*source.Signature{}
	for i := range b.directives.Roles {
		signature := &b.directives.Roles[i]
		name := signature.Name
		at := slices.IndexFunc(b.roles.entries, func(r *role) bool { return r.functor == signatureFunctor(signature) })
		if at < 0 {
			at = slices.IndexFunc(b.roles.entries, func(r *role) bool { return r.name == name.Text })
		}
		switch {
		case at >= 0:
			signatures[b.roles.entries[at]] = signature
		case b.roles.outside.named(name.Text) != nil:
			b.faults.Errorf(name.Pos, "the outside role %s has no inputs or outputs, since no machine plays it", name.Text).
				WithHint("give the fields of its messages with //lcc:message")
		case b.roles.firstNamed(name.Text) != nil:
			b.faults.Errorf(name.Pos, "%s is a helper, and //lcc:role is for entry roles", name.Text).
				WithHint("a helper's inputs and outputs follow from its calls; give their types with //lcc:type")
		case !b.roles.broken[name.Text]:
			b.faults.Errorf(name.Pos, "the spec has no role %s", name.Text).Suggest(name.Text, b.roles.names())
		}
	}
	return signatures
}

// argumentNamed returns the place of the argument of r that a directive names, or -1.
func (b *binder) argumentNamed(r *role, name source.Word) int {
	var names []string
	for i := range r.arity {
		argument, _ := r.argumentName(i)
		names = append(names, argument)
		if SameName(names[i], name.Text) {
			return i
		}
	}
	b.faults.Errorf(name.Pos, "role %s has no argument %s", r.name, name.Text).Suggest(name.Text, names)
	return -1
}

// SameName reports whether a directive's parameter and a variable are spelt alike but for style.
func SameName(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "_", ""), strings.ReplaceAll(b, "_", ""))
}

// argumentName returns the first variable that a head has as argument i, or a name made from i.
func (r *role) argumentName(i int) (name string, named bool) {
	for _, c := range r.clauses {
		if arg := c.head.Role.Args[i]; arg.Kind == parser.Variable {
			return arg.Text, true
		}
	}
	return "Arg" + strconv.Itoa(i+1), false
}

// proc returns r under mode, or nil after a fault. While r is being bound, its body is not yet set.
func (b *binder) proc(r *role, mode string, at diag.Pos) *Proc {
	key := procKey{r, mode}
	if proc := b.byKey[key]; proc != nil {
		b.relied[key] = b.relied[key] || proc.Body == nil
		return proc
	}
	if b.modes[r]++; b.modes[r] > maxModes {
		b.faults.Errorf(at, "role %s is called with more than %d patterns of bound and unbound arguments", r.functor, maxModes)
		return nil
	}
	proc := &Proc{Name: r.name, Arity: r.arity, Mode: mode, Returns: r.returns, Supplied: r.supplied}
	for i, direction := range mode {
		name, named := r.argumentName(i)
		v := &model.Var{Name: name, Pos: r.clauses[0].head.Role.Args[i].Pos, Unnamed: !named}
		if direction == 'i' {
			proc.In = append(proc.In, v)
		} else {
			proc.Out = append(proc.Out, v)
		}
	}
	b.byKey[key] = proc
	b.procs = append(b.procs, proc)
	if b.outputs[key] == nil {
		b.outputs[key] = make([]paths, len(proc.Out))
	}

	outputs := slices.Clone(b.outputs[key])
	body := &Step{Kind: Choice, Pos: r.clauses[0].head.Pos, Proc: proc, Doc: r.clauses[0].doc}
	var heads []string
	for _, c := range r.clauses {
		step, bound := bindClause(b, r, proc, c)
		body.add(step)
		heads = append(heads, c.head.String())
		for i := range outputs {
			outputs[i] |= bound[i]
		}
	}
	body.Text = abridge(heads, " or ")
	for _, v := range proc.In {
		body.Scope = &Binding{Name: v.Name, Var: v, Earlier: body.Scope, paths: someBind}
	}
	if len(body.Parts) == 1 {
		body = body.Parts[0]
		body.Parent = nil
	}
	proc.Body = body
	for _, out := range outputs {
		proc.Optional = append(proc.Optional, out&someSkip != 0)
	}
	b.stale = b.stale || b.relied[key] && !slices.Equal(outputs, b.outputs[key])
	b.outputs[key] = outputs
	return proc
}

// abridge joins the first few of texts.
func abridge(texts []string, separator string) string {
	const most = 4
	if len(texts) > most {
		texts = append(texts[:most:most], "...")
	}
	return strings.Join(texts, separator)
}
