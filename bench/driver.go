package main

import (
	"context"
	"errors"
	"sync"

	"github.com/lccgen/lccgen/lcc"
)

// A driver makes a node, as lcc.NewInline and lcc.NewNode do.
type driver func(...lcc.Option) *lcc.Node

// open returns a node with default options, which is closed when ctx ends.
func (d driver) open(ctx context.Context) *lcc.Node {
	node := d()
	context.AfterFunc(ctx, func() { node.Close() })
	return node
}

// atOnce makes one operation of count concurrent ones.
func atOnce(count int, open setup) setup {
	return func(ctx context.Context) (side, error) {
		s, err := open(ctx)
		errs := make([]error, count)
		return repeat(func() error {
			var group sync.WaitGroup
			for i := range errs {
				group.Go(func() { errs[i] = s(1) })
			}
			group.Wait()
			return errors.Join(errs...)
		}), err
	}
}
