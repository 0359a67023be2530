package driver

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// An Operator reaches conversations by their ids. Package lcc documents what the methods promise.
type Operator interface {
	// Submit returns the id of the conversation. The request has no host yet.
	Submit(Request) (string, error)
	// Await returns logic that holds the result, which may be blank with the result set in it, and the machine's error.
	Await(ctx context.Context, key Key, conversation string, blank machine.Logic) (machine.Logic, error)
	// Find returns the machines that a conversation has among some agents, or among all if none is given.
	Find(ctx context.Context, conversation string, agents []value.ID) ([]Found, error)
	List(context.Context, Filter) (Page, error)
	Send(ctx context.Context, conversation string, message *Outside) error
}

// Found is a machine, and the way to signal it.
type Found struct {
	Info   MachineInfo
	Signal func(context.Context, Signal) error
}

// A Signal is a request to a machine that has no place in its protocol.
type Signal uint8

// The signals.
const (
	Cancel Signal = iota
	Resume
	Wake
)

// A Filter is documented in package lcc.
type Filter struct {
	Protocol string
	Agent    value.ID
	Parked   bool
	Ended    bool
	Cursor   string
}

// A Page is documented in package lcc.
type Page struct {
	Machines []MachineInfo `json:"machines"`
	Next     string        `json:"next,omitzero"`
}

// PageSize is the number of machines at which a page is full. It may hold a few times as many.
const PageSize = 100

// Add puts a machine on the page, without the data that it holds.
func (p *Page) Add(info MachineInfo) {
	info.Cast = nil
	info.Variables = nil
	info.Unread = nil
	p.Machines = append(p.Machines, info)
}

// An Outside is a message of an outside role.
type Outside struct {
	Protocol *machine.Protocol
	To       value.ID
	Kind     machine.Kind
	Message  value.Message
	// Key is empty if the sender has given none.
	Key string
}

// Name returns the name and the arity of the message.
func (o *Outside) Name() string { return o.Protocol.Messages[o.Kind] }

// For returns the message in an envelope for an agent. Check must have passed.
func (o *Outside) For(cast *machine.Cast, agent int) machine.AnyEnvelope {
	envelope := cast.OutsideEnvelope(o.Kind, agent)
	for i, field := range machine.Fields(envelope) {
		reflect.ValueOf(field.Pointer).Elem().Set(reflect.ValueOf(o.Message).Field(i))
	}
	return envelope
}

// Check returns why a live machine that is in some states cannot be sent the message, or nil.
func (o *Outside) Check(states []*machine.StateSpec, unread int, limits *rules.Limits) error {
	if !slices.ContainsFunc(states, func(s *machine.StateSpec) bool { return slices.Contains(s.Outside, o.Name()) }) {
		where := ""
		if len(states) > 0 {
			where = " in or after the state " + states[0].Name
		}
		return fmt.Errorf("%w: %q does not receive it%s", rules.ErrNeverRead, string(o.To), where)
	}
	if rules.Overfull(limits, unread+1) {
		return rules.MailboxFull(limits, o.To)
	}
	return nil
}

// Find returns the machines of a conversation, the starter's first. It is an error if there is none.
func (n *Node) Find(ctx context.Context, conversation string, agents []value.ID) ([]Found, error) {
	found, err := n.Operator.Find(ctx, conversation, agents)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, noMachine(agents...)
	}
	for _, agent := range agents {
		mayHave := func(f Found) bool { return f.Info.Agent == agent || f.Info.Cast == nil || f.Info.casts(agent) }
		if !slices.ContainsFunc(found, mayHave) {
			return nil, noMachine(agent)
		}
	}
	starters := slices.DeleteFunc(slices.Clone(found), func(f Found) bool { return !f.Info.Starter })
	return append(starters, slices.DeleteFunc(found, func(f Found) bool { return f.Info.Starter })...), nil
}

func noMachine(agents ...value.ID) error {
	if len(agents) == 0 {
		return rules.ErrNotFound
	}
	return fmt.Errorf("a machine of %s was %w", rules.QuoteIDs(agents), rules.ErrNotFound)
}

// Signal sends a signal to the live machines of a conversation. Unless agents are named, a cancel is for the
// starter alone, so that its peers can undo what they have done however often it is repeated.
func (n *Node) Signal(ctx context.Context, signal Signal, conversation string, agents []value.ID) error {
	found, err := n.Find(ctx, conversation, agents)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		// An agent that has not begun would not be cancelled, and the caller must not think that it was.
		if signal == Cancel && !slices.ContainsFunc(found, func(f Found) bool { return f.Info.Agent == agent }) {
			return noMachine(agent)
		}
	}
	live := slices.DeleteFunc(found, func(f Found) bool { return f.Info.Status.Ended() })
	if len(live) == 0 {
		return rules.ErrOver
	}
	if signal == Cancel && len(agents) == 0 {
		if !live[0].Info.Starter {
			return fmt.Errorf("its starter is %w: to cancel %q, name that agent", rules.ErrOver, string(live[0].Info.Agent))
		}
		live = live[:1]
	}
	for _, f := range live {
		err = errors.Join(err, f.Signal(ctx, signal))
	}
	return err
}

// ExplainFull adds the backend's reason, which full returns, to the error of a context that has ended while the store is full.
func ExplainFull(err error, full func() error) error {
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		return err
	}
	if reason := full(); reason != nil {
		return fmt.Errorf("%w (the store is full: %w)", err, reason)
	}
	return err
}
