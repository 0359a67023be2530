package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
)

// asProgram makes the test binary, and the processes that it starts, run main.
const asProgram = "DISTRIBUTED_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func expectOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), asProgram+"=1"), t.Output()
	if got, err := cmd.Output(); err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestOnItsOwnServer(t *testing.T) {
	expectOutput(t, "completed [report(cy, done(paint, 95))]\n")
}

func TestALaterManagerFindsTheResult(t *testing.T) {
	const want = "completed [report(cy, done(weld, 95))]\n"
	url := natstest.Start(t).URL()
	expectOutput(t, want, "-url", url, "-job", "weld")
	expectOutput(t, want, "-url", url, "-job", "weld", "manager", "ada", "ben", "cy")
}
