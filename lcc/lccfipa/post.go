package lccfipa

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
)

const (
	firstPause   = 50 * time.Millisecond
	longestPause = 2 * time.Second
	// maxReplyTo bounds the requests that one reply can cause.
	maxReplyTo = 16
)

// newReply begins a local agent's answer to a message of a foreign one. It is for the
// known peers among that message's reply-to, or else for the agent, and has only configured addresses.
func (p *Platform) newReply(local, foreign string, to *acl.Message, act string) *acl.Message {
	m := &acl.Message{
		Act: act, Sender: acl.Agent{Name: local, Addresses: []string{p.config.Address}}, InReplyTo: to.ReplyWith,
		Protocol: to.Protocol, ConversationID: to.ConversationID, Language: to.Language, Ontology: to.Ontology, Extra: map[string]string{},
	}
	add := func(name string) {
		address := p.peers.address(name)
		if address != "" && len(m.Receivers) < maxReplyTo && !slices.ContainsFunc(m.Receivers, func(a acl.Agent) bool { return fold(a.Name) == fold(name) }) {
			m.Receivers = append(m.Receivers, acl.Agent{Name: name, Addresses: []string{address}})
		}
	}
	for _, agent := range to.ReplyTo {
		add(agent.Name)
	}
	if len(m.Receivers) == 0 {
		add(foreign)
	}
	return m
}

// post sends a message that newReply began. It repeats a request that was surely not accepted, while patience lasts and an answer is still wanted.
func (p *Platform) post(ctx context.Context, m *acl.Message, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, to := range m.Receivers {
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			err := mtp.Post(ctx, p.config.Client, to.Addresses[0], to, m)
			if err == nil {
				break
			}
			if isClosedCall(m) || !errors.Is(err, mtp.ErrUnavailable) {
				return err
			}
			select {
			case <-time.After(pause/2 + rand.N(pause/2)): // senders that failed together do not return together
			case <-ctx.Done():
				return fmt.Errorf("gave up trying: %w", err)
			}
		}
	}
	return nil
}

// isClosedCall reports whether m is a call for proposals whose deadline has passed, so that its loss is one with silence.
func isClosedCall(m *acl.Message) bool {
	return m.Act == "cfp" && !m.ReplyBy.IsZero() && time.Now().After(m.ReplyBy)
}

// isOutOfReach reports whether an error of post concerns the platform, and not just the one message.
func isOutOfReach(err error) bool {
	_, noResponse := errors.AsType[*url.Error](err)
	return noResponse || errors.Is(err, mtp.ErrUnavailable)
}

// answer sends a message for which no machine waits. It has little patience, since a closing node or a peer's request does wait.
func (p *Platform) answer(ctx context.Context, m *acl.Message) {
	if err := p.post(ctx, m, min(p.config.Grace, p.config.Timeout)); err != nil {
		p.config.Logger.Warn("lccfipa: an answer was not sent", "act", m.Act, "to", m.Receivers[0].Name, "error", err)
	}
}

// notUnderstood answers a message that fits nowhere, unless it is itself such an answer.
func (p *Platform) notUnderstood(ctx context.Context, local string, m *acl.Message, reason error) {
	p.config.Logger.Warn("lccfipa: a message fits no conversation", "act", m.Act, "from", m.Sender.Name, "to", local, "error", reason)
	if m.Act == "not-understood" {
		return
	}
	answer := p.newReply(local, m.Sender.Name, m, "not-understood")
	(&dialect{codec: p.config.Codec}).explain(answer, reason.Error())
	p.answer(ctx, answer)
}
