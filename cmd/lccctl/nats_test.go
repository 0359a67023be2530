package main

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// A natsStore is a server with an operator and the user ann.
type natsStore struct{ js jetstream.JetStream }

func (s *natsStore) open(t testing.TB, env *testscript.Env, opts ...lcc.Option) (*lcc.Node, error) {
	grant, err := lccnats.Permissions("ann", []string{"request"})
	if err != nil {
		return nil, err
	}
	server := natstest.StartWith(t, fmt.Sprintf(`authorization { users: [{user: operator, password: secret},
		{user: ann, password: secret, permissions: {publish: ["%s"], subscribe: ["%s"]}}]}`,
		strings.Join(grant.Publish, `", "`), strings.Join(grant.Subscribe, `", "`)))
	address := strings.TrimPrefix(server.URL(), "nats://")
	env.Setenv("SERVER", address)
	env.Setenv("NATS_URL", "nats://operator:secret@"+address)
	env.Setenv("ANN_URL", "nats://ann:secret@"+address)

	conn := server.Connect(t, nats.UserInfo("operator", "secret"))
	s.js, err = jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	return lccnats.NewNode(t.Context(), conn, lccnats.WithLogger(silent), lccnats.WithNodeOptions(opts...))
}

func (s *natsStore) setAside(ctx context.Context, data []byte) error {
	_, err := s.js.Publish(ctx, "lcc.msg.request.bob.=45ve=1b", data)
	return err
}

func (s *natsStore) countRejected(ctx context.Context) (int, error) {
	stream, err := s.js.Stream(ctx, "lcc~rejected")
	if err != nil {
		return 0, err
	}
	return int(stream.CachedInfo().State.Msgs), nil
}

func (s *natsStore) contents(ctx context.Context) (streams []string, _ error) {
	list := s.js.ListStreams(ctx)
	for info := range list.Info() {
		// The server itself writes to an agent's stream, when a timer falls due.
		if strings.Contains(info.Config.Name, "~agent~") {
			info.State.LastSeq = 0
		}
		streams = append(streams, fmt.Sprint(info.Config.Name, " ", info.State.LastSeq, info.State.Consumers))
	}
	return streams, list.Err()
}
