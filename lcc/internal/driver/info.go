package driver

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// Package lcc documents the types in this file.

// A Status says what a machine needs next.
type Status uint8

// The statuses.
const (
	Runnable Status = iota
	Waiting
	Idle
	Finished
	Failed
	Retrying
	Parked
)

var statusNames = []string{"runnable", "waiting", "idle", "finished", "failed", "retrying", "parked"}

func (s Status) String() string {
	if s > Parked {
		return fmt.Sprintf("Status(%d)", uint8(s))
	}
	return statusNames[s]
}

// MarshalText returns the name of the status.
func (s Status) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText sets s to the status of the given name.
func (s *Status) UnmarshalText(name []byte) error {
	i := slices.Index(statusNames, string(name))
	if i < 0 {
		return fmt.Errorf("lcc: there is no status %q", name)
	}
	*s = Status(i)
	return nil
}

// Ended reports whether the machine has finished or failed.
func (s Status) Ended() bool { return s == Finished || s == Failed }

var statuses = [...]Status{
	rules.Idle: Idle, rules.IdleAsking: Idle, rules.Waiting: Waiting, rules.Asking: Waiting,
	rules.Busy: Runnable, rules.Ended: Finished,
}

// StatusOf returns the status of a machine that is in memory.
func StatusOf(m machine.Machine) Status {
	if m.Status().Err != nil {
		return Failed
	}
	return StatusWhen(m.Status().Activity)
}

// StatusWhen returns the status of a machine that has not failed.
func StatusWhen(activity rules.Activity) Status { return statuses[activity] }

// A MachineInfo says where one agent stands in one conversation.
type MachineInfo struct {
	Protocol     string                `json:"protocol"`
	Conversation string                `json:"conversation"`
	Agent        value.ID              `json:"agent"`
	Role         string                `json:"role"`
	Starter      bool                  `json:"starter"`
	Cast         map[string][]value.ID `json:"cast,omitempty"`
	Headers      map[string]string     `json:"headers,omitempty"`
	Version      string                `json:"version,omitzero"`

	Status   Status    `json:"status"`
	Outcome  string    `json:"outcome,omitzero"`
	Since    time.Time `json:"since,omitzero"`
	Places   []Place   `json:"places,omitempty"`
	Awaits   []Await   `json:"awaits,omitempty"`
	Asking   bool      `json:"asking,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`

	Method   string `json:"method,omitzero"`
	Attempts int    `json:"attempts,omitzero"`
	Error    string `json:"error,omitzero"`

	Variables map[string]json.RawMessage `json:"variables,omitempty"`
	Unread    []Mail                     `json:"unread,omitempty"`
}

// A Place is a state, and where the spec has it.
type Place struct {
	State string `json:"state"`
	Line  string `json:"line,omitzero"`
	Text  string `json:"text,omitzero"`
}

// An Await is a message that a machine would take.
type Await struct {
	Message string     `json:"message"`
	Role    string     `json:"role"`
	Agents  []value.ID `json:"agents,omitempty"`
	Outside bool       `json:"outside,omitzero"`
}

// Mail is a message that has not been read.
type Mail struct {
	From    value.ID        `json:"from,omitzero"`
	Message string          `json:"message"`
	Args    json.RawMessage `json:"args,omitempty"`
}

// SetPlaces says that the machine is in some states. Its status, cast and variables must have been set.
func (info *MachineInfo) SetPlaces(states []*machine.StateSpec, hasEnded func(value.ID) bool) {
	for _, state := range states {
		info.Places = append(info.Places, Place{state.Name, state.Line, state.Text})
		if info.Status != Waiting && info.Status != Idle {
			continue
		}
		for _, awaited := range state.Awaits {
			agents := slices.Clone(info.Cast[awaited.Role])
			var sender value.ID
			if json.Unmarshal(info.Variables[awaited.Sender], &sender) == nil {
				agents = []value.ID{sender}
			}
			agents = slices.DeleteFunc(agents, func(id value.ID) bool { return id == info.Agent || hasEnded(id) })
			info.Awaits = append(info.Awaits, Await{awaited.Message, awaited.Role, agents, awaited.Outside})
		}
	}
}

