package lcc

import (
	"context"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
	"github.com/lccgen/lccgen/lcc/version"
)

// A Status says what a machine needs next. It has the methods String and Ended, and is stored as its name.
type Status = driver.Status

// The statuses. A machine that is driven by hand has one of the first five.
const (
	// Runnable means that a step will make progress, or is under way.
	Runnable = driver.Runnable
	// Waiting means that it needs a message, a later time, a peer's end or
	// another answer from its handler.
	Waiting = driver.Waiting
	// Idle means that it waits, but the conversation may end here.
	Idle = driver.Idle
	// Finished means that it has ended without an error.
	Finished = driver.Finished
	// Failed means that it has ended with an error.
	Failed = driver.Failed
	// Retrying means that a handler call has failed, and is being repeated.
	Retrying = driver.Retrying
	// Parked means that it is stored until some cause is mended.
	Parked = driver.Parked
)

// A MachineInfo says where one agent stands in one conversation. It can be written as JSON.
//
//	Protocol, Conversation, Agent, Role, Starter
//	Version   string             the fingerprint of the code that last ran it
//	Cast      map[string][]ID    the agents of each role
//	Headers   map[string]string  those of the conversation
//	Status    Status
//	Outcome   string             how it has finished, if it has
//	Since     time.Time          when it last moved, or began to fail; in one process, when any agent last did
//	Places    []Place            its state or, during a par, that of each side
//	Awaits    []Await            the messages that would end its wait
//	Asking    bool               it waits on a goal or a decision, which a wake would ask again
//	Deadline  time.Time          when its timer is due, if it has one
//	Method    string             the handler's method that is failing, if one is
//	Attempts  int                how often that has been called
//	Error     string             why it is retrying, is parked, has failed or cannot read a message
//	Variables map[string]json.RawMessage
//	Unread    []Mail
//
// Variables holds, by their names in the spec, the values that are not zero and that the machine
// still needs. A name that starts with @ is the machine's own, such as @result. On a durable
// node they are as of the last commit. On others, those that a running handler could change are left out.
type MachineInfo = driver.MachineInfo

// A Place has the fields State, Line (such as "order.lcc:12") and Text, which is what stands on that line.
type Place = driver.Place

// An Await is a message that a machine would take. Its fields are Message (such as "bid/1"), the sender's
// Role, the live Agents who could send it, and Outside, which is set if that role is an outside one.
type Await = driver.Await

// Mail is an unread message. Its fields are From (empty for an outside role), Message and Args, a JSON object.
type Mail = driver.Mail

// Inspect returns the machines of a conversation, the starter's first, and changes nothing. An agent that
// has not been needed yet has none. If there is none at all, the error is [ErrNotFound].
//
// Like Cancel, Resume and WakeContext, it is for the given agents, or for all if none is given. A durable node reaches
// machines in any process, and needs an operator's rights unless agents are given. Other nodes reach their own.
func (n *Node) Inspect(ctx context.Context, conversation string, agents ...ID) (machines []MachineInfo, _ error) {
	if err := n.usable(); err != nil {
		return nil, cannotReach("inspect", conversation, err)
	}
	found, err := n.inner().Find(ctx, conversation, agents)
	if err != nil {
		return nil, cannotReach("inspect", conversation, err)
	}
	for _, f := range found {
		machines = append(machines, f.Info)
	}
	return machines, nil
}

// A Filter selects machines to list. Its zero value selects all that have not ended.
//
//	Protocol string  only those of this protocol
//	Agent    ID      only those of this agent; without one, a durable node needs an operator's rights
//	Parked   bool    only those that are parked
//	Ended    bool    on a durable node, also those that have ended with work left, as a starter has until its peers end
//	Cursor   string  the Next of the page before
type Filter = driver.Filter

// A Page has the fields Machines, which lack their Cast, Variables and Unread, and Next, which is empty on the last page.
type Page = driver.Page

// List returns about a hundred machines that have not ended. A durable node lists one from about a second after it began.
// A machine that moves between two calls may be on both pages or on neither. A cursor that no page has given is [ErrNotFound] on a durable node.
func (n *Node) List(ctx context.Context, filter Filter) (page Page, err error) {
	err = n.usable()
	if err == nil {
		page, err = n.inner().Operator.List(ctx, filter)
	}
	if err != nil {
		return Page{}, fmt.Errorf("lcc: cannot list: %w", err)
	}
	return page, nil
}

// Inspect describes the machine of one agent, and sets the variables that show visits. Generated Inspect functions call this.
func Inspect(ctx context.Context, node *Node, p *machine.Protocol, role machine.Role, conversation string, id ID, show func(machine.Visitor)) (MachineInfo, error) {
	machines, err := node.Inspect(ctx, conversation, id)
	if err != nil {
		return MachineInfo{}, err
	}
	for _, info := range machines {
		if info.Protocol != p.Name || info.Role != p.Roles[role].Name {
			continue
		}
		variables, err := variablesIn(p, info)
		if err != nil {
			return info, cannotReach("inspect", conversation, fmt.Errorf("%w: %w", ErrBadSnapshot, err))
		}
		show(func(name string, pointer any) {
			if text := variables[name]; text != nil && err == nil {
				if err = value.DecodeJSON(text, pointer); err != nil {
					err = cannotReach("inspect", conversation, fmt.Errorf("%w: %s: %w", ErrBadSnapshot, name, err))
				}
			}
		})
		return info, err
	}
	return MachineInfo{}, cannotReach("inspect", conversation, fmt.Errorf("%w: %q is not its %s", ErrNotFound, string(id), p.Roles[role].Name))
}

// variablesIn returns the variables of a machine by the names that they have in a version of its protocol.
func variablesIn(p *machine.Protocol, info MachineInfo) (version.Variables, error) {
	t := version.Takeover{Path: version.Path(p.Follows, info.Version), Role: info.Role}
	switch {
	case info.Version == "" || info.Version == p.Fingerprint:
		return info.Variables, nil
	case t.Path == nil:
		return nil, rules.OtherVersion(p.Name, info.Version, p.Fingerprint)
	case info.Variables == nil:
		return nil, nil
	}
	if !info.Status.Ended() {
		t.InUse = func(_ int, state string) bool {
			return slices.ContainsFunc(info.Places, func(place Place) bool { return place.State == state })
		}
	}
	return t.Convert(info.Variables)
}
