package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/lccgen/lccgen/lcc/backend"
	"github.com/lccgen/lccgen/lcc/internal/jsontext"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
	"github.com/lccgen/lccgen/lcc/version"
)

// A Version is what a packet says of the code that wrote it: the fingerprint of its protocol, and then those
// of the versions which that follows directly, with spaces between. It is empty if the packet does not say.
type Version string

// VersionOf is empty for a protocol that holds only some sides of its conversations. Its peers are made from other specs by design.
func VersionOf(p *machine.Protocol) Version {
	if slices.ContainsFunc(p.Roles, func(role machine.RoleSpec) bool { return !role.IsAlias() && len(role.States) == 0 }) {
		return ""
	}
	text := p.Fingerprint
	for _, old := range p.Follows {
		text += " " + old.Fingerprint
	}
	return Version(text)
}

// Followed returns the fingerprints that the writer follows directly.
func (v Version) Followed() []string {
	_, rest, _ := strings.Cut(string(v), " ")
	return strings.Fields(rest)
}

// Writer returns the fingerprint of the code that wrote the packet, or "".
func (v Version) Writer() string {
	fingerprint, _, _ := strings.Cut(string(v), " ")
	return fingerprint
}

// Headers returns those of a packet that has no others, or nil for no version.
func (v Version) Headers() Headers {
	if v == "" {
		return nil
	}
	return Headers{backend.VersionHeader: string(v)}
}

// An Author says who wrote a message, as its reader sees it.
type Author uint8

const (
	// SameVersion is code of the reader's version, or code that names none.
	SameVersion Author = iota
	// Mailbox is the reader itself or a version that it follows, which has stored a message after checking it.
	Mailbox
	// LinkedVersion is code that follows the reader's version, or that this follows.
	LinkedVersion
	// OtherVersion is code that has not been checked against the reader's.
	OtherVersion
)

// AuthorFor returns what the writer of a packet is to a reader.
func (v Version) AuthorFor(reader *machine.Protocol) Author {
	switch writer := v.Writer(); {
	case writer == "" || writer == reader.Fingerprint || VersionOf(reader) == "":
		return SameVersion
	case version.Path(reader.Follows, writer) != nil || slices.Contains(v.Followed(), reader.Fingerprint):
		return LinkedVersion
	}
	return OtherVersion
}

// IsBoundBy reports whether the author can send only what the reader's own spec has it send.
func (a Author) IsBoundBy(reader *machine.Protocol) bool {
	return a == SameVersion && reader.Follows == nil
}

// arrangeByPlace reports whether the arguments of a message are to be read by their places, since a version
// has other names for them. Go code writes them in order. Those of any other writer it puts in order.
func arrangeByPlace(args []namedValue, p *machine.Protocol, envelope machine.AnyEnvelope, author Author) bool {
	// A journal keeps mail as it was first written, perhaps by a version that the spec has since ceased to follow.
	if author == LinkedVersion || author == Mailbox {
		return true
	}
	if p.Follows == nil {
		return false
	}
	for _, names := range version.OldArguments(p.Follows, p.Messages[envelope.Head().Kind]) {
		place := func(arg namedValue) int { return slices.Index(names, string(arg.name)) }
		byPlace := func(a, b namedValue) int { return place(a) - place(b) }
		isUnknown := func(arg namedValue) bool {
			return !slices.ContainsFunc(machine.Fields(envelope), func(f machine.Field) bool { return f.Name == string(arg.name) })
		}
		sorted := slices.SortedFunc(slices.Values(args), byPlace)
		hasOldNames := slices.EqualFunc(sorted, names, func(arg namedValue, name string) bool { return string(arg.name) == name })
		// If two arguments have swapped names, only the order tells which version is meant.
		if hasOldNames && (slices.IsSortedFunc(args, byPlace) || slices.ContainsFunc(args, isUnknown)) {
			copy(args, sorted)
			return true
		}
	}
	return false
}

// RoleIn returns the role in which an opening casts an agent, or "". It needs no protocol.
func RoleIn(opening []byte, agent value.ID) string {
	var o struct {
		Cast map[string][]value.ID `json:"cast"`
	}
	_ = json.Unmarshal(opening, &o)
	for role, ids := range o.Cast {
		if slices.Contains(ids, agent) {
			return role
		}
	}
	return ""
}

// CanBeTakenOver reports whether the snapshot is of a protocol, or of a version that it follows.
func (s *Snapshot) CanBeTakenOver(p *machine.Protocol) bool {
	return s.Began == 0 || s.Fingerprint == p.Fingerprint || version.Path(p.Follows, s.Fingerprint) != nil
}

// TakeOver makes the snapshot one of a protocol, unless it is. After an error it is unchanged.
func (s *Snapshot) TakeOver(p *machine.Protocol, now Instant) error {
	if !s.CanBeTakenOver(p) {
		return rules.OtherVersion(p.Name, s.Fingerprint, p.Fingerprint)
	}
	t := version.Takeover{Path: version.Path(p.Follows, s.Fingerprint), Role: s.Role, Now: now.Time()}
	if s.Began == 0 || t.Path == nil {
		return nil
	}
	if lanes := s.Lanes; lanes != nil {
		t.InUse = func(lane int, _ string) bool {
			return slices.Contains(lanes.Live, lane) || lane < len(lanes.Children) && lanes.Children[lane] > 0
		}
	}
	if s.Machine != nil {
		converted, err := convertVariables(&t, s.Machine)
		if err != nil {
			return fmt.Errorf("%w: %w", rules.OtherVersion(p.Name, s.Fingerprint, p.Fingerprint), err)
		}
		s.Machine = converted
	}
	states := s.States
	s.States = nil
	for _, old := range states {
		name, _ := t.State(old.Name)
		s.States = append(s.States, &machine.StateSpec{Name: name})
	}
	s.Fingerprint = p.Fingerprint
	return nil
}

func convertVariables(t *version.Takeover, text []byte) ([]byte, error) {
	var variables version.Variables
	if err := json.Unmarshal(text, &variables); err != nil {
		return nil, err
	}
	variables, err := t.Convert(variables)
	if err != nil {
		return nil, err
	}
	return jsontext.Append(nil, &variables)
}
