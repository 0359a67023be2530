package cli

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lccgen/lccgen/codegen"
	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/compile"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/source"
	"github.com/lccgen/lccgen/internal/upgrade"
)

// A comparison is one run of the command breaking.
type comparison struct {
	*reader
	options      *check.Options
	dir, against string
	deploy       []string
	mustFollow   bool
}

// A verdict is what the command has found, as -json prints it.
type verdict struct {
	Breaking bool `json:"breaking"`
	// Old and New are the fingerprints.
	Old string `json:"old,omitempty"`
	New string `json:"new,omitempty"`
	// Follows is set if the new version would take over the old one's machines as it stands.
	Follows     bool                `json:"follows"`
	Deploy      []string            `json:"deploy,omitempty"`
	Diagnostics *diag.List          `json:"diagnostics"`
	API         []codegen.APIChange `json:"api"`
}

func setupBreaking(flags *flag.FlagSet, out streams) func([]string) error {
	c := &comparison{reader: newReader(flags, out), options: searchFlags(flags, upgrade.DefaultStates)}
	flags.BoolVar(&c.json, "json", false, "print the verdict to standard output as a JSON object")
	flags.StringVar(&c.dir, "o", ".", "look up the specs' Go types from this `directory`, as gen does")
	flags.StringVar(&c.against, "against", "", "take the old version, and its Go types, from this git `revision`; name only the new one")
	flags.BoolVar(&c.mustFollow, "follows", false, "also fail if the new version differs from the old, and does not follow it")
	flags.Func("deploy", "take it that these `roles`, with commas between, are deployed first and in this order", func(roles string) error {
		c.deploy = strings.FieldsFunc(roles, func(r rune) bool { return r == ',' || r == ' ' })
		return nil
	})
	return c.run
}

func (c *comparison) run(specs []string) error {
	if err := validate(c.options); err != nil {
		return err
	}
	var old *codegen.Package
	var err error
	switch {
	case c.against == "" && len(specs) != 2:
		return usageError("name the old spec and the new one, or only the new one with -against")
	case c.against == "":
		old, err = c.compileOld(specs[:1], c.dir, nil)
		specs = specs[1:]
	case len(specs) == 0:
		return usageError("no spec is named")
	default:
		old, err = c.compileAtRevision(specs)
	}
	isNew := errors.Is(err, errNotInRevision)
	if err != nil && !isNew {
		return err
	}
	spec, err := c.load(specs)
	if err != nil {
		return err
	}
	var found diag.List
	next, err := compile.Spec(spec, c.dir, "checked", &found)
	if err != nil {
		return err
	}
	c.faults.Merge(found.Errors())
	v := &verdict{Diagnostics: &c.faults, API: []codegen.APIChange{}}
	if old != nil && next != nil && !c.faults.HasErrors() {
		if err := c.compare(old, next, v); err != nil {
			return err
		}
	}
	v.Breaking = c.faults.HasErrors()
	if err := c.print(v); err != nil || !v.Breaking {
		return err
	}
	return errFault
}

// compileOld compiles the old version, and keeps only its errors. If rename is set, it gives the name by which each file is shown.
func (c *comparison) compileOld(specs []string, dir string, rename func(string) string) (*codegen.Package, error) {
	var found diag.List
	spec, err := source.Load(specs, source.SetsForOld(c.sets), &found)
	if err != nil {
		return nil, err
	}
	spec.Directives.Follows = nil
	old, err := compile.Spec(spec, dir, "checked", &found)
	for _, file := range spec.Files {
		if rename != nil {
			file.Source.Name = rename(file.Source.Name)
		}
	}
	c.faults.Merge(found.Errors())
	return old, err
}

var errNotInRevision = errors.New("the revision does not have the spec")

