package compile

import (
	"path/filepath"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/gotypes"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/upgrade"
)

// mostVersions bounds the specs that one may follow, directly or not.
const mostVersions = 32

// A lineage reads the earlier versions of a protocol.
type lineage struct {
	cache  *gotypes.Cache
	dir    string
	faults *diag.List
	read   int
}

// follow gives p the predecessors that its spec names. Later holds the fingerprints of p and of the versions that follow it.
func (l *lineage) follow(p *model.Protocol, spec *source.Spec, later []string) error {
	for _, directive := range spec.Directives.Follows {
		if l.read++; l.read > mostVersions {
			l.faults.Errorf(directive.Pos, "the spec follows more than %d others", mostVersions).WithHint("drop the versions that have no conversations left")
			return nil
		}
		// The warnings of an old version were for its own time.
		var found diag.List
		oldSpec, err := spec.LoadFollowed(directive, &found)
		if err != nil {
			l.faults.Errorf(directive.Pos, "%v", err)
			continue
		}
		old, _, err := protocolOf(l.cache, oldSpec, l.dir, &found)
		if err != nil {
			return err
		}
		if old == nil {
			l.faults.Merge(found.Errors())
			continue
		}
		// A version that is rolled back follows the one that followed it. That one's own directive then leads back here.
		if slices.Contains(later, old.Fingerprint) {
			continue
		}
		if err := l.follow(old, oldSpec, append(slices.Clip(later), old.Fingerprint)); err != nil {
			return err
		}
		file := directive.Text
		if filepath.IsAbs(file) {
			file = filepath.Base(file) // generated code holds it, and must be the same on every machine
		}
		upgrade.Follow(p, &model.Predecessor{Protocol: old, File: file, Pos: directive.Pos, Deploy: directive.Deploy})
	}
	// A version that is also reached through another is taken over through that.
	all := slices.Clone(p.Follows)
	p.Follows = slices.DeleteFunc(p.Follows, func(old *model.Predecessor) bool {
		first := slices.IndexFunc(all, func(other *model.Predecessor) bool { return other.Fingerprint == old.Fingerprint })
		return all[first] != old || slices.ContainsFunc(all, func(other *model.Predecessor) bool { return other.IsAfter(old.Fingerprint) })
	})
	return nil
}
