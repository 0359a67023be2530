//go:build unix

package lccpostgres_test

import (
	"flag"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/backendtest"
	"github.com/lccgen/lccgen/internal/testutil/pgtest"
	"github.com/lccgen/lccgen/lcc/backend"
)

var poolerSuite = flag.Bool("pooler", false, "run the suite and the crash test through PgBouncer too")

// startPooler returns the URL of a PgBouncer in transaction mode, which gives each transaction the next of its connections.
func startPooler(t testing.TB, server *pgtest.Server) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	if err != nil {
		t.Skip("PgBouncer is not installed")
	}
	address, err := url.Parse(server.URL())
	check(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	config := fmt.Sprintf(`[databases]
postgres = host=127.0.0.1 port=%s user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_login_retry = 1
`, address.Port(), free.Addr().(*net.TCPAddr).Port)
	path := filepath.Join(t.TempDir(), "pgbouncer.ini")
	check(t, os.WriteFile(path, []byte(config), 0o600))

	cmd := exec.Command(program, path)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "-u", "nobody") // it refuses to run as root
	}
	check(t, cmd.Start())
	t.Cleanup(func() {
		check(t, cmd.Process.Kill())
		cmd.Wait()
	})
	address.Host = free.Addr().String()
	backendtest.Eventually(t, "PgBouncer listens", func() bool {
		conn, err := net.Dial("tcp", address.Host)
		return err == nil && conn.Close() == nil
	})
	return address.String()
}

func TestAPoolerIsLeftWithNoSessionState(t *testing.T) {
	t.Parallel()
	pool := newPool(t, startPooler(t, pgtest.Start(t)))
	sender := borrow(t, pool)
	receiver := borrow(t, pool)
	m, err := receiver.Join("p", "a", func() {})
	check(t, err)
	in := backendtest.Listen(t, receiver, "a")
	for i := range 10 {
		backendtest.Publish(t, sender, backendtest.Packet("b", "a", fmt.Sprint(i)))
		in.Expect(t, "b", fmt.Sprint(i)).Done()
		backendtest.Commit(t, m, backend.Change{Conversation: fmt.Sprint(i)})
		run(t, pool, `do $$ begin
			assert not exists (select from pg_prepared_statements);
			assert not exists (select from pg_listening_channels());
			assert current_setting('enable_seqscan') = 'on';
		end $$`)
	}
}

func TestSuiteThroughAPooler(t *testing.T) {
	if !*poolerSuite {
		t.Skip("this repeats the suite, and needs the flag -pooler")
	}
	driver := suiteDriver
	driver.Start = func(t testing.TB) (string, backendtest.Server) {
		server := pgtest.Start(t)
		return startPooler(t, server), server
	}
	backendtest.Run(t, driver)
	t.Run("Crash", func(t *testing.T) { backendtest.Crash(t, driver) })
}
