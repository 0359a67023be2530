// Marketplace runs the five SWSA protocols together. Providers advertise with a
// matchmaker. A client discovers them, negotiates a price, engages one and follows its work.
//
// A provider is in several protocols at once: its publish conversation stays open, so
// that it can withdraw its advert, while it negotiates, is engaged and works.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/lcc"
)

func main() {
	ctx, node := context.Background(), lcc.NewNode()
	if err := trade(ctx, node); err != nil {
		log.Fatal(err)
	}
	if err := node.Shutdown(ctx); err != nil {
		log.Fatal(err)
	}
}

func trade(ctx context.Context, node *lcc.Node) error {
	const directory lcc.ID = "directory"
	if err := new(matchmaker).serve(ctx, node, directory); err != nil {
		return err
	}
	translation, printing := lcc.Atom("translation"), lcc.Atom("printing")
	providers := []*provider{
		{id: "ada", skill: translation, price: 150},
		{id: "ben", skill: printing, price: 20},
		{id: "cy", skill: translation, price: 95},
	}
	for _, p := range providers {
		if err := p.open(ctx, node, directory); err != nil {
			return err
		}
		fmt.Println(p.id, "advertises", p.skill)
	}

	ann := client{id: "ann", node: node, matchmaker: directory, opening: 80, budget: 100}
	if err := ann.buy(ctx, translation); err != nil {
		return err
	}

	for _, p := range providers {
		outcome, err := p.withdraw(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%s's advert is %s\n", p.id, outcome)
	}
	return ann.buy(ctx, translation)
}
