package codegen_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

// sampleTypes gives each type's definition, and a part of the reason why it cannot travel, if it cannot.
var sampleTypes = map[string][2]string{
	"Plain":       {"struct{ A int8; B []*string; C map[uint][2]float32; D time.Time; E lcc.Term; F lcc.ID; _ func() }", ""},
	"Numbers":     {"struct{ A map[string]big.Int; B *big.Float; C json.RawMessage; D map[netip.Addr]bool }", ""},
	"Tree":        {"struct{ Left, Right *Tree }", ""},
	"Generic":     {"struct{ Box[Plain] }", ""},
	"Message":     {"struct{ *apipb.Api; More []*apipb.Method }", ""},
	"Flat":        {"struct{ inner; *Tree }", ""},
	"Wrapped":     {"struct{ time.Time }", ""},
	"Dash":        {"struct{ A int `json:\"-,\"` }", ""},
	"Hidden":      {"struct{ Lines []struct{ Price Box[Secret] } }", "the field Lines.Price.Item.cents is unexported"},
	"Skipped":     {"struct{ A int `json:\"-\"` }", "the field A has the tag"},
	"Loose":       {"struct{ Extra map[string]any }", "in the field Extra, any is an interface"},
	"Failure":     {"struct{ Err error }", "in the field Err, error is an interface"},
	"Pipe":        {"struct{ Done chan int }", "in the field Done, JSON has no form for a chan int"},
	"Callback":    {"[]func()", "JSON has no form for a func()"},
	"Wave":        {"complex128", "JSON has no form"},
	"Grid":        {"map[[2]int]bool", "the keys of"},
	"Twins":       {"struct{ inner; N int `json:\"Name\"` }", "the two fields inner.Name and N"},
	"Shadow":      {"struct{ *Tree; Left int }", "the two fields Tree.Left and Left"},
	"BadTag":      {"struct{ A int `json:\"a'\"`; B int `json:\"A\"` }", "the two fields A and B"},
	"Chain":       {"struct{ *Chain }", "embeds a struct in itself"},
	"Unreachable": {"struct{ *inner }", "the field inner is unexported"},
	"Stamped":     {"struct{ time.Time; Note string }", "embeds time.Time"},
	"OneWay":      {"struct{ Level Loud }", "in the field Level, app.Loud has a method to marshal it and none"},
	"Dynamic":     {"struct{ M *dynamicpb.Message }", "in the field M, a dynamicpb.Message"},
}

const sampleHelpers = `package app

import (
	"encoding/json"
	"math/big"
	"net/netip"
	"time"

	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/apipb"

	"github.com/lccgen/lccgen/lcc"
)

type (
	Box[T any] struct{ Item T }
	Secret     struct{ cents int }
	inner      struct{ Name string }
	Loud       int
)

func (Loud) MarshalText() ([]byte, error) { return nil, nil }
`

// The generator looks at go/types and the runtime at reflect. They must say the same of every type.
func TestGenAndTheRuntimeAgreeOnWhatCanTravel(t *testing.T) {
	t.Parallel()
	m := gentest.NewModule(t)
	names := slices.Sorted(maps.Keys(sampleTypes))
	app, directives, checks := sampleHelpers, "", ""
	for _, name := range names {
		app += fmt.Sprintf("\ntype %s %s\n", name, sampleTypes[name][0])
		directives += fmt.Sprintf("//lcc:type %s = scratch/app.%[1]s\n//lcc:shared %[1]s\n", name)
		checks += fmt.Sprintf("\tif err := value.CheckPortable(new(app.%s)); err != nil {\n\t\tfmt.Println(\"%[1]s is not portable:\", err)\n\t}\n", name)
	}
	m.Write("app/app.go", app)
	m.Write("main.go", "package main\n\nimport (\n\t\"fmt\"\n\n\t\"github.com/lccgen/lccgen/lcc/value\"\n\t\"scratch/app\"\n)\n\nfunc main() {\n"+checks+"}\n")
	m.Write("all/all.lcc", directives+fmt.Sprintf("a(from(%s), F) :: all(%[1]s) => a(to, T).\na(to, T) :: all(%[1]s) <= a(from, F).\n", strings.Join(names, ", ")))
	m.UseOurDependencies()

	atRunTime := verdicts(m.Go("run", "."))
	code, said := m.Generate("all")
	if code != 0 {
		t.Fatalf("exit %d\n%s", code, said)
	}
	warned := verdicts(said)
	for _, name := range names {
		if want := sampleTypes[name][1]; warned[name] != atRunTime[name] || (warned[name] == "") != (want == "") || !strings.Contains(warned[name], want) {
			t.Errorf("%s: gen says %q and the runtime %q, want %q", name, warned[name], atRunTime[name], want)
		}
	}
}

