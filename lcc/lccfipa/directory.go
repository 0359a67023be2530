package lccfipa

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
)

// A Directory is a directory facilitator, or DF, at which agents list their services and find those of others.
// Each call is a conversation on the platform's node, so deregister before you shut that down.
type Directory struct {
	platform *Platform
	name     lcc.ID
}

// Directory returns the DF that has a name, such as "df@shop". [Config.Peers] needs its address.
func (p *Platform) Directory(name lcc.ID) *Directory { return &Directory{p, name} }

// ErrNotRegistered is the error of [Directory.Deregister] for an agent that has no entry.
var ErrNotRegistered = errors.New("the agent is not registered")

var errRegistered = errors.New("the agent is already registered")

// Register enters an agent. It replaces an entry of the same name, such as one that an earlier process has left.
func (d *Directory) Register(ctx context.Context, entry Description) error {
	if !entry.Lease.IsZero() && entry.Lease.Before(time.Now()) {
		return fmt.Errorf("lccfipa: the lease of %q has run out already", string(entry.Name))
	}
	if len(entry.Addresses) == 0 {
		entry.Addresses = []string{d.platform.config.Address}
	}
	_, err := d.ask(ctx, entry.Name, sl.Frame("register", entry.term()))
	if errors.Is(err, errRegistered) {
		_, err = d.ask(ctx, entry.Name, sl.Frame("modify", entry.term()))
	}
	return err
}

// Deregister removes an agent's entry.
func (d *Directory) Deregister(ctx context.Context, agent lcc.ID) error {
	_, err := d.ask(ctx, agent, sl.Frame("deregister", Description{Name: agent}.term()))
	return err
}

// Search asks, in the name of a local agent, for all entries that match a description. A directory may have a limit of its own.
func (d *Directory) Search(ctx context.Context, asker lcc.ID, want Description) ([]Description, error) {
	all := sl.Frame("search-constraints", sl.Slot("max-results", lcc.Int(-1)))
	result, err := d.ask(ctx, asker, sl.Frame("search", want.term(), all))
	if err != nil {
		return nil, err
	}
	if !result.Is("result", 2) {
		return nil, fmt.Errorf("lccfipa: search at %q: got %.200s, want a result", string(d.name), result.String())
	}
	return convert(sl.Args(result.Arg(1)), descriptionOf), nil
}

// ask has the directory perform an action, and returns the content of its inform.
func (d *Directory) ask(ctx context.Context, asker lcc.ID, action lcc.Term) (lcc.Term, error) {
	ctx, cancel := context.WithTimeout(ctx, d.platform.config.Timeout)
	defer cancel()
	client := new(directoryClient)
	ended, err := request.RunInitiator(ctx, d.platform.node, asker, client, request.Cast{Participant: d.name},
		sl.Action(d.name, action),
		WithLanguage("fipa-sl0"), WithOntology("FIPA-Agent-Management"), lcc.WithHeader(defaultCodecHeader, ""))
	result, done := ended.Result()
	switch {
	case err != nil:
	case done:
		return result, nil
	case client.reason == nil:
		err = errors.New("it does not exist, or is out of reach")
	default:
		err = client.reason
	}
	return lcc.Term{}, fmt.Errorf("lccfipa: %s at %q: %w", action.Name(), string(d.name), err)
}

// A directoryClient keeps the reason for which a request was not carried out.
type directoryClient struct {
	request.InitiatorHooks
	reason error
}

func (*directoryClient) WantsToCancel(context.Context) (bool, error) { return false, nil }

func (c *directoryClient) OnFailure(_ context.Context, _ lcc.ID, m request.Failure) error {
	return c.keep("failure", m.Reason)
}

func (c *directoryClient) OnRefuse(_ context.Context, _ lcc.ID, m request.Refuse) error {
	return c.keep("refuse", m.Reason)
}

func (c *directoryClient) OnNotUnderstood(_ context.Context, _ lcc.ID, m request.NotUnderstood) error {
	return c.keep("not-understood", m.Reason)
}

// keep takes the content of an answer, in which the reason may follow the action.
func (c *directoryClient) keep(act string, reason lcc.Term) error {
	if reason.Kind() == lcc.ListTerm && reason.Len() == 2 && sl.Name(reason.Arg(0)) == "action" {
		reason = reason.Arg(1)
	}
	switch sl.Name(reason) {
	case "already-registered":
		c.reason = errRegistered
	case "not-registered":
		c.reason = ErrNotRegistered
	default:
		c.reason = fmt.Errorf("it answered %s: %.500s", act, textOf(reason))
	}
	return nil
}
