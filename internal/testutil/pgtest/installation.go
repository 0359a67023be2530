package pgtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// RequireVariable names the environment variable that, unless it is empty, fails a test that would be skipped.
const RequireVariable = "LCC_REQUIRE_POSTGRES"

// An installation is the folder with Postgres's programs, and the account that runs them.
type installation struct {
	bin     string
	account account
}

var installed = sync.OnceValues(func() (*installation, error) {
	account, err := unprivileged()
	if err != nil {
		return nil, err
	}
	for _, bin := range candidates() {
		// A link on PATH leads to the folder that has all the programs of one version.
		server, err := filepath.EvalSymlinks(filepath.Join(bin, "postgres"))
		if err != nil {
			continue
		}
		bin = filepath.Dir(server)
		_, err = exec.LookPath(filepath.Join(bin, "initdb"))
		if err == nil {
			return &installation{bin, account}, nil
		}
	}
	return nil, errors.New("initdb and postgres are not on PATH, nor where pg_config says, nor in " + debianFolders)
})

const debianFolders = "/usr/lib/postgresql/*/bin"

func candidates() []string {
	folders := filepath.SplitList(os.Getenv("PATH"))
	output, err := exec.Command("pg_config", "--bindir").Output()
	if err == nil {
		folders = append(folders, strings.TrimSpace(string(output)))
	}
	versions, _ := filepath.Glob(debianFolders)
	slices.Reverse(versions)
	return slices.DeleteFunc(append(folders, versions...), func(folder string) bool { return !filepath.IsAbs(folder) })
}

var announceOnce sync.Once

func require(t testing.TB) *installation {
	t.Helper()
	found, err := installed()
	if err == nil {
		return found
	}
	if os.Getenv(RequireVariable) != "" {
		t.Fatalf("%s is set, and there is no Postgres: %v", RequireVariable, err)
	}
	announceOnce.Do(func() { announce(err) })
	t.Skipf("there is no Postgres: %v", err)
	return nil
}

// announce prefers the terminal, because go test ./... hides all output of a package that passes.
func announce(reason error) {
	out, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err == nil {
		defer out.Close()
	} else {
		out = os.Stderr
	}
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	fmt.Fprintf(out, "%s: skipping the tests on Postgres, which go test -v names: %v\n", name, reason)
}

// command prepares one of the programs to work on the data in a folder.
func (in *installation) command(program string, f *folder, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(in.bin, program), append([]string{"-D", f.data()}, args...)...)
	cmd.Dir = f.path
	// The user's PG variables must not reach it, and its messages must be in English.
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = in.account.attributes()
	return cmd
}
