package main

import (
	"context"
	"strings"

	"github.com/lccgen/lccgen/bench/protocols/pool"
)

// A workerPool shares out jobs, one at a time to each worker, and adds up their results.
// With 8 workers and 64 jobs it has 136 messages.
type workerPool struct{ workers, jobs int }

// jobList makes jobs of every length from 1 up, so that a lost or repeated one changes the total.
func (p workerPool) jobList() []string {
	jobs := make([]string, p.jobs)
	for i := range jobs {
		jobs[i] = strings.Repeat("x", i+1)
	}
	return jobs
}

func process(job string) int64 { return int64(len(job)) }

func (p workerPool) checkTotal(total int64) error { return expect(total, int64(p.jobs*(p.jobs+1)/2)) }

func (p workerPool) on(d driver) setup {
	return func(ctx context.Context) (side, error) {
		node := d.open(ctx)
		cast := pool.Cast{Worker: family("worker", p.workers)}
		for _, id := range cast.Worker {
			if _, err := pool.ServeWorker(ctx, node, id, worker{}); err != nil {
				return nil, err
			}
		}
		jobs := p.jobList()
		return repeat(func() error {
			result, err := pool.RunDispatcher(ctx, node, "dispatcher", pool.DispatcherHooks{}, cast, jobs)
			if err != nil {
				return err
			}
			return p.checkTotal(result.Total)
		}), nil
	}
}

type worker struct{ pool.WorkerHooks }

func (worker) Process(_ context.Context, job string) (int64, error) { return process(job), nil }
