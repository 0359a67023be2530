package natsrows

import (
	"log/slog"
	"strconv"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

// A Server makes nodes that do not hear each other.
type Server struct {
	env   environment
	nodes int
}

// StartServer starts a NATS server in this process.
func StartServer() (*Server, error) {
	s := new(Server)
	err := s.env.startServer()
	if err != nil {
		s.Stop()
	}
	return s, err
}

// Stop closes the nodes and the server.
func (s *Server) Stop() { s.env.stop() }

// Volatile returns a new volatile node.
func (s *Server) Volatile(opts ...lcc.Option) *lcc.Node { return s.open(lccnats.NewVolatileNode, opts) }

// Durable returns a new durable node.
func (s *Server) Durable(opts ...lcc.Option) *lcc.Node { return s.open(lccnats.NewNode, opts) }

func (s *Server) open(newNode nodeMaker, opts []lcc.Option) *lcc.Node {
	s.nodes++
	node, err := s.env.node(newNode, lccnats.WithPrefix("n"+strconv.Itoa(s.nodes)), lccnats.WithNodeOptions(opts...),
		lccnats.WithLogger(slog.New(slog.DiscardHandler))) // peers are still at work when a node is closed
	if err != nil {
		panic(err) // the server is our own, and running
	}
	return node
}
