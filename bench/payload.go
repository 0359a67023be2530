package main

import (
	"bytes"
	"context"

	"github.com/lccgen/lccgen/bench/protocols/echobytes"
	"github.com/lccgen/lccgen/bench/protocols/echoterm"
	"github.com/lccgen/lccgen/lcc"
)

func byteRequests(d driver, size int) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		body := bytes.Repeat([]byte{'x'}, size)
		_, err := echobytes.ServeServer(ctx, node, "server", echobytes.ServerHooks{})
		return repeat(func() error {
			result, err := echobytes.RunClient(ctx, node, "client", echobytes.ClientHooks{}, echobytes.Cast{Server: "server"}, body)
			if err != nil {
				return err
			}
			return expect(len(result.Answer), size)
		}), err
	}
}

func termRequests(d driver, size int) setup {
	return func(ctx context.Context) (side, error) {
		items := make([]lcc.Term, size)
		for i := range items {
			items[i] = lcc.Compound("item", lcc.Int(int64(i)))
		}
		node := d.open(ctx)
		body := lcc.Compound("order", items...)
		_, err := echoterm.ServeServer(ctx, node, "server", echoterm.ServerHooks{})
		return repeat(func() error {
			result, err := echoterm.RunClient(ctx, node, "client", echoterm.ClientHooks{}, echoterm.Cast{Server: "server"}, body)
			if err != nil {
				return err
			}
			return expect(result.Answer.Is("order", size), true)
		}), err
	}
}
