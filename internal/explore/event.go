package explore

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// EventKind says what an Event is.
type EventKind int

// The kinds of event.
const (
	Sends    EventKind = iota
	Takes              // a message from its mailbox
	Asks               // a goal of the handler
	Decides            // Text is the name of the move
	Tests              // unknown data, where the answer matters
	Fires              // a timer is true
	Supposes           // Text says what is tried for an unknown value, or what else is worth a row
	Drops              // a stale message
	Finishes           // Text is the outcome, if a never directive names the role
	Upgrades           // Text names the version that the agent goes on in
	Stops              // the agent fails, for the reason in Text if there is one
)

// An Event is one thing that an agent does in a step.
type Event struct {
	Kind  EventKind
	Agent string
	Peer  string // the receiver of what it sends, or the sender of what it takes
	Pos   diag.Pos
	Text  string // LCC

	Letter *Letter
	Op     *model.Op
	Holds  bool
	Open   bool // the other answer was possible too
}

func (r *run) tell(e Event) {
	if r.names == nil {
		return
	}
	e.Agent = r.names[r.self]
	if letter := e.Letter; letter != nil {
		e.Text = r.describe(r.names, letter)
		e.Peer = letter.sender(r.names)
		if e.Kind == Sends {
			e.Agent = e.Peer
			e.Peer = r.names[letter.To]
		}
	}
	r.step.Events = append(r.step.Events, e)
}

func (l *Letter) sender(names []string) string {
	if l.outside != nil {
		return l.outside.Name
	}
	return names[l.From]
}

func (r *run) describe(names []string, letter *Letter) string {
	known := *letter
	known.args, _ = r.known.resolveAll(letter.args)
	return known.Format(names)
}

// Name returns the name of the message.
func (l *Letter) Name() string {
	if l.Message == nil || l.Message.IsUnlisted() {
		return "a message"
	}
	return atomText(l.Message.Name)
}

// Format returns the message in LCC syntax, with a variable for each argument that is unknown.
func (l *Letter) Format(names []string) string {
	if l.Message == nil {
		return sketch(l.Op.Args[0])
	}
	args := make([]string, len(l.args))
	for i, arg := range l.args {
		unknown := cmp.Or(l.Message.Fields[i].Name, "_")
		if l.Op.Route.Message != nil {
			unknown = sketch(l.Op.Args[i])
		}
		args[i] = arg.format(names, unknown)
	}
	switch {
	case l.Message.IsUnlisted():
		return args[0]
	case len(args) == 0:
		return l.Name()
	}
	return l.Name() + "(" + strings.Join(args, ", ") + ")"
}

// Sketch returns the message that a receive waits for, as the spec writes it.
func Sketch(r *model.Receive) string {
	if r.Message == nil {
		return "a message"
	}
	return SketchMessage(r.Message, r.Args)
}

// SketchMessage returns a message with its arguments as the spec writes them.
func SketchMessage(m *model.Message, args []*model.Expr) string { return sketchCompound(m.Name, args) }

// Sketch returns the message as its send has it.
func (l *Letter) Sketch() string {
	if l.Op.Route.Message == nil {
		return sketch(l.Op.Args[0])
	}
	return SketchMessage(l.Message, l.Op.Args)
}

// Brief returns the name of the message, and its arguments too if something depends on them.
func (l *Letter) Brief(names []string) string {
	if slices.ContainsFunc(l.args, func(v *value) bool { return v != nil }) {
		return l.Format(names)
	}
	return l.Name()
}

// sketch returns what the spec writes for a value that is not tracked.
func sketch(e *model.Expr) string {
	switch {
	case e.Var != nil:
		return e.Var.SpecName()
	case e.Kind == model.TextLit:
		return strconv.Quote(e.Text)
	case e.IsLiteral():
		return constant(e, nil).format(nil, "")
	case e.IsEmptyList():
		return "[]"
	case e.Kind == model.Compound:
		return sketchCompound(e.Text, e.Args)
	}
	return "_"
}

func sketchCompound(name string, args []*model.Expr) string {
	if len(args) == 0 {
		return atomText(name)
	}
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = sketch(arg)
	}
	return atomText(name) + "(" + strings.Join(texts, ", ") + ")"
}
