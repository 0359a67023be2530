package stored

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/driver"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
)

// Send checks an outside message against the machine as it was last committed, and stores it.
func (o *Operator) Send(ctx context.Context, conversation string, message *driver.Outside) error {
	at := backend.Endpoint{Protocol: message.Protocol.Name, Agent: message.To}
	o.Flush(ctx, at, conversation)
	r, err := o.load(ctx, address{at, conversation})
	body := wire.Envelope{Key: wire.OutsideKey(message.Key)}
	switch {
	case err != nil:
		return err
	case r == nil:
		return rules.ErrNotFound
	case r.hasTaken(body.Key) || slices.ContainsFunc(r.held, func(p heldPacket) bool { return p.Key == body.Key }):
		return nil
	case r.snapshot.End != nil:
		return rules.ErrOver
	case r.opening == nil:
		return fmt.Errorf("%w: its first message has not been stored yet", rules.ErrNotFound)
	}
	opening, err := wire.ParseOpening(message.Protocol, r.opening)
	if err := cmp.Or(r.takeOver(message.Protocol), err); err != nil {
		return fmt.Errorf("%w: %w", rules.ErrBadSnapshot, err)
	}
	agent := opening.Number(message.To)
	if err := message.Check(r.statesFrom(opening.Spec(agent), wire.InstantOf(o.Clock())), len(r.unread()), &opening.Limits); err != nil {
		return err
	}
	body.Outside, err = wire.OutsideMessage(opening, message.For(opening.Cast, agent))
	if err != nil {
		return err
	}
	packet := r.at.packet(r.began, &body)
	packet.Headers = wire.VersionOf(message.Protocol).Headers()
	if limit := o.Network.MaxPacket(); len(packet.Data) > limit {
		return fmt.Errorf("%w: it takes %d bytes as JSON, and the limit is %d", rules.ErrMessageSize, len(packet.Data), limit)
	}
	return o.Network.Publish(ctx, []backend.Packet{packet})
}

// statesFrom returns the states from which the machine will go on when it gets mail that is stored at a time.
func (r *machineRecord) statesFrom(role *machine.RoleSpec, now wire.Instant) []*machine.StateSpec {
	s := r.snapshot
	var states []*machine.StateSpec
	for _, stored := range s.States {
		if state := role.StateNamed(stored.Name); state != nil {
			states = append(states, state)
		}
	}
	switch {
	case len(states) == 0:
		return []*machine.StateSpec{&role.States[0]}
	case len(states) == 1 && s.Resting != "" && s.Until != 0 && s.Until <= now:
		// No process has fired its timer yet, but that comes first all the same.
		return []*machine.StateSpec{{Name: states[0].Name + ", whose time has run out", Outside: states[0].Late}}
	}
	return states
}
