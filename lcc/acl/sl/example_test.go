package sl_test

import (
	"fmt"
	"log"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

func Example() {
	book := sl.Frame("book", sl.Slot("title", lcc.String("Dune")), sl.Slot("price", lcc.Int(12)))
	content, err := sl.Format(sl.Frame("in-stock", book))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(content)

	term, err := sl.Parse(content)
	if err != nil {
		log.Fatal(err)
	}
	slot, _ := sl.Lookup(term.Arg(0), "price")
	price, _ := lcc.As[int](slot)
	fmt.Println(sl.Name(term), price)
	// Output:
	// ((in-stock (book :title "Dune" :price 12)))
	// in-stock 12
}
