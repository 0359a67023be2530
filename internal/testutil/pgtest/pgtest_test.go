//go:build unix

package pgtest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func query(s *Server, sql string) (string, error) {
	output, err := exec.Command(filepath.Join(s.bin, "psql"), "-XqAt", "-c", sql, s.URL()).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func TestDataSurvivesAKill(t *testing.T) {
	s := Start(t, "work_mem=5MB")
	_, err := query(s, "create table kept as select current_setting('work_mem')")
	check(t, err)
	s.Kill(t)
	_, err = query(s, "select 1")
	if err == nil {
		t.Error("a killed server answered")
	}
	s.Restart(t)
	got, err := query(s, "table kept")
	if got != "5MB" || err != nil || !strings.Contains(s.log(), "not properly shut down") {
		t.Errorf("got %q and %v, with the log:\n%s", got, err, s.log())
	}
	_, err = query(Start(t), "table kept")
	if err == nil {
		t.Error("another server has the same table")
	}
}

func TestNothingOutlivesAKilledTestBinary(t *testing.T) {
	const childVariable = "PGTEST_CHILD"
	if os.Getenv(childVariable) != "" {
		s := Start(t)
		fmt.Printf("%s:%d %s\n", host, s.port, s.folder.path)
		io.Copy(io.Discard, os.Stdin)
		return
	}
	require(t)
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), childVariable+"=1")
	_, err := child.StdinPipe()
	check(t, err)
	output, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	check(t, errors.Join(err, child.Process.Kill()))
	child.Wait()
	address, path, _ := strings.Cut(strings.TrimSpace(line), " ")
	if !strings.HasPrefix(address, host) {
		t.Fatalf("the child said %q", line)
	}
	isGone := func() bool {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			conn.Close()
			return false
		}
		_, err = os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	}
	for deadline := time.Now().Add(patience); !isGone(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s or %s is still there", address, path)
		}
	}
}