func (c *comparison) compileAtRevision(specs []string) (*codegen.Package, error) {
	tree, err := checkOut(c.against, specs[0])
	if err != nil {
		return nil, err
	}
	defer tree.remove()
	var oldSpecs []string
	for _, spec := range specs {
		if old, err := tree.findSpec(spec); err == nil {
			oldSpecs = append(oldSpecs, old)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if oldSpecs == nil {
		return nil, errNotInRevision
	}
	return c.compileOld(oldSpecs, tree.find(c.dir), tree.show)
}

func (c *comparison) compare(old, next *codegen.Package, v *verdict) (err error) {
	v.Old, v.New = old.Fingerprint, next.Fingerprint
	v.Follows = v.Old == v.New || next.IsAfter(v.Old)
	v.API, err = codegen.CompareAPI(old, next)
	if err != nil {
		return err
	}
	first := next.Roles[0].Pos
	if c.against != "" && old.Protocol.Name != next.Protocol.Name {
		c.faults.Errorf(first, "the protocol is named after its file, so it is now %s, but its conversations are stored as %s", next.Protocol.Name, old.Protocol.Name).
			WithHint("keep the name of the file; its folder may change")
		return nil
	}
	// The directive that names this old version, if there is one, gives the order.
	link := &model.Predecessor{Protocol: old.Protocol, Deploy: c.deploy}
	if i := slices.IndexFunc(next.Follows, func(p *model.Predecessor) bool { return p.Fingerprint == v.Old }); i >= 0 && c.deploy == nil {
		link.Deploy = next.Follows[i].Deploy
	}
	next.Follows = nil
	upgrade.Follow(next.Protocol, link)
	err = c.searching(next.Protocol, *c.options, func(options check.Options) {
		v.Deploy = upgrade.Check(next.Protocol, options, &c.faults)
	})
	if !c.faults.HasErrors() {
		check.NewPartners(old.Protocol, next.Protocol, &c.faults)
		v.Deploy = link.Deploy
	}
	if c.mustFollow && !v.Follows && !c.faults.HasErrors() {
		c.faults.Errorf(first, "the new version does not follow the old, so it would leave stored conversations parked").
			WithHint("keep the old spec under another name, and name that with //lcc:follows")
	}
	return err
}

func (c *comparison) print(v *verdict) error {
	if c.json {
		encoder := json.NewEncoder(c.stdout)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(v)
	}
	if err := c.faults.Write(c.stderr); err != nil {
		return err
	}
	table := tabwriter.NewWriter(c.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, v.summary(c.against))
	if len(v.API) > 0 {
		fmt.Fprint(table, "\nThe Go API changes:\n")
	}
	for _, change := range v.API {
		switch {
		case change.Old == "":
			fmt.Fprintf(table, "  added\t%s\t%s\n", change.Name, change.New)
		case change.New == "":
			fmt.Fprintf(table, "  removed\t%s\t%s\n", change.Name, change.Old)
		default:
			fmt.Fprintf(table, "  changed\t%s\t%s, was %s\n", change.Name, change.New, change.Old)
		}
	}
	return table.Flush()
}

func (v *verdict) summary(revision string) string {
	order := ""
	if v.Deploy != nil {
		order = " if " + strings.Join(v.Deploy, ", then ") + " is deployed first"
	}
	switch {
	case v.Old == "" && v.Breaking:
		return ""
	case v.Old == "":
		return fmt.Sprintf("The spec is not in %s, so there is nothing to break.\n", revision)
	case v.Old == v.New && v.Breaking:
		return fmt.Sprintf("The spec still has the version %s, but the change breaks running conversations.\n", v.Old)
	case v.Old == v.New:
		return fmt.Sprintf("The spec still has the version %s, and running conversations go on.\n", v.Old)
	case v.Breaking && v.Deploy != nil:
		return fmt.Sprintf("Version %s can replace %s under running conversations only%s.\n", v.New, v.Old, order)
	case v.Breaking:
		return fmt.Sprintf("Version %s cannot replace %s under running conversations.\n", v.New, v.Old)
	}
	text := fmt.Sprintf("Version %s can replace %s under running conversations%s.\n", v.New, v.Old, order)
	if !v.Follows {
		text += "To have it take them over, keep the old spec and name it in the new one with //lcc:follows.\n"
	}
	return text
}
