package codegen

import (
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/lccgen/lccgen/internal/model"
)

var initialisms = []string{"ACL", "API", "CFP", "CPU", "DB", "HTML", "HTTP", "ID", "IP", "JSON", "SQL", "URI", "URL", "UUID", "XML"}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// identifiers returns the Go identifiers in text.
func identifiers(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r != '_' && isSeparator(r) })
}

// camel joins the words of a spec's name: sold_out becomes SoldOut.
func camel(name string) string {
	name, _, _ = strings.Cut(name, "#") // the number of a variable that stands for a _
	var b strings.Builder
	for _, word := range strings.FieldsFunc(name, isSeparator) {
		if upper := strings.ToUpper(word); slices.Contains(initialisms, upper) {
			word = upper
		}
		runes := []rune(word)
		runes[0] = unicode.ToUpper(runes[0])
		b.WriteString(string(runes))
	}
	return b.String()
}

// exported returns a spec's name as an exported identifier. One that cannot start with a capital gets an X.
func exported(name string) string {
	if name = camel(name); !token.IsExported(name) {
		return "X" + name
	}
	return name
}

// unexported lowers the first word of an exported identifier: URLPath becomes urlPath.
func unexported(name string) string {
	runes := []rune(name)
	for i := 0; i < len(runes) && unicode.IsUpper(runes[i]); i++ {
		if i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s" {
			break
		}
		runes[i] = unicode.ToLower(runes[i])
	}
	if token.IsExported(string(runes)) { // a capital with no small form
		return "x" + name
	}
	return string(runes)
}

func isReserved(name string) bool {
	return token.IsKeyword(name) || types.Universe.Lookup(name) != nil || name == "init" || name == "main"
}

// A namespace hands out identifiers that differ from each other.
type namespace struct {
	taken map[string]bool
	count map[string]int
}

func newNamespace(taken ...string) *namespace {
	ns := &namespace{taken: map[string]bool{}, count: map[string]int{}}
	for _, name := range taken {
		ns.taken[name] = true
	}
	return ns
}

// claim returns name if it is free; else name and suffix; else that with a number.
func (ns *namespace) claim(name, suffix string) string {
	if ns.taken[name] || token.IsKeyword(name) {
		name += suffix
	}
	for base := name; ns.taken[name] || token.IsKeyword(name); {
		ns.count[base]++
		name = base + strconv.Itoa(ns.count[base]+1)
	}
	ns.taken[name] = true
	return name
}

// number returns a key that is not Go: as it is, or with a number if it is taken.
func (ns *namespace) number(key string) string {
	if ns.count[key]++; ns.count[key] > 1 {
		return key + "~" + strconv.Itoa(ns.count[key])
	}
	return key
}

// vetMethods are the method names whose signatures go vet prescribes.
var vetMethods = []string{
	"GobDecode", "GobEncode", "MarshalJSON", "MarshalXML", "ReadByte", "ReadRune", "UnmarshalJSON",
	"UnmarshalXML", "UnreadByte", "UnreadRune", "WriteByte",
}

// vetMoves are those that it prescribes when the first parameter has a certain type.
var vetMoves = []string{"Format", "ReadFrom", "Scan", "Seek", "WriteTo"}

// These are the variables that generated functions have whatever the spec says.
var (
	driverLocals = []string{"cast", "core", "ctx", "err", "h", "id", "m", "newHandler", "node", "opts"}
	stateLocals  = []string{"body", "e", "err", "frame", "from", "kind", "m", "matched", "move", "msg", "ok", "to"}
	fixedLocals  = slices.Concat(driverLocals, stateLocals, []string{"lane", "t", "visit"})
)

// kindWords holds what to call a value when its own name will not do.
var kindWords = map[model.TypeKind]string{
	model.TermType: "Term", model.IntType: "Number", model.FloatType: "Number", model.StringType: "Text",
	model.BoolType: "Flag", model.IDType: "ID", model.DurationType: "Duration", model.TimeType: "Time",
	model.ListType: "List", model.RecordType: "Record", model.OpaqueType: "Data",
}
