package codegen

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
)

// names holds every package-level and exported Go name. The generator's own are claimed
// first, so a name of the author's that meets one of them gets a suffix: Message for a
// message, Goal for a constraint and Value for a variable.
type names struct {
	top *namespace
	// hidden holds the unexported names that a local must not hide.
	hidden  map[string]bool
	renames map[string]source.Rename
	used    map[string]bool // the renames that named something
	faults  *diag.List

	cast, protocol, pack string
	roles                map[*model.Role]*roleNames
	messages             map[*model.Message]*messageNames
	classes              map[string]classNames
}

type messageNames struct {
	base, typ, constructor, kind, member string
	send                                 string // empty unless an outside role sends it
	fields                               []string
}

type classNames struct{ typ, marker string }

func assignNames(p *model.Protocol, target Target, faults *diag.List) *names {
	n := &names{
		top: newNamespace(target.Declared...), hidden: map[string]bool{}, faults: faults,
		renames: map[string]source.Rename{}, used: map[string]bool{},
		roles: map[*model.Role]*roleNames{}, messages: map[*model.Message]*messageNames{}, classes: map[string]classNames{},
	}
	for _, rename := range target.Renames {
		n.renames[rename.Old.Text] = rename
	}
	n.cast = n.claim(n.top, "Cast", "_")
	n.protocol = n.private("protocol")
	n.pack = n.private("pack")
	n.nameRoles(p)
	n.nameMessages(p)
	for _, m := range p.Machines {
		n.nameHandler(m)
	}
	n.nameOperations(p)
	for _, rename := range target.Renames {
		if old := rename.Old; !n.used[old.Text] {
			faults.Errorf(old.Pos, "nothing in the spec or the generated code is named %s", old.Text).Suggest(old.Text, slices.Collect(maps.Keys(n.used)))
		}
	}
	return n
}

// renamed returns the name that a directive gives in place of old, if any.
func (n *names) renamed(old string) (string, bool) {
	n.used[old] = true
	rename, ok := n.renames[old]
	return rename.New.Text, ok
}

// claim takes an exported name, or what a directive gives in its place.
func (n *names) claim(ns *namespace, name, suffix string) string {
	if _, ok := n.renamed(name); !ok {
		name = ns.claim(name, suffix)
	}
	chosen, ok := n.renamed(name)
	if !ok {
		return name
	}
	if ns.taken[chosen] {
		n.faults.Errorf(n.renames[name].New.Pos, "the name %s is taken already", chosen)
	}
	return ns.claim(chosen, "_")
}

func (n *names) private(name string) string {
	name = n.top.claim(name, "_")
	n.hidden[name] = true
	return name
}

// word returns the Go form of a name in the spec.
func (n *names) word(name string) string {
	chosen, _ := n.renamed(name)
	return cmp.Or(chosen, exported(name))
}

// An authored name is one that the spec spells out.
type authored struct {
	name  string
	arity int
	pos   diag.Pos
}

func (a authored) String() string { return a.name + "/" + strconv.Itoa(a.arity) }

// words returns the Go form of each name, with its arity where the name has several,
// and reports two that would have the same form.
func (n *names) words(what string, list []authored) []string {
	arities := map[string]map[int]bool{}
	for _, a := range list {
		if arities[a.name] == nil {
			arities[a.name] = map[int]bool{}
		}
		arities[a.name][a.arity] = true
	}
	words := make([]string, len(list))
	first := map[string]authored{}
	for i, a := range list {
		words[i] = n.word(a.name)
		if len(arities[a.name]) > 1 {
			words[i] += strconv.Itoa(a.arity)
		}
		if chosen, ok := n.renamed(a.String()); ok {
			words[i] = chosen
		}
		other, clash := first[words[i]]
		if !clash {
			first[words[i]] = a
		} else if other.String() != a.String() {
			if other.pos.File == a.pos.File && other.pos.Offset > a.pos.Offset {
				a, other = other, a
			}
			n.faults.Errorf(a.pos, "the %ss %s and %s would both be named %s in Go", what, other.name, a.name, words[i]).
				WithNote(other.pos, "%s is here", other.name).
				WithHint("if they are meant to differ, rename one: //lcc:name %s = Other%s", a.name, words[i])
		}
	}
	return words
}

// fieldNames names fields after their variables, and by their place where there is none.
func (n *names) fieldNames(ns *namespace, variables []string, pos diag.Pos) []string {
	fields := make([]string, len(variables))
	var list []authored
	for i, variable := range variables {
		if variable, _, _ = strings.Cut(variable, "#"); variable == "" {
			variable = "Arg" + strconv.Itoa(i+1)
		}
		list = append(list, authored{name: variable, pos: pos})
	}
	seen := map[string]bool{}
	for i, word := range n.words("variable", list) {
		suffix := "Value"
		if seen[word] {
			suffix = ""
		}
		fields[i], seen[word] = ns.claim(word, suffix), true
	}
	return fields
}

func (n *names) nameMessages(p *model.Protocol) {
	var list, classes []authored
	for _, m := range p.Messages {
		list = append(list, authored{m.Name, len(m.Fields), m.Pos})
		for _, class := range m.Is {
			classes = append(classes, authored{name: class, pos: m.Pos})
		}
	}
	methods := []string{"Term", "String", "SetTerm", "Act"}
	for i, word := range n.words("superclass", classes) {
		if _, named := n.classes[classes[i].name]; !named {
			n.classes[classes[i].name] = classNames{n.claim(n.top, "Any"+word, "_"), "Is" + word}
			methods = append(methods, "Is"+word)
		}
	}
	listed := slices.DeleteFunc(slices.Clone(list), func(a authored) bool { return a.name == "" })
	bases := n.words("message", listed)
	if len(listed) < len(list) { // the message without a name sorts first
		bases = slices.Insert(bases, 0, "Unlisted")
	}
	members, unique := newNamespace(), newNamespace()
	for i, m := range p.Messages {
		var variables []string
		for _, field := range m.Fields {
			variables = append(variables, field.Name)
		}
		base := unique.claim(bases[i], "Message")
		n.messages[m] = &messageNames{
			base:   base,
			typ:    n.claim(n.top, base, "Message"),
			member: members.claim(unexported(base), "Message"),
			fields: n.fieldNames(newNamespace(methods...), variables, m.Pos),
		}
		if chosen, ok := n.renamed(base); ok {
			n.messages[m].base = chosen
		}
	}
	for _, m := range p.Messages {
		names := n.messages[m]
		names.constructor = n.claim(n.top, "New"+names.typ, "Message")
		names.kind = n.private("kind" + names.base)
	}
}

// isFree reports whether a parameter or local of this name would hide nothing. The function already has the given ones.
func (n *names) isFree(name string, locals []string) bool {
	return !n.hidden[name] && !isReserved(name) && !slices.Contains(locals, name)
}

// variableName returns word as the name of a parameter or local.
func variableName(word string) string {
	name := unexported(word)
	if strings.HasPrefix(name, "copy") || strings.HasPrefix(name, "size") && name != "size" {
		return "the" + word // as the functions that copy and measure payloads are named
	}
	return name
}

// params returns a distinct parameter name for each of words, in a function that has the given locals.
func (n *names) params(words []string, locals ...string) []string {
	ns := newNamespace()
	params := make([]string, len(words))
	for i, word := range words {
		name := variableName(word)
		if !n.isFree(name, locals) {
			name += "Value"
		}
		for params[i] == "" || !n.isFree(params[i], locals) {
			params[i] = ns.claim(name, "")
		}
	}
	return params
}
