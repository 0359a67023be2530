// Package pgtest gives a test a real Postgres server of its own, on the loopback address only.
//
// It looks for the programs initdb and postgres on PATH, where pg_config says, and where Debian
// puts them. Without them a test is skipped, unless [RequireVariable] is set.
package pgtest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	host      = "127.0.0.1"
	superuser = "postgres"
	patience  = time.Minute
)

// defaults make a server cheap. A killed server loses nothing without fsync, since the kernel has its writes.
var defaults = []string{
	"listen_addresses=" + host, "unix_socket_directories=",
	"fsync=off", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap", "jit=off",
}

// A Server is a Postgres server, which is stopped and removed when the test ends.
// Its methods must be called from one goroutine at a time, except URL.
type Server struct {
	*installation
	folder   *folder
	settings []string
	port     int
	// running is nil while the server is down, and ended is closed when that process has ended.
	running *os.Process
	ended   chan struct{}
}

// Start starts a server with an empty database on a free port. Each setting is like "fsync=on".
func Start(t testing.TB, settings ...string) *Server {
	t.Helper()
	s := &Server{installation: require(t), settings: settings}
	files, err := emptyCluster()
	check(t, err)
	s.folder, err = newFolder(s.account)
	check(t, err)
	t.Cleanup(func() { s.remove(t) })
	check(t, s.folder.fill(files))
	s.retry(t, func() error {
		s.port = freePort(t)
		return s.launch()
	})
	return s
}

// URL returns the address of the database, for a superuser. A restart does not change it.
// Any other role that the test creates needs no password either.
func (s *Server) URL() string {
	return fmt.Sprintf("postgres://%s@%s:%d/postgres?sslmode=disable", superuser, host, s.port)
}

// Kill sends SIGKILL to every process of the server, if it is running. The data is kept.
func (s *Server) Kill(t testing.TB) {
	t.Helper()
	s.end(t, killFamily)
}

// Restart kills the server if it is running, and starts it with the same port and data.
// It returns when the server has recovered.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	s.Kill(t)
	s.retry(t, s.launch)
}

func (s *Server) end(t testing.TB, signal func(*os.Process) error) {
	t.Helper()
	if s.running == nil {
		return
	}
	if err := signal(s.running); err != nil {
		t.Errorf("end Postgres: %v\n%s", err, s.log())
	}
	<-s.ended
	s.running = nil
	check(t, s.folder.watch(nil))
}

func (s *Server) remove(t testing.TB) {
	defer func() { check(t, s.folder.remove()) }()
	// A killed server leaves a segment of shared memory, which only the next server on that data frees.
	if s.running == nil && s.ended != nil {
		if err := s.launch(); err != nil {
			t.Log(err)
		}
	}
	s.end(t, quit)
}

// errBusy marks a failure to start that may pass: another socket has the port, or a killed process has not yet gone.
var errBusy = errors.New("something that Postgres needs is in use")

func (s *Server) retry(t testing.TB, start func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		err := start()
		if !errors.Is(err, errBusy) || time.Now().After(deadline) {
			check(t, err)
			return
		}
	}
}

// launch returns when the server takes connections.
func (s *Server) launch() error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command("postgres", s.folder, "-p", strconv.Itoa(s.port))
	for _, settings := range [][]string{defaults, s.settings} {
		for _, setting := range settings {
			cmd.Args = append(cmd.Args, "-c", setting)
		}
	}
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan struct{})
	go func() {
		cmd.Wait()
		close(ended)
	}()
	s.running = cmd.Process
	s.ended = ended
	if err := s.folder.watch(cmd.Process); err != nil {
		return err
	}
	return s.awaitReady(cmd)
}

func (s *Server) awaitReady(cmd *exec.Cmd) error {
	deadline := time.After(patience)
	for !s.isReady() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-deadline:
			return fmt.Errorf("postgres did not become ready:\n%s", s.log())
		case <-s.ended:
			s.running = nil
			log := s.log()
			err := fmt.Errorf("postgres did not start: %v\n%s", cmd.ProcessState, log)
			if strings.Contains(log, " in use") {
				err = errors.Join(errBusy, err)
			}
			return errors.Join(err, s.folder.watch(nil))
		}
	}
	return nil
}

// isReady reads the server's lock file, as pg_ctl does. Its first line is the process id, and its eighth the status.
func (s *Server) isReady() bool {
	text, _ := os.ReadFile(filepath.Join(s.folder.data(), "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	return len(lines) >= 8 && lines[0] == strconv.Itoa(s.running.Pid) && strings.TrimSpace(lines[7]) == "ready"
}

func (s *Server) logPath() string { return filepath.Join(s.folder.path, "log") }

func (s *Server) log() string {
	text, err := os.ReadFile(s.logPath())
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", host+":0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
