package workerpool

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lcctest"
)

var site = map[string]string{"/": "Home", "/tea": "Tea", "/jam": "Jam", "/help": "Help"}

var urls = []string{"/", "/tea", "/gone", "/jam", "/help"}

func lookUp(_ context.Context, url string) (string, error) {
	title, found := site[url]
	if !found {
		return "", fs.ErrNotExist
	}
	return title, nil
}

func crawl(t testing.TB, node *lcc.Node, size int, worker Worker) (DispatcherResult, error) {
	cast, err := ServePool(t.Context(), node, size, worker)
	if err != nil {
		return DispatcherResult{}, err
	}
	return RunDispatcher(t.Context(), node, "dispatcher", DispatcherHooks{}, cast, urls)
}

func TestEveryPageIsFoundOnce(t *testing.T) {
	lcctest.Explore(t, func(t testing.TB, node *lcc.Node) {
		result, err := crawl(t, node, 3, Worker{Title: lookUp})
		if err != nil {
			t.Fatal(err)
		}
		titles := make(map[string]string)
		for _, page := range result.Pages {
			titles[page.URL] = page.Title
		}
		if len(result.Pages) != len(site) || !maps.Equal(titles, site) {
			t.Errorf("got %v", result.Pages)
		}
	})
}

func TestAsManyJobsRunAtOnceAsThereAreWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		node := lcc.NewNode()
		defer node.Close()
		var begun atomic.Int64
		proceed := make(chan struct{})
		slow := func(ctx context.Context, url string) (string, error) {
			begun.Add(1)
			<-proceed
			return lookUp(ctx, url)
		}
		done := make(chan error)
		go func() {
			_, err := crawl(t, node, 3, Worker{Title: slow})
			done <- err
		}()

		synctest.Wait()
		if got := begun.Load(); got != 3 {
			t.Errorf("%d jobs have begun, want 3", got)
		}
		close(proceed)
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestAWorkerThatFailsFailsTheCrawl(t *testing.T) {
	node := lcc.NewInline(lcc.WithLogger(slog.New(slog.DiscardHandler)))
	broken := func(ctx context.Context, url string) (string, error) {
		if url == "/tea" {
			return "", errors.New("the network is down")
		}
		return lookUp(ctx, url)
	}
	if _, err := crawl(t, node, 3, Worker{Title: broken}); !errors.Is(err, lcc.ErrPeerFailed) {
		t.Errorf("got %v, want %v", err, lcc.ErrPeerFailed)
	}
}
