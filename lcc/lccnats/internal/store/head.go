package store

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

// A machine is stored under the root of its agent's stream:
//
//	state.PROTOCOL.CONVERSATION             its head, which holds the snapshot if that is small
//	part.PROTOCOL.CONVERSATION.NAME         the parts of a large snapshot, and of the journal
//	index.PROTOCOL.STATE.CONVERSATION.NAME  its entry in the index, if its state is listed
//
// Replacing the head by compare-and-swap is the commit. All that a head names is written
// before it under a name of its own, and is deleted only after a later head has let go of it.

const headsToken = "state."

const (
	// headHeader holds the state, the owner and the owner's count of its writes. So it also
	// tells a member its own write from another's, when the answer to it was lost.
	headHeader = "Lcc-Head"
	// linksHeader names the entry and the parts of a head that has any.
	linksHeader = "Lcc-Links"
	// reasonHeader holds the reason of a change in base64.
	reasonHeader = "Lcc-Reason"
)

var stateNames = [...]string{
	backend.Brief: "brief", backend.Waiting: "waiting", backend.Active: "active", backend.Parked: "parked", backend.Ended: "ended",
}

func isListed(state backend.State) bool {
	return state == backend.Waiting || state == backend.Active || state == backend.Parked
}

// A place makes the subjects of one machine.
type place struct {
	root                   string
	protocol, conversation string // as tokens
}

func (m *machines) place(h *streams.Home, conversation string) place {
	return place{h.Root, names.Token(m.endpoint.Protocol), names.Token(conversation)}
}

func (p place) head() string { return p.root + headsToken + p.protocol + "." + p.conversation }

func (p place) part(name string) string {
	return p.root + "part." + p.protocol + "." + p.conversation + "." + name
}

// entry takes the state and the name of an entry, as links hold them.
func (p place) entry(state, name string) string {
	return p.root + "index." + p.protocol + "." + state + "." + p.conversation + "." + name
}

// links says what a head names. An empty name stands for nothing.
type links struct {
	listed, entry string // the state and the name of its entry in the index
	journal       string // the last part of the journal
	snapshot      string // what the names of the snapshot's parts begin with
	parts         int    // how many those are
	// changedHands is set if more than one member has committed the machine. An earlier one may have died between its parts and its head.
	changedHands bool
}

func (l links) hasParts() bool { return l.journal != "" || l.parts > 0 }

func (l links) String() string {
	if l == (links{}) {
		return ""
	}
	return strings.Join([]string{l.listed, l.entry, l.journal, l.snapshot, strconv.Itoa(l.parts), strconv.FormatBool(l.changedHands)}, ",")
}

func parseLinks(text string) (links, error) {
	if text == "" {
		return links{}, nil
	}
	fields := strings.Split(text, ",")
	if len(fields) != 6 {
		return links{}, fmt.Errorf("got the links %q, want six fields", text)
	}
	parts, err := strconv.Atoi(fields[4])
	return links{fields[0], fields[1], fields[2], fields[3], parts, fields[5] == "true"}, err
}

// A version is what a [backend.Revision] holds. It has the links, so that a commit needs no read.
type version struct {
	seq    uint64 // of the head, or 0 if there is none
	writer backend.MemberID
	links
}

func (v version) revision() backend.Revision {
	if v.seq == 0 {
		return ""
	}
	return backend.Revision(strconv.FormatUint(v.seq, 10) + ":" + string(v.writer) + ":" + v.links.String())
}

func parseRevision(r backend.Revision) (v version, err error) {
	if r == "" {
		return version{}, nil
	}
	seq, rest, _ := strings.Cut(string(r), ":")
	writer, rest, _ := strings.Cut(rest, ":")
	v.writer = backend.MemberID(writer)
	v.seq, err = strconv.ParseUint(seq, 10, 64)
	if err == nil {
		v.links, err = parseLinks(rest)
	}
	if err != nil {
		return version{}, fmt.Errorf("lccnats: the revision %q is not of this store: %w", r, err)
	}
	return v, nil
}

// A head is what the headers of a machine's message say.
type head struct {
	version
	state  backend.State
	reason string
}

// headHeaders returns the headers of the head that replaces the one with a sequence number.
func headHeaders(c *backend.Change, writeID string, replaces uint64, l links) nats.Header {
	values := []string{strconv.FormatUint(replaces, 10), strconv.Itoa(int(c.State)) + "-" + writeID}
	header := nats.Header{jetstream.ExpectedLastSubjSeqHeader: values[:1:1], headHeader: values[1:]}
	if l != (links{}) {
		header.Set(linksHeader, l.String())
	}
	if c.Reason != "" {
		header.Set(reasonHeader, base64.StdEncoding.EncodeToString([]byte(c.Reason)))
	}
	if c.Keep > 0 {
		header[jetstream.MsgTTLHeader] = streams.Lifetime(c.Keep)
	}
	return header
}

// parseHead returns the zero head for the empty message.
func parseHead(msg *jetstream.RawStreamMsg) (head, error) {
	h := head{version: version{seq: msg.Sequence}}
	text := msg.Header.Get(headHeader)
	switch {
	case msg.Sequence == 0:
		return h, nil
	case text == "" && msg.Header.Get(jetstream.MsgTTLHeader) != "":
		// An earlier release wrote it, and gave a lifetime only to what was not running.
		h.state = backend.Ended
		return h, nil
	case text == "":
		h.state = backend.Active
		h.links = links{listed: stateNames[backend.Active], entry: inheritedEntry}
		return h, nil
	}
	fields := strings.Split(text, "-")
	state, badState := strconv.ParseUint(fields[0], 10, 8)
	reason, badReason := base64.StdEncoding.DecodeString(msg.Header.Get(reasonHeader))
	l, badLinks := parseLinks(msg.Header.Get(linksHeader))
	if len(fields) != 3 || badState != nil || int(state) >= len(stateNames) || badReason != nil || badLinks != nil {
		return head{}, fmt.Errorf("lccnats: the machine in the conversation %s has headers that cannot be read: %v", names.LastToken(msg.Subject), msg.Header)
	}
	return head{version{msg.Sequence, backend.MemberID(fields[1]), l}, backend.State(state), string(reason)}, nil
}
