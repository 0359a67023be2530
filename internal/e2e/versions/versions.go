// Package versions holds four versions of the protocol build, and gives tests one way to use any of them.
// V2 follows V1, V2 and V3 follow each other, and Other is related to none.
package versions

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o v1 v1/build.lcc
//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o v2 v2/build.lcc
//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o v3 v3/build.lcc
//go:generate go run github.com/lccgen/lccgen/cmd/lccgen -o other other/build.lcc

import (
	"context"

	"github.com/lccgen/lccgen/lcc"
)

// The agents have the same ids in every version. In Other the supplier's role is called merchant.
const (
	Builder  lcc.ID = "bob"
	Supplier lcc.ID = "sue"
)

// Every conversation has these inputs, and so this result.
const (
	Job     = "shed"
	Floors  = 2
	Receipt = "2 floors of shed"
)

// A Version has the generated functions of one, in forms that are the same for all.
type Version struct {
	Name string
	// HostBuilder and ServeSupplier give the node a handler that writes to the log.
	HostBuilder, ServeSupplier func(context.Context, *lcc.Node, *Log) (*lcc.Service, error)

	Submit func(ctx context.Context, node *lcc.Node, conversation string) (string, error)
	Run    func(ctx context.Context, node *lcc.Node, log *Log, opts ...lcc.Option) (receipt string, err error)
	Await  func(ctx context.Context, node *lcc.Node, conversation string) (receipt string, err error)
	// Inspect returns the builder's state and job, as the typed function gives them.
	Inspect func(ctx context.Context, node *lcc.Node, conversation string) (state, job string, err error)
	// Sends has the owner's messages by name. One that has an argument is given its name for that.
	Sends map[string]Send
	// Script lists the messages that take a conversation to its end, and Records what the builder then has recorded.
	Script, Records []string
}

// A Send is a generated function for a message of the owner.
type Send func(ctx context.Context, node *lcc.Node, conversation string, to lcc.ID, opts ...lcc.Option) error

func withText(send func(context.Context, *lcc.Node, string, lcc.ID, string, ...lcc.Option) error, text string) Send {
	return func(ctx context.Context, node *lcc.Node, conversation string, to lcc.ID, opts ...lcc.Option) error {
		return send(ctx, node, conversation, to, text, opts...)
	}
}

var (
	script  = []string{"climb", "climb", "proceed", "sign", "proceed", "note", "accept"}
	records = []string{"roof 1", "roof 2", "raised", "sign", "built", "note"}
)
