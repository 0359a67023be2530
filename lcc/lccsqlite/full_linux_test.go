package lccsqlite_test

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/sqlitedb"
	"github.com/lccgen/lccgen/lcc/internal/sqlstore"
)

// A limit on the size of files stands for the full disk. It holds for the whole process, so the test is not parallel.
func TestAFullDiskWaitsAndLosesNothing(t *testing.T) {
	config := sqlstore.DefaultConfig("lccsqlite")
	config.Logger = slog.New(slog.DiscardHandler)
	b, err := sqlitedb.Open(t.Context(), filepath.Join(t.TempDir(), "a.db"), config)
	check(t, err)
	defer b.Close()
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: limit.Max}))
	defer syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)

	const count = 24
	machines := b.Open("p", "a")
	snapshot := make([]byte, 512<<10)
	failure := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < count && err == nil; i++ {
			err = machines.Commit(t.Context(), []backend.Change{{Conversation: fmt.Sprint(i), Snapshot: snapshot}})[0].Err
		}
		failure <- err
	}()
	backendtest.Eventually(t, "the backend says that it is full", func() bool { return errors.Is(b.Full(), sqlstore.ErrFull) })
	if backendtest.Load(t, machines, "0").Revision == "" {
		t.Error("a machine cannot be read meanwhile")
	}

	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	check(t, <-failure)
	for i := range count {
		got := backendtest.Load(t, machines, fmt.Sprint(i)).Snapshot
		if len(got) != len(snapshot) {
			t.Errorf("machine %d has %d bytes", i, len(got))
		}
	}
	backendtest.Eventually(t, "the backend has room", func() bool { return b.Full() == nil })
}