var verdict = regexp.MustCompile(`(\w+) is not portable: (.*)`)

// verdicts returns the reason that a text gives for each name.
func verdicts(text string) map[string]string {
	reasons := map[string]string{}
	for _, match := range verdict.FindAllStringSubmatch(text, -1) {
		reasons[match[1]] = match[2]
	}
	return reasons
}

// A durable node checks what a machine stores, which is not every variable of the spec.
func TestGenWarnsOfWhatADurableNodeRefuses(t *testing.T) {
	t.Parallel()
	m := gentest.NewModule(t)
	clauses := map[string]string{
		"sent":    "a(p, P) :: m(X) => a(q, Q) <- make(X).\na(q, Q) :: m(X) <= a(p, P).",
		"kept":    "a(p, P) :: m => a(q, Q) <- make(X) then n <= a(q, Q) then null <- use(X).\na(q, Q) :: m <= a(p, P) then n => a(p, P).",
		"result":  "//lcc:role p() (x map[string]any)\na(p(X), P) :: m => a(q, Q) <- make(X).\na(q, Q) :: m <= a(p, P).",
		"stacked": "a(p, P) :: m => a(q, Q) then a(r, P).\na(r, P) :: (null <- make(X) then a(r, P) then null <- use(X)) or null.\na(q, Q) :: m <= a(p, P).",
		"passing": "a(p, P) :: m => a(q, Q) <- make(X) and use(X).\na(q, Q) :: m <= a(p, P).",
	}
	warned := map[string]bool{}
	var imports, submits string
	for name, spec := range clauses {
		m.Write(name+"/p.lcc", "//lcc:type X = map[string]any\n"+spec+"\n")
		code, said := m.Generate(name)
		if code != 0 {
			t.Fatalf("%s: exit %d\n%s", name, code, said)
		}
		warned[name] = strings.Contains(said, "is not portable")
		imports += fmt.Sprintf("\t\"scratch/%s\"\n", name)
		submits += fmt.Sprintf("\t_, err = %s.SubmitP(ctx, node, \"p\", %[1]s.Cast{Q: \"q\"})\n\tfmt.Println(%[1]q, errors.Is(err, lcc.ErrNotPortable))\n", name)
	}
	m.Write("main.go", `package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
`+imports+`)

func main() {
	ctx := context.Background()
	node, err := lccsqlite.Open(ctx, "lcc.db")
	if err != nil {
		panic(err)
	}
	defer node.Close()
`+submits+"}\n")
	m.UseOurDependencies()
	refused := m.Go("run", ".")
	for name := range clauses {
		if !strings.Contains(refused, fmt.Sprintln(name, warned[name])) || warned[name] != (name != "passing") {
			t.Errorf("%s: gen warns: %v; a node refuses:\n%s", name, warned[name], refused)
		}
	}
	// None of these packages has a protobuf type.
	if deps := m.Go("list", "-deps", "."); strings.Contains(deps, "protobuf") {
		t.Errorf("the program depends on protobuf:\n%s", deps)
	}
}

func TestGenWarnsOfAProtobufMessageByValue(t *testing.T) {
	t.Parallel()
	const message = "google.golang.org/protobuf/types/known/apipb.Api"
	m := gentest.NewModule(t)
	m.Write("app/app.go", `package app

import "google.golang.org/protobuf/types/known/apipb"

type (
	ByValue   struct{ All map[string][1]apipb.Api }
	ByPointer struct {
		All  []*apipb.Api
		Next *ByPointer
	}
)
`)
	m.UseOurDependencies()
	for i, test := range []struct {
		goType   string
		warnings int
	}{{message, 1}, {"[]" + message, 1}, {"*scratch/app.ByValue", 1}, {"*" + message, 0}, {"scratch/app.ByPointer", 0}} {
		pkg := fmt.Sprint("p", i)
		m.Write(pkg+"/p.lcc", "//lcc:type X = "+test.goType+"\na(c(X), C) :: m(X) => a(s, S).\na(s, S) :: m(X) <= a(c, C) then null <- use(X).\n")
		if code, said := m.Generate(pkg); code != 0 || strings.Count(said, "use the pointer *apipb.Api") != test.warnings {
			t.Errorf("%s: got exit %d, want 0 and %d warnings:\n%s", test.goType, code, test.warnings, said)
		}
	}
}
