package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// submitTimer is how long after a conversation is submitted a process is sent to it, should the submitter die before it can send one.
const submitTimer = 10 * time.Second

// Submit stores a starter that has taken no step and has no owner, and sends its agent a timer that is due.
func (o *Operator) Submit(r driver.Request) (string, error) {
	key := driver.StarterKey(r.Cast)
	at := address{backend.Endpoint{Protocol: key.Protocol.Name, Agent: key.ID}, cmp.Or(r.Config.Conversation, driver.UniqueID())}
	began := wire.InstantOf(o.Clock())
	snapshot, err := o.firstSnapshot(r, began)
	if err := cmp.Or(o.usable(r.Ctx), wire.CheckName(at.conversation), err); err != nil {
		return "", err
	}
	fallback := at.packet(began, &wire.Envelope{Timer: began.Add(submitTimer)})
	fallback.Due = began.Add(submitTimer).Time()
	if err := o.Network.Publish(r.Ctx, []backend.Packet{fallback}); err != nil {
		return "", err
	}
	change := backend.Change{Conversation: at.conversation, State: backend.Active, Snapshot: snapshot}
	err = o.Store.Open(at.Protocol, at.Agent).Commit(r.Ctx, []backend.Change{change})[0].Err
	if errors.Is(err, backend.ErrConflict) {
		return "", rules.Resubmitted(at.conversation)
	}
	if err != nil {
		return "", fmt.Errorf("%w; it may have been stored all the same, so submit it again only under the same id", err)
	}
	// If this fails, the conversation merely begins later.
	_ = o.Network.Publish(r.Ctx, []backend.Packet{at.packet(began, &wire.Envelope{Timer: began})})
	return at.conversation, nil
}

func (o *Operator) firstSnapshot(r driver.Request, began wire.Instant) ([]byte, error) {
	logic, _ := r.Build(new(machine.Core))
	opening, err := wire.NewOpening(r.Cast, r.Config.Limits, r.Config.CancelPeers)
	if err := cmp.Or(err, opening.CheckSize(o.Network.MaxPacket()), wire.CheckMessageTypes(r.Cast.Protocol), wire.CheckTypes(logic.Visit)); err != nil {
		return nil, err
	}
	spec := r.Cast.Spec(r.Cast.Starter)
	s := wire.Snapshot{
		Fingerprint: r.Cast.Protocol.Fingerprint, Began: began, Moved: began, Role: spec.Name, Opening: opening.Text,
		Headers: wire.NewHeaders(r.Config.Headers, r.Config.Conversation != ""), States: []*machine.StateSpec{&spec.States[0]}, Submitted: true,
	}
	s.Machine, err = wire.Variables(logic.Visit, false)
	if err != nil {
		return nil, err
	}
	text, err := s.Text()
	if limit := o.Store.MaxSnapshot(); len(text) > limit {
		return nil, fmt.Errorf("%w: the inputs take %d bytes, and the limit is %d", rules.ErrSnapshotSize, len(text), limit)
	}
	return text, err
}

// Await looks at the store ever less often, so that it is late by a quarter of its wait at most.
func (o *Operator) Await(ctx context.Context, key driver.Key, conversation string, blank machine.Logic) (machine.Logic, error) {
	at := address{backend.Endpoint{Protocol: key.Protocol.Name, Agent: key.ID}, conversation}
	var parked error // as of the last look
	for began := time.Now(); ; {
		r, err := o.load(ctx, at)
		if err == nil {
			err = r.checkAwaitable(key)
			parked = r.parkedError()
		} else if parked != nil {
			err = fmt.Errorf("%w (it is %w)", err, parked)
		}
		if err != nil {
			return nil, driver.AwaitError(key, conversation, driver.ExplainFull(err, o.Store.Full))
		}
		if end := r.snapshot.End; end != nil && end.Owed != wire.OwedAlways {
			return r.result(key, blank)
		}
		select {
		case <-time.After(min(max(time.Since(began)/4, 2*time.Millisecond), time.Second)):
		case <-ctx.Done():
		case <-o.Closed:
		}
	}
}

func (r *machineRecord) checkAwaitable(key driver.Key) error {
	switch role := key.Protocol.Roles[key.Role].Name; {
	case r == nil:
		return rules.ErrNotFound
	case !r.snapshot.CanBeTakenOver(key.Protocol) || r.snapshot.Began == 0 && r.version.AuthorFor(key.Protocol) == wire.OtherVersion:
		return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, r.takeOver(key.Protocol))
	case r.snapshot.Role != "" && r.snapshot.Role != role:
		return fmt.Errorf("%w: it is cast as %s", rules.ErrNotFound, r.snapshot.Role)
	case r.lacksProcess():
		// That is no worse than having no worker at all, and one that has just started may be about to find it.
		return nil
	}
	return r.parkedError()
}

// lacksProcess reports whether the machine's only trouble is that no process had its version, its role or room for it.
func (r *machineRecord) lacksProcess() bool {
	trouble := r.trouble()
	return trouble != nil && trouble.Method == "" &&
		slices.ContainsFunc([]error{rules.ErrOtherVersion, rules.ErrNotServed, rules.ErrTooManyConversations}, trouble.Error.Is)
}

// parkedError returns nil unless there is a machine and it is parked.
func (r *machineRecord) parkedError() error {
	switch {
	case r == nil || r.state != backend.Parked:
		return nil
	case r.trouble() != nil:
		return fmt.Errorf("%w: %w", rules.ErrParked, r.trouble().Error)
	}
	return fmt.Errorf("%w: %s", rules.ErrParked, r.reason)
}

func (r *machineRecord) result(key driver.Key, blank machine.Logic) (machine.Logic, error) {
	if err := r.readResult(key.Protocol, blank); err != nil {
		return nil, driver.AwaitError(key, r.at.conversation, fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err))
	}
	return blank, r.snapshot.Failure(r.at.conversation, key.ID)
}

func (r *machineRecord) readResult(p *machine.Protocol, blank machine.Logic) error {
	if err := r.takeOver(p); err != nil {
		return err
	}
	return wire.RestoreResult(blank, r.snapshot.Machine)
}
