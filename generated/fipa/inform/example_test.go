package inform_test

import (
	"context"
	"fmt"
	"log"

	"github.com/lccgen/lccgen/generated/fipa/inform"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/beliefs"
)

// A belief store and a role's hooks make a whole handler.
type sender struct {
	*beliefs.Store[lcc.Term]
	inform.SenderHooks
}

type receiver struct {
	*beliefs.Store[lcc.Term]
	inform.ReceiverHooks
}

func Example() {
	ctx := context.Background()
	// An inline node runs in the same order every time. A service would use lcc.NewNode.
	node := lcc.NewInline()
	defer node.Close()

	rain, snow := lcc.Atom("rain"), lcc.Atom("snow")
	ann := sender{Store: beliefs.New(rain)}
	bob := receiver{Store: beliefs.New[lcc.Term]()}
	if _, err := inform.ServeReceiver(ctx, node, "bob", bob); err != nil {
		log.Fatal(err)
	}

	// Ann does not believe in the snow, and does not tell Bob the same thing twice.
	for _, proposition := range []lcc.Term{snow, rain, rain} {
		cast := inform.Cast{Receiver: "bob"}
		result, err := inform.RunSender(ctx, node, "ann", ann, cast, proposition)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(proposition, result.Outcome)
	}
	fmt.Println("bob believes", bob.List())
	// Output:
	// snow withheld
	// rain informed
	// rain withheld
	// bob believes [rain]
}
