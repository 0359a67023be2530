package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/lccnats/internal/link"
)

// leafGrace is how long a server without JetStream has to reach one that has it, as a leaf node does.
const leafGrace = 2 * time.Second

// checkServer names what the server lacks.
func (c *Client) checkServer(ctx context.Context) error {
	enabled, _ := c.Conn.ConnectedServerJetStream()
	if enabled && c.settings.Domain == "" {
		return checkVersion(c.Conn.ConnectedServerVersion())
	}
	// The streams are on another server, whose version shows in what it makes of an agent's stream.
	start := time.Now()
	return c.SetUp(ctx, "find JetStream", func(ctx context.Context) error {
		_, err := c.JS.Stream(ctx, c.Names.MessageStream())
		// In a cluster, the servers that have JetStream may still be starting.
		unanswered := errors.Is(err, nats.ErrNoResponders) && c.Conn.ConnectedClusterName() == "" && time.Since(start) > leafGrace
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return nil
		case errors.Is(err, nats.ErrNoResponders) && c.settings.Domain != "":
			if unanswered {
				return fmt.Errorf("there is no JetStream in the domain %q", c.settings.Domain)
			}
			return fmt.Errorf("no JetStream answers in the domain %q: %w", c.settings.Domain, err)
		case unanswered || link.HasCode(err, jetstream.JSErrCodeJetStreamNotEnabled, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
			return errors.New("the server has no JetStream: start it with -js, name the domain of its hub with WithDomain, or use a volatile node")
		}
		return c.Explain(err, c.Names.MessageStream())
	})
}

// checkVersion refuses a server that would store a schedule as a plain message, so that no timer would ever fire.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major > 2 || major == 2 && minor >= 12 {
		return nil
	}
	return fmt.Errorf("lccnats: the server is nats-server %s, and a durable node needs 2.12 or later for its timers", version)
}
