package gateway

import (
	"cmp"

	"github.com/lccgen/lccgen/lcc/machine"
)

// A proxy is the logic of a foreign agent's machine. It lasts as long as the local agent does.
type proxy struct {
	*machine.Core
	link      *Link
	foreigner Foreigner
	unread    []machine.Kind // that the local agent has ended without taking
	lost      bool           // it has failed because the foreign agent is out of reach
}

func (p *proxy) Advance() error {
	for p.Ready() {
		var err error
		if envelope := p.TakeAny(); envelope != nil {
			err = p.passOut(envelope)
		} else {
			err = p.passIn()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// passOut gives the foreign agent a message of the local one.
func (p *proxy) passOut(envelope machine.AnyEnvelope) error {
	ctx := p.BeginCall()
	err := p.foreigner.Send(ctx, describe(p.link.cast.Protocol, envelope.Head().Kind)[0], machine.Fields(envelope))
	p.lost = err != nil && ctx.Err() == nil
	return p.EndCall(err)
}

// passIn sends on what the foreign agent has offered, and then ends or waits.
func (p *proxy) passIn() error {
	offered, failure := p.link.take()
	for _, envelope := range offered {
		failure = cmp.Or(p.Forward(envelope), failure)
	}
	switch {
	case p.Gone(p.link.header.To):
		p.Finish()
		unread, ctx := p.unread, p.BeginCall()
		for _, spec := range describe(p.link.cast.Protocol, unread...) {
			p.foreigner.Unread(ctx, spec)
		}
		return p.EndCall(nil)
	case failure != nil:
		p.lost = true
		return failure
	}
	return p.AwaitRetry()
}

func (p *proxy) End(err error) {
	ended, failed := p.EndOf(p.link.header.To)
	abandoned := !p.lost && (failed || !ended && err != nil)
	p.link.close()
	p.foreigner.Close(p.BeginCall(), abandoned)
	p.EndCall(nil)
}

func (p *proxy) StateName() string     { return "foreign" }
func (p *proxy) Visit(machine.Visitor) {} // a gateway stores nothing
func (p *proxy) Reset()                { *p = proxy{} }
