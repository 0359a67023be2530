//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

// An account is the user that runs Postgres. The zero account is the test's own.
type account struct{ credential *syscall.Credential }

// unprivileged returns the account nobody if the test is root, as which Postgres refuses to run.
func unprivileged() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("it does not run as root: %w", err)
	}
	uid, badUser := strconv.Atoi(nobody.Uid)
	gid, badGroup := strconv.Atoi(nobody.Gid)
	return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(badUser, badGroup)
}

func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.credential}
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// quit has a server stop at once, with no checkpoint.
func quit(server *os.Process) error { return server.Signal(syscall.SIGQUIT) }

// killFamily kills a server and its children one by one, since each has a process group of its own.
// The server is stopped first. It then starts no child and reaps none, so their ids stay theirs.
func killFamily(server *os.Process) error {
	if err := server.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	ids, err := children(server.Pid)
	for _, id := range ids {
		err = errors.Join(err, syscall.Kill(id, syscall.SIGKILL))
	}
	return errors.Join(err, server.Kill())
}

func children(parent int) ([]int, error) {
	list := childrenByPgrep
	if runtime.GOOS == "linux" {
		list = childrenInProc
	}
	names, err := list(strconv.Itoa(parent))
	if err != nil {
		return nil, err
	}
	ids := make([]int, len(names))
	for i, name := range names {
		ids[i], err = strconv.Atoi(name)
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func childrenByPgrep(parent string) ([]string, error) {
	output, err := exec.Command("pgrep", "-P", parent).Output()
	return strings.Fields(string(output)), err
}

// childrenInProc does without pgrep, which a small Linux image lacks.
func childrenInProc(parent string) ([]string, error) {
	paths, err := filepath.Glob("/proc/[0-9]*/status")
	var names []string
	for _, path := range paths {
		// A process that has ended meanwhile has no status.
		status, _ := os.ReadFile(path)
		if strings.Contains(string(status), "\nPPid:\t"+parent+"\n") {
			names = append(names, filepath.Base(filepath.Dir(path)))
		}
	}
	return names, err
}
