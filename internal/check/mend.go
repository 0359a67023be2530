package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/parser"
)

// A hint offers a line only after a check with that line has shown that it mends the error, and brings no other.

// mends reports whether an amendment, in the allowed casts, leaves nothing wrong at the place of f, and nothing new elsewhere.
func (s *search) mends(f *finding, amendment explore.Amendment, allowed func(explore.Cast) bool) bool {
	if s.Protocol.Versions != nil {
		return false // no directive changes the versions that are already running
	}
	// All trials together may take a little longer than one check, and a few states each beyond that.
	const fewest = 5000
	options := s.checker.options
	options.States = min(options.States, max(fewest, options.States-s.checker.trialStates))
	options.Progress = nil
	trial := newChecker(explore.New(s.Protocol, amendment), options)
	left := trial.run(allowed).errors()
	s.checker.trialStates += trial.states
	return !slices.ContainsFunc(left, func(left *finding) bool {
		isLike := func(other *finding) bool { return other.kind == left.kind && other.places[0] == left.places[0] }
		return left.places[0] == f.places[0] || !slices.ContainsFunc(s.findings, isLike)
	})
}

func anyCast(explore.Cast) bool { return true }

// directiveFor returns the directive that lets messages be left unread, or nothing if none will do.
func (s *search) directiveFor(f *finding, messages []*model.Message) string {
	names := ""
	for i, m := range messages {
		if i > 0 {
			names += ", "
		}
		names += fmt.Sprintf("%s/%d", nameText(m.Name), len(m.Fields))
	}
	switch {
	case len(messages) == 0:
	case f.kind == Unread && s.mends(f, explore.Amendment{Late: messages}, anyCast):
		return "//lcc:late " + names
	case s.mends(f, explore.Amendment{Stale: messages}, anyCast):
		return "//lcc:stale " + names
	}
	return ""
}

// idleDirectiveFor returns the directive that lets the stuck agents of f be left where they are, or nothing if it will not do.
func (s *search) idleDirectiveFor(f *finding) string {
	var roles []*model.Role
	text := "//lcc:idle "
	for _, agent := range f.agents {
		if role := s.Agents[agent].Role; isAtOpening(f.node.world, agent) && !slices.Contains(roles, role) {
			if roles != nil {
				text += ", "
			}
			roles = append(roles, role)
			text += roleText(role)
		}
	}
	if roles == nil || !s.mends(f, explore.Amendment{Idle: roles}, anyCast) {
		return ""
	}
	return text
}

// suggestDeclaration adds the hint of ruling out the size of one role at which f was found, if that will do.
func (s *search) suggestDeclaration(f *finding, fault *diag.Diagnostic) {
	for i, role := range s.Protocol.Cast() {
		n, usual := s.Cast.Sizes[i], explore.UsualSize(role)
		if _, asked := s.checker.options.Agents.Of(role); n == usual || asked {
			continue
		}
		least, most, when := n+1, role.Max, fmt.Sprintf("there are always more than %d", n)
		if n == 0 {
			when = "somebody is always cast"
		} else if n > usual {
			least, most, when = role.Min, n-1, fmt.Sprintf("there are never more than %d", n-1)
		}
		allowed := func(cast explore.Cast) bool {
			return least <= cast.Sizes[i] && cast.Sizes[i] <= cmp.Or(most, cast.Sizes[i])
		}
		if s.mends(f, explore.Amendment{}, allowed) {
			line := declaration(role, least, most)
			fault.Hint += fmt.Sprintf("\nif %s as %s, declare %s", when, role, line)
			fault.WithFix(diag.Fix{Kind: diag.Declare, Old: role.Name, New: line})
			return
		}
	}
}

func declaration(role *model.Role, least, most int) string {
	kind := cmp.Or(role.Kind, "necessary")
	if kind == "optional" && least > 0 {
		kind = "necessary"
	}
	switch {
	case !role.Family:
		return fmt.Sprintf("r(%s, %s)", roleText(role), kind)
	case most == 0:
		return fmt.Sprintf("r(%s, %s, %d)", roleText(role), kind, least)
	}
	return fmt.Sprintf("r(%s, %s, %d, %d)", roleText(role), kind, least, most)
}

func roleText(role *model.Role) string { return nameText(role.Name) }

func nameText(name string) string { return (&parser.Term{Kind: parser.Atom, Text: name}).String() }
