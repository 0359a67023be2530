package lccfipa_test

import (
	"context"
	"log"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/contractnet"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

// These stand for what the rest of a program has made.
var (
	platform *lccfipa.Platform
	buyer    contractnet.ManagerHandler
)

func ExampleDirectory_Register() {
	ctx := context.Background()
	df := platform.Directory("df@lab")
	selling := lccfipa.Service{Name: "used books", Type: "book-selling"}
	if err := df.Register(ctx, lccfipa.Description{Name: "bo@shop", Services: []lccfipa.Service{selling}}); err != nil {
		log.Fatal(err)
	}
	defer df.Deregister(ctx, "bo@shop")
}

func ExampleDirectory_Search() {
	ctx := context.Background()
	wanted := lccfipa.Description{Services: []lccfipa.Service{{Type: "book-selling"}}}
	sellers, err := platform.Directory("df@lab").Search(ctx, "ann@shop", wanted)
	if err != nil {
		log.Fatal(err)
	}
	var cast contractnet.Cast
	for _, seller := range sellers {
		if platform.CanReach(seller.Name) {
			cast.Bidder = append(cast.Bidder, seller.Name)
		}
	}

	task := sl.Action("ann@shop", sl.Frame("Buy", sl.Slot("title", lcc.String("Dune"))))
	result, err := contractnet.RunManager(ctx, platform.Node(), "ann@shop", buyer, cast, task, time.Now().Add(5*time.Second),
		lccfipa.WithLanguage("fipa-sl"), lccfipa.WithOntology("book-trading"))
	log.Println(result.Outcome, err)
}
