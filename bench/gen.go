package main

import (
	"context"
	"errors"
	"strings"
)

// genAgainstVet times every library protocol, and reports the one with the worst ratio.
type genAgainstVet struct{ checkout string }

func (g genAgainstVet) compare(ctx context.Context, plan sampling) (worst measurement, err error) {
	mod, err := newTempModule(ctx, g.checkout)
	if err != nil {
		return worst, err
	}
	defer func() { err = errors.Join(err, mod.close()) }()
	list, _, err := mod.run(ctx, mod.lccgen, "list")
	if err != nil {
		return worst, err
	}
	for line := range strings.Lines(list) {
		protocol, _, _ := strings.Cut(line, " ")
		var gens, vets []timing
		for range plan.commands {
			pkg := mod.newPackage()
			_, gen, err := mod.run(ctx, mod.lccgen, "gen", "-o", pkg, protocol)
			if err != nil {
				return worst, err
			}
			_, vet, err := mod.run(ctx, "go", "vet", pkg)
			if err != nil {
				return worst, err
			}
			gens = append(gens, gen)
			vets = append(vets, vet)
		}
		m := measurement{ours: median(gens), baseline: median(vets), note: " (worst: " + protocol + ")"}
		if worst == (measurement{}) || m.speedUp() < worst.speedUp() {
			worst = m
		}
	}
	return worst, nil
}
