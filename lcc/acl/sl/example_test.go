package sl_test

import (
	"fmt"
	"log"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

func ExampleFormat() {
	content, err := sl.Format(sl.Action("ann@shop", sl.Frame("Buy", sl.Slot("title", lcc.String("Dune")))))
	fmt.Println(content, err)
	// Output: ((action (agent-identifier :name "ann@shop") (Buy :title "Dune"))) <nil>
}

func ExampleLookup() {
	bid, err := sl.Parse(`((Costs :title Dune :price 12))`)
	if err != nil {
		log.Fatal(err)
	}
	slot, _ := sl.Lookup(bid, "price")
	price, ok := lcc.As[int](slot) // false if the peer has sent something else
	fmt.Println(sl.Name(bid), price, ok)
	// Output: Costs 12 true
}
