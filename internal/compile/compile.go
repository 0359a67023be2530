// Package compile runs the stages that turn a spec into a machine model with Go names.
package compile

import (
	"slices"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/analysis"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/lower"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
)

// Spec compiles spec for the package of the given name in dir, which need not exist.
// It returns nil if faults holds an error, whether of this stage or of reading the spec.
// The error is for a failure of the go command.
func Spec(spec *source.Spec, dir, name string, faults *diag.List) (*codegen.Package, error) {
	return WithTypes(new(gotypes.Cache), spec, dir, name, faults)
}

// WithTypes is like [Spec], for a caller that compiles often and keeps the Go types that have been loaded.
func WithTypes(cache *gotypes.Cache, spec *source.Spec, dir, name string, faults *diag.List) (*codegen.Package, error) {
	protocol, resolved, err := protocolOf(cache, spec, dir, faults)
	if protocol == nil {
		return nil, err
	}
	earlier := lineage{cache: cache, dir: dir, faults: faults}
	if err := earlier.follow(protocol, spec, []string{protocol.Fingerprint}); err != nil {
		return nil, err
	}
	target := codegen.Target{Name: name, Path: resolved.OutputPath, Declared: resolved.Declared(), Renames: spec.Directives.Names}
	target.Aliases = resolved.Aliases()
	pkg := codegen.Plan(protocol, target, faults)
	if faults.HasErrors() {
		return nil, nil
	}
	return pkg, nil
}

// protocolOf returns the model of one version, or nil after an error of either kind.
func protocolOf(cache *gotypes.Cache, spec *source.Spec, dir string, faults *diag.List) (*model.Protocol, *gotypes.Resolved, error) {
	if len(spec.Files) == 0 {
		return nil, nil, nil
	}
	resolved, err := cache.Resolve(dir, typeNames(&spec.Directives))
	if err != nil {
		return nil, nil, err
	}
	program := analysis.Analyze(spec, resolved.Type, faults)
	if faults.HasErrors() {
		return nil, nil, nil
	}
	protocol := lower.Lower(program, faults)
	if faults.HasErrors() {
		return nil, nil, nil
	}
	return protocol, resolved, nil
}

// typeNames returns every Go type that the directives name.
func typeNames(d *source.Directives) []string {
	var names []string
	for _, directive := range d.Types {
		names = append(names, directive.Type.Text)
	}
	for _, signature := range slices.Concat(d.Messages, d.Constraints, d.Roles) {
		for _, param := range slices.Concat(signature.In, signature.Out) {
			if param.Type.Text != "" {
				names = append(names, param.Type.Text)
			}
		}
	}
	for _, shared := range d.Shared {
		if !slices.ContainsFunc(d.Types, func(t source.TypeDirective) bool { return t.Variable.Text == shared.Text }) {
			names = append(names, shared.Text)
		}
	}
	return names
}
