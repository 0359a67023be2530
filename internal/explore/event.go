package explore

import (
	"cmp"
	"strings"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
)

// EventKind says what an Event is.
type EventKind int

// The kinds of event.
const (
	Sends   EventKind = iota
	Takes             // a message from its mailbox
	Asks              // a goal of the handler
	Decides           // Text is the name of the move
	Tests             // unknown data, where the answer matters
	Fires             // a timer is true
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
		if e.Text, e.Peer = letter.format(r.names), r.names[letter.To]; e.Kind == Takes {
			e.Peer = r.names[letter.From]
		}
	}
	r.step.Events = append(r.step.Events, e)
}

// Name returns the name of the message.
func (l *Letter) Name() string {
	if l.Message == nil || l.Message.IsUnlisted() {
		return "a message"
	}
	return atomText(l.Message.Name)
}

// IsLate reports whether the message may be left unread.
func (l *Letter) IsLate() bool { return l.Message != nil && l.Message.Late }

// format returns the message in LCC syntax, with a variable for each argument that is unknown.
func (l *Letter) format(names []string) string {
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

// sketch returns what the spec writes for a value that is not tracked.
func sketch(e *model.Expr) string {
	switch e.Kind {
	case model.Use:
		name, _, _ := strings.Cut(e.Var.Name, "#")
		return name
	case model.IntLit:
		return integer(e.Int).format(nil, "")
	case model.AtomLit:
		return atomText(e.Text)
	case model.TextLit:
		return (&value{kind: stringValue, text: e.Text}).format(nil, "")
	case model.Compound:
		args := make([]string, len(e.Args))
		for i, arg := range e.Args {
			args[i] = sketch(arg)
		}
		return atomText(e.Text) + "(" + strings.Join(args, ", ") + ")"
	}
	return "_"
}
