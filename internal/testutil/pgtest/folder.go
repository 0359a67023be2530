package pgtest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
)

// watchdogScript remembers the last line of its input, which is the id of the running server or empty. When the
// input ends, as it also does when the test binary is killed, it stops that server and removes the folder.
const watchdogScript = `
trap '' INT HUP TERM
while read -r line; do server=$line; done
if [ -n "$server" ]; then kill -QUIT "$server"; sleep 1; fi
rm -rf "$1"`

// A folder is a temporary folder that cannot outlive the test binary.
// It is not from t.TempDir, whose parent no other account may enter.
type folder struct {
	path     string
	account  account
	watchdog *exec.Cmd
	input    io.WriteCloser
}

func newFolder(owner account) (*folder, error) {
	path, err := os.MkdirTemp("", "pgtest")
	if err != nil {
		return nil, err
	}
	f := &folder{path: path, account: owner, watchdog: exec.Command("sh", "-c", watchdogScript, "watchdog", path)}
	f.input, err = f.watchdog.StdinPipe()
	if err == nil {
		err = errors.Join(owner.own(path), f.watchdog.Start())
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return f, nil
}

func (f *folder) data() string { return filepath.Join(f.path, "data") }

// watch tells the watchdog which server runs in the folder, or with nil that none does.
func (f *folder) watch(server *os.Process) error {
	line := "\n"
	if server != nil {
		line = fmt.Sprintln(server.Pid)
	}
	_, err := io.WriteString(f.input, line)
	return err
}

func (f *folder) remove() error { return errors.Join(f.input.Close(), f.watchdog.Wait()) }

// A file is a file or a folder of a server's data.
type file struct {
	name     string
	isFolder bool
	content  []byte
}

// emptyCluster returns the files that initdb makes, parents first. Copying them is many times faster than initdb.
var emptyCluster = sync.OnceValues(func() (files []file, err error) {
	in, err := installed()
	if err != nil {
		return nil, err
	}
	f, err := newFolder(in.account)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.remove()) }()
	output, err := in.command("initdb", f, "--no-sync", "--auth=trust", "--username="+superuser, "--encoding=UTF8", "--locale=C", "--wal-segsize=1").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	data := os.DirFS(f.data())
	err = fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		next := file{name: name, isFolder: entry.IsDir()}
		if !next.isFolder {
			next.content, err = fs.ReadFile(data, name)
		}
		files = append(files, next)
		return err
	})
	return files, err
})

func (f *folder) fill(files []file) error {
	for _, file := range files {
		path := filepath.Join(f.data(), file.name)
		var err error
		if file.isFolder {
			err = os.Mkdir(path, 0o700)
		} else {
			err = os.WriteFile(path, file.content, 0o600)
		}
		if err := errors.Join(err, f.account.own(path)); err != nil {
			return err
		}
	}
	return nil
}
