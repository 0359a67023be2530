package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
	"github.com/lccgen/lccgen/lcc/value"
)

// An agent's stream has a record for each of its protocols, on endpoint.PROTOCOL. The record spells out
// the agent and the protocol, since a token may be a digest. A stream with no record may be of an
// earlier release, so the subjects of its heads are read instead, until a first record is written.

const (
	endpointsToken = "endpoint."
	// mostStreamsAtOnce bounds the streams that one call asks about at a time.
	mostStreamsAtOnce = 16
)

// Endpoints returns those of one agent or, for "", of all.
func (s *Store) Endpoints(ctx context.Context, agent value.ID) ([]backend.Endpoint, error) {
	if agent != "" {
		endpoints, err := s.endpointsIn(ctx, s.client.Names.AgentStream(agent), agent)
		if errors.Is(err, nats.ErrPermissionViolation) {
			return nil, fmt.Errorf("this user may not read the machines of %q, so name the agent whose credentials it has: %w", agent, err)
		}
		return endpoints, err
	}
	endpoints, err := s.allEndpoints(ctx)
	if errors.Is(err, nats.ErrPermissionViolation) {
		return nil, fmt.Errorf("only an operator may look at all agents, so name the agent: %w", err)
	}
	return endpoints, err
}

func (s *Store) allEndpoints(ctx context.Context) ([]backend.Endpoint, error) {
	all, err := s.agentStreams(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]backend.Endpoint, len(all))
	errs := make([]error, len(all))
	slots := make(chan struct{}, mostStreamsAtOnce)
	var asking sync.WaitGroup
	for i, name := range all {
		slots <- struct{}{}
		asking.Go(func() {
			// A digest gives no id, and the stream must then say whose it is.
			agent, _ := names.FromToken(strings.TrimPrefix(name, s.client.Names.AgentStreams()))
			found[i], errs[i] = s.endpointsIn(ctx, name, value.ID(agent))
			<-slots
		})
	}
	asking.Wait()
	return slices.Concat(found...), cmp.Or(errs...)
}

func (s *Store) agentStreams(ctx context.Context) (found []string, err error) {
	err = s.client.SetUp(ctx, "list the agents' streams", func(ctx context.Context) error {
		return s.client.UnlessRefused(ctx, "STREAM.NAMES", func(ctx context.Context) error {
			found = nil
			list := s.client.JS.StreamNames(ctx)
			for name := range list.Name() {
				if strings.HasPrefix(name, s.client.Names.AgentStreams()) {
					found = append(found, name)
				}
			}
			return list.Err()
		})
	})
	return found, err
}

// endpointsIn returns the endpoints of one stream. The agent is "" if the caller does not know it.
func (s *Store) endpointsIn(ctx context.Context, stream string, agent value.ID) ([]backend.Endpoint, error) {
	for {
		h, err := s.client.Visit(ctx, stream)
		if err != nil || h == nil {
			return nil, err
		}
		endpoints, err := recordedEndpoints(ctx, h)
		if err == nil && len(endpoints) == 0 {
			endpoints, err = inheritedEndpoints(ctx, h, agent)
		}
		if !errors.Is(err, streams.ErrHomeLost) {
			return endpoints, err
		}
	}
}

func recordedEndpoints(ctx context.Context, h *streams.Home) (endpoints []backend.Endpoint, _ error) {
	records, err := h.ReadAll(ctx, h.Root+endpointsToken+"*")
	if err != nil {
		return nil, err
	}
	for _, msg := range records {
		escapedProtocol, escapedAgent, _ := strings.Cut(string(msg.Data), ".")
		protocol, badProtocol := names.Unescape(escapedProtocol)
		agent, badAgent := names.Unescape(escapedAgent)
		// An agent writes its own records, so one that names another agent does not count.
		if badProtocol == nil && badAgent == nil && h.IsOf(value.ID(agent)) && names.Token(protocol) == names.LastToken(msg.Subject) {
			endpoints = append(endpoints, backend.Endpoint{Protocol: protocol, Agent: value.ID(agent)})
		}
	}
	return endpoints, nil
}

// inheritedEndpoints leaves out a protocol whose token is a digest, since an earlier release stored its name nowhere.
func inheritedEndpoints(ctx context.Context, h *streams.Home, agent value.ID) (endpoints []backend.Endpoint, _ error) {
	heads, err := h.Subjects(ctx, h.Root+headsToken+"*.*")
	if err == nil && agent == "" && len(heads) > 0 {
		agent, err = agentInCasts(ctx, h)
	}
	if err != nil || agent == "" {
		return nil, err
	}
	for _, subject := range heads {
		protocolToken, _, _ := strings.Cut(strings.TrimPrefix(subject, h.Root+headsToken), ".")
		protocol, err := names.FromToken(protocolToken)
		found := backend.Endpoint{Protocol: protocol, Agent: agent}
		if err == nil && !slices.Contains(endpoints, found) {
			endpoints = append(endpoints, found)
		}
	}
	return endpoints, nil
}

// agentInCasts finds the long id of a stream's agent in the snapshots of an earlier release. It returns "" if all have ended.
func agentInCasts(ctx context.Context, h *streams.Home) (agent value.ID, err error) {
	err = h.Scan(ctx, h.Root+headsToken+"*.*", 0, func(msg *jetstream.RawStreamMsg) bool {
		var snapshot struct {
			Opening struct{ Cast map[string][]value.ID }
		}
		// A snapshot that cannot be read names nobody.
		_ = json.Unmarshal(msg.Data, &snapshot)
		for _, id := range slices.Concat(slices.Collect(maps.Values(snapshot.Opening.Cast))...) {
			if h.IsOf(id) {
				agent = id
			}
		}
		return agent == ""
	})
	return agent, err
}

// homeToWrite returns the agent's stream, once the endpoint has its record there.
func (m *machines) homeToWrite(ctx context.Context) (*streams.Home, error) {
	for {
		h, err := m.client.Home(ctx, m.endpoint.Agent)
		if err != nil {
			return nil, err
		}
		err = m.record(ctx, h, m.client.Store)
		if !errors.Is(err, streams.ErrHomeLost) {
			return h, err
		}
	}
}

func (m *machines) record(ctx context.Context, h *streams.Home, store func(context.Context, string, []streams.Write) error) error {
	_, done := h.Recorded.Load(m.endpoint.Protocol)
	if done {
		return nil
	}
	missing, err := m.missingRecords(ctx, h)
	if err != nil {
		return err
	}
	writes := make([]streams.Write, len(missing))
	for i, e := range missing {
		data := names.Escape(e.Protocol) + "." + names.Escape(string(e.Agent))
		writes[i] = streams.Write{Msg: nats.Msg{Subject: h.Root + endpointsToken + names.Token(e.Protocol), Data: []byte(data)}, Home: h}
	}
	if err := store(ctx, "record the agent's protocol", writes); err != nil {
		return err
	}
	h.Recorded.Store(m.endpoint.Protocol, true)
	return nil
}

// missingRecords includes the inherited endpoints with the first record of a stream, which would hide them.
func (m *machines) missingRecords(ctx context.Context, h *streams.Home) ([]backend.Endpoint, error) {
	recorded, err := recordedEndpoints(ctx, h)
	switch {
	case err != nil || slices.Contains(recorded, m.endpoint):
		return nil, err
	case len(recorded) > 0:
		return []backend.Endpoint{m.endpoint}, nil
	}
	inherited, err := inheritedEndpoints(ctx, h, m.endpoint.Agent)
	return append(inherited, m.endpoint), err
}
