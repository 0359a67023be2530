package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// launch runs this program once for each agent, and returns when the manager has.
func launch(ctx context.Context, url, job string) error {
	if url == "" {
		store, err := os.MkdirTemp("", "distributed")
		if err != nil {
			return err
		}
		defer os.RemoveAll(store)
		embedded, err := startServer(store)
		if err != nil {
			return err
		}
		defer embedded.Shutdown()
		url = embedded.ClientURL()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	agent := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self, append([]string{"-url", url}, args...)...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd
	}

	for id, price := range map[string]string{"ada": "120", "ben": "140", "cy": "95"} {
		bidder := agent("-price", price, "bidder", id)
		if err := bidder.Start(); err != nil {
			return err
		}
		defer bidder.Wait()
		defer bidder.Process.Kill()
	}
	return agent("-job", job, "manager", "ada", "ben", "cy").Run()
}

func startServer(store string) (*server.Server, error) {
	embedded, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: store, NoSigs: true,
	})
	if err != nil {
		return nil, err
	}
	embedded.Start()
	if !embedded.ReadyForConnections(time.Minute) {
		embedded.Shutdown()
		return nil, errors.New("the NATS server did not start")
	}
	return embedded, nil
}
