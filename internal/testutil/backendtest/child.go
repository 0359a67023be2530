package backendtest

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"

	"github.com/lccgen/lccgen/lcc"
)

// childVariable holds a childConfig, and makes the test binary a child.
const childVariable = "BACKENDTEST_CHILD"

// A job is what a child does until its input ends.
type job int

const (
	agentJob job = iota
	holderJob
)

type childConfig struct {
	Config
	Job  job
	ID   lcc.ID
	Seed uint64
}

// ChildIfAsked returns at once, unless this process was started by a test of this package.
// Then it does its job until its input ends, and exits.
func ChildIfAsked(d Driver) {
	text, asked := os.LookupEnv(childVariable)
	if !asked {
		return
	}
	var c childConfig
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		log.Fatal(err)
	}
	c.Logger = slog.Default()
	run := runAgent
	if c.Job == holderJob {
		run = runHolder
	}
	if err := run(d, c); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

// A child is the test binary, run again so that it can be killed.
type child struct {
	id    lcc.ID
	cmd   *exec.Cmd
	input io.Writer
}

// startChild starts a child that is killed when the test ends. It passes each line of its output, as JSON, to a channel.
func startChild[T any](t testing.TB, c childConfig, output chan<- T) *child {
	t.Helper()
	config, err := json.Marshal(c)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childVariable+"="+string(config), "GORACE=halt_on_error=1")
	cmd.Stdout = &lineDecoder[T]{values: output}
	cmd.Stderr = t.Output()
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	started := &child{c.ID, cmd, input}
	t.Cleanup(func() { started.kill(t) })
	return started
}

// kill sends SIGKILL, and returns once the child's last line is in the channel.
func (c *child) kill(t testing.TB) {
	t.Helper()
	if c.cmd.ProcessState != nil {
		return
	}
	if err := c.cmd.Process.Kill(); err != nil {
		t.Error(err)
	}
	err := c.cmd.Wait()
	if c.cmd.ProcessState.Exited() && runtime.GOOS != "windows" {
		t.Errorf("%s ended by itself: %v", c.id, err)
	}
}

// A lineDecoder decodes the lines that are written to it.
type lineDecoder[T any] struct {
	values chan<- T
	rest   []byte
}

func (w *lineDecoder[T]) Write(p []byte) (int, error) {
	w.rest = append(w.rest, p...)
	for {
		line, rest, whole := bytes.Cut(w.rest, []byte("\n"))
		if !whole {
			return len(p), nil
		}
		var v T
		if err := json.Unmarshal(line, &v); err != nil {
			return 0, err
		}
		w.values <- v
		w.rest = rest
	}
}

var printing sync.Mutex

// printLine is how a child tells the test something. It does not buffer, so the test has the line even if the child is killed next.
func printLine(v any) {
	printing.Lock()
	defer printing.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(v); err != nil {
		log.Fatal(err)
	}
}
