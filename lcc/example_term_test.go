package lcc_test

import (
	"encoding/json"
	"fmt"
	"log"
	"slices"

	"github.com/lccgen/lccgen/lcc"
)

func ExampleCompound() {
	order := lcc.Compound("order",
		lcc.Atom("tea"),
		lcc.Int(2),
		lcc.List(lcc.String("no milk"), lcc.Float(0.5)),
	)
	fmt.Println(order)
	// Output: order(tea, 2, ["no milk", 0.5])
}

func ExampleTermOf() {
	fmt.Println(lcc.TermOf([]int{1, 2, 3}), lcc.TermOf("tea"), lcc.TermOf(lcc.ID("ann")), lcc.TermOf(true))
	// Output: [1, 2, 3] "tea" ann true
}

func ExampleAs() {
	count, ok := lcc.As[int](lcc.Int(2))
	fmt.Println(count, ok)
	count, ok = lcc.As[int](lcc.Float(2.5))
	fmt.Println(count, ok)
	names, ok := lcc.As[[]string](lcc.List(lcc.Atom("tea"), lcc.String("jam")))
	fmt.Println(names, ok)
	// Output:
	// 2 true
	// 0 false
	// [tea jam] true
}

// readLine reads a term such as line(tea, 2).
func readLine(t lcc.Term) (item string, count int, err error) {
	if !t.Is("line", 2) {
		return "", 0, fmt.Errorf("got %v, want line(Item, Count)", t)
	}
	item, isText := lcc.As[string](t.Arg(0))
	count, isNumber := lcc.As[int](t.Arg(1))
	if !isText || !isNumber {
		return "", 0, fmt.Errorf("got %v, want a name and a whole number", t)
	}
	return item, count, nil
}

func ExampleTerm_read() {
	fmt.Println(readLine(lcc.Compound("line", lcc.Atom("tea"), lcc.Int(2))))
	fmt.Println(readLine(lcc.Compound("line", lcc.Atom("tea"), lcc.Atom("many"))))
	fmt.Println(readLine(lcc.Atom("line")))
	// Output:
	// tea 2 <nil>
	//  0 got line(tea, many), want a name and a whole number
	//  0 got line, want line(Item, Count)
}

// sum adds up the numbers in a term, at any depth.
func sum(t lcc.Term) (total float64) {
	switch t.Kind() {
	case lcc.IntTerm, lcc.FloatTerm:
		total, _ = lcc.As[float64](t)
	case lcc.ListTerm, lcc.CompoundTerm:
		for _, part := range t.Args() {
			total += sum(part)
		}
	}
	return total
}

func ExampleTerm_walk() {
	fmt.Println(sum(lcc.Compound("bill", lcc.Atom("tea"), lcc.Int(2), lcc.List(lcc.Float(0.5), lcc.Int(1)))))
	// Output: 3.5
}

func ExampleTerm_compare() {
	fmt.Println(lcc.Int(1).Equal(lcc.Float(1)), lcc.Atom("tea").Equal(lcc.String("tea")))

	terms := []lcc.Term{lcc.String("jam"), lcc.Int(12), lcc.Atom("tea"), lcc.Float(2.5)}
	slices.SortFunc(terms, lcc.Term.Compare)
	fmt.Println(terms)
	// Output:
	// true false
	// [2.5 12 tea "jam"]
}

func ExampleTermOf_opaque() {
	type Job struct{ Room string }
	task := lcc.TermOf(Job{Room: "kitchen"})
	job, ok := lcc.As[Job](task)
	fmt.Println(task.Kind(), job.Room, ok)
	// Output: opaque kitchen true
}

func ExampleTerm_json() {
	data, err := json.Marshal(lcc.Compound("line", lcc.Atom("tea"), lcc.Int(2)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(data))
	// Output: {"functor":"line","args":[{"atom":"tea"},2]}
}
