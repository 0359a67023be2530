package gotypes

import (
	"go/token"
	"go/types"
)

// RuntimePath is the import path of the package that a directive calls lcc.
const RuntimePath = "github.com/lccgen/lccgen/lcc"

// MachinePath is the import path of the package on which generated machines are built.
const MachinePath = RuntimePath + "/machine"

// VersionPath is that of the package that describes earlier versions of a protocol.
const VersionPath = RuntimePath + "/version"

// ProtobufPath is the import path of the package that lets the runtime use protobuf's functions.
const ProtobufPath = RuntimePath + "/lccproto"

// valuePath is where the types Term and ID are declared. Package lcc has aliases of them.
const valuePath = RuntimePath + "/value"

var (
	runtimePackage = types.NewPackage(RuntimePath, "lcc")
	timePackage    = types.NewPackage("time", "time")
)

// These stand for lcc.Term, lcc.ID, time.Time and time.Duration, so that most
// specs need no package loaded. They have only the methods that a type
// constraint is likely to ask for. Compare them with [Same].
var (
	Term     types.Type = ordered(declare(runtimePackage, "Term", record(runtimePackage, types.NewSlice(types.Typ[types.Byte]))))
	ID       types.Type = declare(runtimePackage, "ID", types.Typ[types.String])
	Time     types.Type = ordered(declare(timePackage, "Time", record(timePackage, types.NewArray(types.Typ[types.Int64], 3))))
	Duration types.Type = printable(declare(timePackage, "Duration", types.Typ[types.Int64]))
)

// known returns the stand-in for a name, or nil if it has none.
func known(n name) types.Object {
	for _, pkg := range []*types.Package{runtimePackage, timePackage} {
		if pkg.Path() == n.path {
			return pkg.Scope().Lookup(n.ident)
		}
	}
	if n.path == "" {
		return types.Universe.Lookup(n.ident)
	}
	return nil
}

func declare(pkg *types.Package, ident string, underlying types.Type) *types.Named {
	obj := types.NewTypeName(token.NoPos, pkg, ident, nil)
	pkg.Scope().Insert(obj)
	return types.NewNamed(obj, underlying, nil)
}

// record returns a struct that is comparable only if content is.
func record(pkg *types.Package, content types.Type) *types.Struct {
	return types.NewStruct([]*types.Var{types.NewField(token.NoPos, pkg, "content", content, false)}, nil)
}

func printable(t *types.Named) *types.Named {
	addMethod(t, "String", nil, types.String)
	return t
}

func ordered(t *types.Named) *types.Named {
	addMethod(t, "Equal", types.NewTuple(unnamed(t)), types.Bool)
	addMethod(t, "Compare", types.NewTuple(unnamed(t)), types.Int)
	return printable(t)
}

func addMethod(t *types.Named, ident string, params *types.Tuple, result types.BasicKind) {
	results := types.NewTuple(unnamed(types.Typ[result]))
	signature := types.NewSignatureType(unnamed(t), nil, nil, params, results, false)
	t.AddMethod(types.NewFunc(token.NoPos, t.Obj().Pkg(), ident, signature))
}

func unnamed(t types.Type) *types.Var { return types.NewParam(token.NoPos, nil, "", t) }