func (info *MachineInfo) casts(agent value.ID) bool {
	for _, ids := range info.Cast {
		if slices.Contains(ids, agent) {
			return true
		}
	}
	return false
}

// Identify returns what a cast says of one of its agents.
func Identify(conversation string, cast *machine.Cast, agent int) MachineInfo {
	info := MachineInfo{
		Protocol: cast.Protocol.Name, Version: cast.Protocol.Fingerprint, Conversation: conversation, Agent: cast.IDs[agent], Role: cast.Spec(agent).Name,
		Starter: agent == cast.Starter, Cast: make(map[string][]value.ID),
	}
	for role, spec := range cast.Protocol.Roles {
		if !spec.IsAlias() {
			info.Cast[spec.Name] = slices.Clone(cast.Players(machine.Role(role)))
		}
	}
	return info
}

// Describe adds all that a machine in memory can tell. The logic is nil until it is built.
func (info *MachineInfo) Describe(m machine.Machine, logic machine.Logic, cast *machine.Cast, shared *machine.Shared) {
	info.Status = StatusOf(m)
	if info.Status.Ended() {
		info.DescribeEnd(logic, m.Status().Err)
		return
	}
	if logic != nil {
		info.Variables = valuesOf(logic.Visit, func(_ string, t reflect.Type) bool { return !m.InCall() || value.IsImmutable(t) })
	}
	for _, envelope := range m.Save().Mail {
		h := envelope.Head()
		args, _ := json.Marshal(valuesOf(func(visit machine.Visitor) { envelope.Content().Visit(h.Kind, visit) }, nil)) // its parts are JSON
		mail := Mail{Message: cast.Protocol.Messages[h.Kind], Args: args}
		if h.From != 0 {
			mail.From = cast.IDs[h.From.Agent()]
		}
		info.Unread = append(info.Unread, mail)
	}
	info.Asking = m.AsksHandler()
	if deadline, ok := m.Deadline(); ok {
		info.Deadline = deadline
	}
	info.SetPlaces(m.States(), func(id value.ID) bool {
		agent := cast.Number(id)
		if agent < 0 {
			return true
		}
		ended, _ := shared.EndOf(agent)
		return ended
	})
}

// DescribeEnd says that the machine has ended. The logic may be nil.
func (info *MachineInfo) DescribeEnd(logic machine.Logic, failure error) {
	info.Status = Finished
	if logic != nil {
		info.Variables = valuesOf(logic.Visit, func(name string, _ reflect.Type) bool { return machine.OutlastsEnd(name) })
	}
	if failure == nil {
		info.SetOutcome()
		return
	}
	info.Status = Failed
	info.Error = failure.Error()
	if located, ok := failure.(*rules.Error); ok {
		info.Error = located.Err.Error()
		if located.State != "" {
			info.Places = []Place{{State: located.State}}
		}
	}
}

// SetOutcome takes the outcome of a machine that has finished from its variables.
func (info *MachineInfo) SetOutcome() {
	_ = json.Unmarshal(info.Variables["@result"], &info.Outcome) // logic that is not generated has none
}

// DescribeSetback says that a call is being repeated, unless the setback is nil.
func (info *MachineInfo) DescribeSetback(setback *Setback) {
	if setback != nil && !info.Status.Ended() {
		info.Status = Retrying
		info.Since = setback.Since
		info.Method = setback.Call.Method
		info.Attempts = setback.Call.Attempt
		info.Error = setback.Err.Error()
	}
}

// valuesOf returns the JSON of the values that are shown, wanted and not zero. It leaves out those that have none.
func valuesOf(show func(machine.Visitor), wanted func(name string, t reflect.Type) bool) map[string]json.RawMessage {
	values := make(map[string]json.RawMessage)
	show(func(name string, pointer any) {
		_, unused := pointer.(machine.Unused)
		if unused || wanted != nil && (!wanted(name, reflect.TypeOf(pointer).Elem()) || value.IsZero(pointer)) || value.CheckPortable(pointer) != nil {
			return
		}
		if text, err := value.AppendJSON(nil, pointer); err == nil {
			values[name] = text
		}
	})
	return values
}
