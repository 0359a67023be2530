package workerpool

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen crawl.lcc

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/lccgen/lccgen/lcc"
)

// A Worker plays the role worker. The dispatcher needs no handler but [DispatcherHooks].
type Worker struct {
	WorkerHooks
	// Title fetches a page. Its error matches [fs.ErrNotExist] if there is no such page.
	Title func(ctx context.Context, url string) (string, error)
}

// Download answers false for a page that does not exist, and the crawl goes on. Any other error fails the worker.
func (w Worker) Download(ctx context.Context, url string) (title string, ok bool, err error) {
	title, err = w.Title(ctx, url)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	return title, err == nil, err
}

// ServePool serves size workers, and returns a cast of them for [RunDispatcher].
func ServePool(ctx context.Context, node *lcc.Node, size int, worker Worker) (Cast, error) {
	var cast Cast
	for n := range size {
		id := lcc.ID(fmt.Sprint("worker-", n))
		if _, err := ServeWorker(ctx, node, id, worker); err != nil {
			return Cast{}, err
		}
		cast.Worker = append(cast.Worker, id)
	}
	return cast, nil
}
