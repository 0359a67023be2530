package lcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/machine"
)

// Cancel makes the starter of a conversation fail with [context.Canceled], as [Handle.Cancel] does. Its peers go on, and
// can undo what they have done. If agents are given, it fails those instead. An agent that is parked before its
// first step ends at once, with no call of its handler, since there may never be a process that can read its mail.
//
// Like Resume and WakeContext it does not wait for the effect, though a durable node has stored the request by the
// time it returns. The error is [ErrNotFound] if there is no such machine, and [ErrOver] if it has ended.
func (n *Node) Cancel(ctx context.Context, conversation string, agents ...ID) error {
	return n.signal(ctx, "cancel", driver.Cancel, conversation, agents)
}

// Resume makes the machines of a conversation that are parked or retrying try again at once. It leaves the others as they are.
func (n *Node) Resume(ctx context.Context, conversation string, agents ...ID) error {
	return n.signal(ctx, "resume", driver.Resume, conversation, agents)
}

// WakeContext is [Node.Wake] with a context and an error.
func (n *Node) WakeContext(ctx context.Context, conversation string, agents ...ID) error {
	return n.signal(ctx, "wake", driver.Wake, conversation, agents)
}

func (n *Node) signal(ctx context.Context, verb string, signal driver.Signal, conversation string, agents []ID) error {
	err := n.usable()
	if err == nil {
		err = n.inner().Signal(ctx, signal, conversation, agents)
	}
	return cannotReach(verb, conversation, err)
}

// cannotReach returns nil for nil.
func cannotReach(verb, conversation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("lcc: cannot %s the conversation %q: %w", verb, conversation, err)
}

// Submit begins a conversation that no caller owns, and returns its id. The logic that build makes
// has the inputs and no handler. Generated Submit functions call this.
func Submit(ctx context.Context, node *Node, p *machine.Protocol, role machine.Role, id ID, cast []machine.Part,
	build machine.Factory, opts []Option) (conversation string, err error) {
	request := driver.Request{Ctx: ctx, Build: build}
	err = node.complete(&request, p, role, id, cast, opts)
	if err == nil && request.Config.Attach {
		err = errors.New("WithAttach does not apply: an id that is taken gives ErrDuplicate")
	}
	if err == nil && request.Config.ChoosesID && request.Config.Conversation == "" {
		err = errors.New("the id given to WithConversation is empty: leave that option out to have one made")
	}
	if err == nil {
		conversation, err = node.inner().Operator.Submit(request)
	}
	if err != nil {
		return "", cannot("submit", p, role, id, err)
	}
	return conversation, nil
}

// AwaitResult waits for the end of a machine that it does not own. The logic is a blank one of the role. Generated Await functions call this.
func AwaitResult[R any](ctx context.Context, node *Node, p *machine.Protocol, role machine.Role, conversation string, id ID, blank machine.Logic) (R, error) {
	key := driver.Key{Protocol: p, Role: role, ID: id}
	if err := node.usable(); err != nil {
		return resultOf[R](nil, driver.AwaitError(key, conversation, err))
	}
	return resultOf[R](node.inner().Operator.Await(ctx, key, conversation, blank))
}

// Send sends a message of an outside role. Generated Send functions call this.
func Send(ctx context.Context, node *Node, p *machine.Protocol, kind machine.Kind, conversation string, to ID, message Message, opts []Option) error {
	cfg, err := driver.Defaults.With(opts, driver.OnSend)
	err = cmp.Or(node.usable(), err)
	if err == nil {
		err = node.inner().Operator.Send(ctx, conversation, &driver.Outside{Protocol: p, To: to, Kind: kind, Message: message, Key: cfg.Key})
	}
	return cannotReach(fmt.Sprintf("send %s to %q in", p.Messages[kind], string(to)), conversation, err)
}

// WithIdempotencyKey names an outside message. A machine takes only the first that has a key,
// and sending another is no error. So a call whose outcome is unknown can be made again.
func WithIdempotencyKey(key string) Option {
	return driver.NewOption("WithIdempotencyKey", driver.OnSend, func(c *driver.Config) { c.Key = key })
}
