package main

import "context"

// A completion is the result of a job, with the way to give its worker the next one.
type completion struct {
	result int64
	jobs   chan<- string
}

// onContextChannels selects only to receive, since a send always finds room. As in the protocol,
// the dispatcher chooses the worker for each job, so each worker has a channel of its own.
// Closing that channel tells the worker to stop.
func (p workerPool) onContextChannels(ctx context.Context) (side, error) {
	jobs := p.jobList()
	return repeat(func() error {
		completions := make(chan completion, p.workers)
		free := make([]chan<- string, p.workers)
		for i := range free {
			inbox := make(chan string, 1)
			free[i] = inbox
			go work(ctx, inbox, completions)
		}
		var total int64
		for left := jobs; len(left) > 0 || len(free) < p.workers; {
			if len(left) > 0 && len(free) > 0 {
				last := len(free) - 1
				free[last] <- left[0]
				free = free[:last]
				left = left[1:]
				continue
			}
			done, err := receive(ctx, completions)
			if err != nil {
				return err
			}
			total += done.result
			free = append(free, done.jobs)
		}
		for _, inbox := range free {
			close(inbox)
		}
		return p.checkTotal(total)
	}), nil
}

func work(ctx context.Context, jobs chan string, completions chan<- completion) {
	for {
		select {
		case job, open := <-jobs:
			if !open {
				return
			}
			completions <- completion{process(job), jobs}
		case <-ctx.Done():
			return
		}
	}
}
