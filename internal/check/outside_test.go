package check_test

import (
	"slices"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
)

// The role that is added keeps every conversation open, and has nothing to do with the others.
func TestEndlessCallsHideNoErrorOfTheOthers(t *testing.T) {
	t.Parallel()
	const bystander = "//lcc:outside visitor\na(book, Me) :: sign(Name) <= a(visitor, _) then a(book, Me).\n"
	generate := withPromise(t, protogen.VariedSpec)
	options := check.Options{States: 20_000}
	unsafe := 0
	for seed := range uint64(*protocols) {
		spec := generate(seed)
		before := check.Protocol(compileText(t, spec, &diag.List{}), options, &diag.List{})
		// Data is lost only when a conversation ends.
		if !slices.ContainsFunc(before.Reports, func(r check.Report) bool { return r.Kind != check.LostData }) {
			continue
		}
		unsafe++
		after := check.Protocol(compileText(t, spec+bystander, &diag.List{}), options, &diag.List{})
		if len(after.Reports) == 0 && after.Complete {
			t.Errorf("seed %d: %s is hidden\n%s", seed, before.Reports[0].Kind, spec)
		}
	}
	if unsafe < *protocols/6 {
		t.Error("too little was tested")
	}
}
