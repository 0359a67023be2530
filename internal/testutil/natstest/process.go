package natstest

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// processVariable holds a processConfig, and makes the test binary a server.
const processVariable = "NATSTEST_SERVER"

type processConfig struct {
	Name     string
	StoreDir string
	Port     int
	// Only a server in a cluster has these.
	ClusterPort int
	Routes      []string
}

// A Process is a NATS server in a process of its own, so that a test can kill it. It is the test
// binary run again, so TestMain must call [ServeIfAsked]. It is killed when the test ends.
type Process struct {
	config processConfig
	cmd    *exec.Cmd
}

// StartProcesses starts n servers with JetStream and empty stores. More than one form a cluster,
// and then it waits until they can place a stream on all.
func StartProcesses(t testing.TB, n int) Processes {
	t.Helper()
	addresses := freeRoutes(t, 2*n)
	port := func(i int) int {
		address, err := net.ResolveTCPAddr("tcp", addresses[i].Host)
		if err != nil {
			t.Fatal(err)
		}
		return address.Port
	}
	all := make(Processes, n)
	for i := range all {
		p := &Process{config: processConfig{Name: fmt.Sprint("s", i), StoreDir: t.TempDir(), Port: port(i)}}
		if n > 1 {
			p.config.ClusterPort = port(n + i)
			for _, route := range addresses[n:] {
				p.config.Routes = append(p.config.Routes, route.String())
			}
		}
		t.Cleanup(func() { p.Kill(t) })
		p.Restart(t)
		all[i] = p
	}
	if n > 1 {
		all.awaitCluster(t)
	}
	return all
}

// URL returns the server's address, which a restart does not change.
func (p *Process) URL() string { return fmt.Sprintf("nats://%s:%d", host, p.config.Port) }

// Kill sends SIGKILL, if the server is running, and waits for its end. The store is kept.
func (p *Process) Kill(t testing.TB) {
	t.Helper()
	cmd := p.cmd
	if cmd == nil {
		return
	}
	p.cmd = nil
	if err := cmd.Process.Kill(); err != nil {
		t.Error(err)
	}
	if err := cmd.Wait(); cmd.ProcessState.Exited() && runtime.GOOS != "windows" {
		t.Errorf("the NATS server %s ended by itself: %v", p.config.Name, err)
	}
}

// Restart kills the server if it is running, and starts it with the same ports and store.
func (p *Process) Restart(t testing.TB) {
	t.Helper()
	p.Kill(t)
	config, err := json.Marshal(p.config)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), processVariable+"="+string(config))
	cmd.Stderr = t.Output()
	// The server ends when this pipe closes, so it cannot outlive a test that is itself killed.
	if _, err := cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.cmd = cmd
	if _, err := io.ReadFull(output, make([]byte, 1)); err != nil {
		t.Fatalf("the NATS server %s did not start: %v", p.config.Name, err)
	}
}

// ServeIfAsked returns at once, unless this process was started as a [Process].
// Then it runs the server until its input ends, and exits.
func ServeIfAsked() {
	text, asked := os.LookupEnv(processVariable)
	if !asked {
		return
	}
	var c processConfig
	if err := json.Unmarshal([]byte(text), &c); err != nil {
		log.Fatal(err)
	}
	options := &server.Options{ServerName: c.Name, Host: host, Port: c.Port, JetStream: true, StoreDir: c.StoreDir, NoLog: true, NoSigs: true}
	if c.ClusterPort != 0 {
		options.Cluster = server.ClusterOpts{Name: "test", Host: host, Port: c.ClusterPort}
		options.Routes = server.RoutesFromStr(strings.Join(c.Routes, ","))
	}
	running, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		running.Start()
		if !running.ReadyForConnections(patience) {
			log.Fatal("the NATS server is not ready for connections")
		}
		fmt.Println("ready")
	}()
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
