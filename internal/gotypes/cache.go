package gotypes

import (
	"fmt"
	"sync"
)

// A Cache keeps what has been loaded for each output directory, and so never notices a change to Go files.
// The zero value is empty. It is safe for concurrent use.
type Cache struct {
	mu   sync.Mutex
	dirs map[string]*cachedDir
}

type cachedDir struct {
	read func() (*outputDir, error)

	mu    sync.Mutex
	needs string
	load  func() (*Resolved, error)
}

// Resolve loads what exprs need, as seen from the output directory dir, which need not exist. It runs the go command at most
// once: not if they need the same packages as the last time, or name only predeclared types and [Term], [ID], [Time] and [Duration].
// A fault in an expression is left for [Resolved.Type] to report.
func (c *Cache) Resolve(dir string, exprs []string) (*Resolved, error) {
	cached := c.dir(dir)
	out, err := cached.read()
	if err != nil {
		return nil, err
	}
	needs := out.needsOf(exprs)
	cached.mu.Lock()
	if key := fmt.Sprint(needs); key != cached.needs {
		cached.needs = key
		cached.load = sync.OnceValues(func() (*Resolved, error) { return out.resolve(needs) })
	}
	load := cached.load
	cached.mu.Unlock()
	loaded, err := load()
	if err != nil {
		return nil, err
	}
	r := *loaded
	r.exprs = exprs
	return &r, nil
}

func (c *Cache) dir(dir string) *cachedDir {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dirs[dir] == nil {
		if c.dirs == nil {
			c.dirs = map[string]*cachedDir{}
		}
		c.dirs[dir] = &cachedDir{read: sync.OnceValues(func() (*outputDir, error) { return readOutputDir(dir) })}
	}
	return c.dirs[dir]
}
