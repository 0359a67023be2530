package main

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc/lccpostgres"
)

// postgresSettings put back the defaults of Postgres, where pgtest has cheaper ones.
var postgresSettings = []string{"fsync=on", "shared_buffers=128MB", "min_wal_size=80MB", "max_wal_size=1GB"}

// onPostgres has both sides share a new server, and counts the CPU time of its processes.
func onPostgres(work sqlWork, least int) inProcess {
	var server processFamily
	open := func(ctx context.Context) (ours, baseline side, stop func(), err error) {
		if err := canCountProcesses(); err != nil {
			return nil, nil, nil, fmt.Errorf("%w: the server's CPU time cannot be counted here: %w", errSkipped, err)
		}
		var url string
		stopServer, err := outsideTest(func(t testing.TB) { url = pgtest.Start(t, postgresSettings...).URL() })
		if err != nil {
			return nil, nil, nil, err
		}
		defer func() {
			if err != nil {
				stopServer()
			}
		}()
		server, err = findPostgres(ctx, url)
		if err != nil {
			return nil, nil, nil, err
		}
		node, err := lccpostgres.Dial(ctx, url)
		if err != nil {
			return nil, nil, nil, err
		}
		ours, baseline, closeBoth, err := work.open(ctx, node, url)
		return ours, baseline, func() {
			closeBoth()
			stopServer()
		}, err
	}
	return inProcess{open: open, least: least, server: func() time.Duration { return server.cpuTime() }}
}

// findPostgres reads the id of the server's first process from the first line of its lock file.
func findPostgres(ctx context.Context, url string) (processFamily, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	var line string
	if err := conn.QueryRow(ctx, `select split_part(pg_read_file('postmaster.pid'), E'\n', 1)`).Scan(&line); err != nil {
		return 0, err
	}
	id, err := strconv.Atoi(line)
	return processFamily(id), err
}
