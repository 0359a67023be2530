package ctl

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/lccgen/lccgen/lcc"
)

const (
	// longestValue is how many characters of a value are shown.
	longestValue = 200
	mostUnread   = 10
)

// A sheet is text in sections, each a title over labelled lines.
type sheet struct{ strings.Builder }

func (s *sheet) section(title string) {
	if s.Len() > 0 {
		s.WriteString("\n")
	}
	s.WriteString(title + "\n")
}

// field prints nothing if there is no line.
func (s *sheet) field(label string, lines ...string) {
	for _, line := range lines {
		if line != "" {
			fmt.Fprintf(s, "  %-10s %s\n", label, line)
			label = ""
		}
	}
}

// describe returns what show prints. complete is set if the machines are all that have the conversation's id.
func describe(machines []lcc.MachineInfo, complete bool, now time.Time) string {
	var s sheet
	var protocols []string
	for _, m := range machines {
		if !slices.Contains(protocols, m.Protocol) {
			protocols = append(protocols, m.Protocol)
		}
	}
	// Conversations of different protocols may have the same id.
	for _, protocol := range protocols {
		own := slices.DeleteFunc(slices.Clone(machines), func(m lcc.MachineInfo) bool { return m.Protocol != protocol })
		s.conversation(own, complete)
		for _, m := range own {
			s.machine(m, now)
		}
	}
	return s.String()
}

func (s *sheet) conversation(machines []lcc.MachineInfo, complete bool) {
	s.section(fmt.Sprintf("Conversation %s of %s: %s", name(machines[0].Conversation), name(machines[0].Protocol), tally(machines)))
	headers := map[string]string{}
	cast := map[string][]lcc.ID{}
	stored := map[lcc.ID]bool{}
	for _, m := range machines {
		maps.Copy(headers, m.Headers)
		maps.Copy(cast, m.Cast)
		stored[m.Agent] = true
	}
	var roles []string
	var absent []lcc.ID
	for _, role := range slices.Sorted(maps.Keys(cast)) {
		roles = append(roles, name(role)+": "+cmp.Or(names(cast[role]), "nobody"))
		absent = append(absent, slices.DeleteFunc(slices.Clone(cast[role]), func(id lcc.ID) bool { return stored[id] })...)
	}
	s.field("cast", roles...)
	if complete && len(absent) > 0 {
		s.field("not begun", names(absent)+" (not needed yet, or not served)")
	}
	s.field("headers", assignments(headers, prose)...)
	s.field("version", versions(machines)...)
}

// versions names the agents of each version, unless all have the same.
func versions(machines []lcc.MachineInfo) (lines []string) {
	agents := map[string][]lcc.ID{}
	for _, m := range machines {
		agents[m.Version] = append(agents[m.Version], m.Agent)
	}
	if len(agents) == 1 {
		return []string{prose(machines[0].Version)}
	}
	for _, version := range slices.Sorted(maps.Keys(agents)) {
		lines = append(lines, cmp.Or(prose(version), unknownVersion)+": "+names(agents[version]))
	}
	return lines
}

// tally counts the machines by their statuses, the most alarming first.
func tally(machines []lcc.MachineInfo) string {
	counts := map[lcc.Status]int{}
	for _, m := range machines {
		counts[m.Status]++
	}
	var parts []string
	for _, status := range []lcc.Status{lcc.Parked, lcc.Failed, lcc.Retrying, lcc.Runnable, lcc.Waiting, lcc.Idle, lcc.Finished} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprint(counts[status], " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

func (s *sheet) machine(m lcc.MachineInfo, now time.Time) {
	s.section(title(m))
	s.field("why", prose(m.Error))
	s.field("outcome", prose(m.Outcome))
	if m.Attempts > 0 {
		s.field("attempts", fmt.Sprintf("%d of %s", m.Attempts, name(m.Method)))
	}
	if !m.Since.IsZero() {
		s.field("since", moment(m.Since, now))
	}
	for _, place := range m.Places {
		if place.Line == "" {
			s.field("state", name(place.State))
		} else {
			s.field("state", name(place.State)+", at "+prose(place.Line), prose(place.Text))
		}
	}
	s.field("waits for", waits(m)...)
	if !m.Deadline.IsZero() {
		s.field("deadline", moment(m.Deadline, now))
	}
	s.field("unread", unread(m.Unread)...)
	variables := maps.Clone(m.Variables)
	// These have lines of their own.
	for _, key := range []string{"@state", "@lanes", "@result"} {
		delete(variables, key)
	}
	s.field("variables", assignments(variables, value)...)
}

func title(m lcc.MachineInfo) string {
	role := ""
	switch {
	case m.Starter:
		role = "(" + name(m.Role) + ", the starter)"
	case m.Role != "":
		role = "(" + name(m.Role) + ")"
	}
	status := m.Status.String()
	if m.Status == lcc.Parked || m.Status == lcc.Failed || m.Status == lcc.Retrying {
		status = strings.ToUpper(status)
	}
	return words(name(m.Agent), role) + ": " + status
}

func unread(mail []lcc.Mail) (lines []string) {
	for _, m := range mail[:min(len(mail), mostUnread)] {
		from := "outside"
		if m.From != "" {
			from = name(m.From)
		}
		lines = append(lines, words(name(m.Message), "from", from, value(m.Args)))
	}
	if len(mail) > mostUnread {
		lines = append(lines, "and "+count(len(mail)-mostUnread, "more message"))
	}
	return lines
}

func assignments[T any](values map[string]T, format func(T) string) (lines []string) {
	width := 0
	for key := range values {
		width = max(width, min(utf8.RuneCountInString(name(key)), widestColumn))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		lines = append(lines, fmt.Sprintf("%-*s = %s", width, name(key), format(values[key])))
	}
	return lines
}

func value(text json.RawMessage) string {
	var compact bytes.Buffer
	if json.Compact(&compact, text) == nil {
		text = compact.Bytes()
	}
	if utf8.RuneCount(text) > longestValue {
		return excerpt(string(text), longestValue) + " (" + count(len(text), "byte") + ")"
	}
	return prose(string(text))
}
