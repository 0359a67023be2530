package upgrade

import (
	"cmp"
	"slices"

	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/takeover"
)

const sideBySide = "serve the two versions side by side until the old conversations have ended"

// A fit looks for what one version has stored or agreed on, and the next has no place for. That needs no search.
type fit struct {
	old    *model.Predecessor
	next   *model.Protocol
	faults *diag.List
}

func (f fit) check() {
	old, next, faults := f.old, f.next, f.faults
	for i, name := range old.Deploy {
		if role := roleNamed(next, name); role == nil || role.Machine == nil {
			faults.Errorf(old.Pos, "the order of deployment names %q, which is not a role of the cast", name).Suggest(name, mapped(next.Cast(), (*model.Role).String))
		} else if slices.Index(old.Deploy, name) < i {
			faults.Errorf(old.Pos, "the order of deployment names %s twice", name)
		}
	}
	f.checkRoles()
	f.checkMessages()
	for _, t := range old.Takeovers {
		// A value of another type leaves the states that hold it with no counterpart, which is then no news.
		if f.checkValues(t) {
			f.checkStates(t)
		}
		f.checkNotices(t)
		f.checkOutside(t)
	}
}

func (f fit) checkRoles() {
	for _, old := range f.old.Roles {
		switch role := roleNamed(f.next, old.Name); {
		case role == nil && (old.IsAlias() || old.Outside):
		case role == nil:
			f.faults.Errorf(old.Pos, "the new version has no role %s, which stored casts have", old).WithHint(sideBySide)
		case role.Outside != old.Outside || (role.Machine == nil) != (old.Machine == nil) || !sameRoles(role.Always, old.Always) || !sameRoles(role.Within, old.Within):
			f.faults.Errorf(role.Pos, "%s is played by others than in the old version", role).WithNote(old.Pos, "it was this").WithHint(sideBySide)
		case !admitsAll(role, old):
			f.faults.Errorf(role.Pos, "the role %s refuses some casts that the old version may have stored", role).WithNote(old.Pos, "it was this").WithHint(sideBySide)
		}
	}
	for _, role := range f.next.Cast() {
		if roleNamed(f.old.Protocol, role.Name) == nil {
			f.faults.Errorf(role.Pos, "the role %s is new, and no stored cast has it", role).WithHint(sideBySide)
		}
	}
}

func sameRoles(a, b []*model.Role) bool {
	isMissing := func(role *model.Role) bool {
		return !slices.ContainsFunc(b, func(other *model.Role) bool { return other.Name == role.Name })
	}
	return len(a) == len(b) && !slices.ContainsFunc(a, isMissing)
}

func admitsAll(role, old *model.Role) bool {
	isNew := func(id string) bool { return !slices.Contains(old.Named, id) }
	return role.Min <= old.Min && (role.Max == 0 || old.Max != 0 && role.Max >= old.Max) && !slices.ContainsFunc(role.Named, isNew)
}

func messageLike(p *model.Protocol, like *model.Message) *model.Message {
	if i := slices.IndexFunc(p.Messages, func(m *model.Message) bool { return m.String() == like.String() }); i >= 0 {
		return p.Messages[i]
	}
	return nil
}

func fieldNames(m *model.Message) (names []string) {
	for _, field := range m.Fields {
		names = append(names, field.Name)
	}
	return names
}

// checkMessages compares the messages that both versions have. Between versions, an argument is known by its place.
func (f fit) checkMessages() {
	onlyRenamed := !slices.ContainsFunc(f.old.Takeovers, func(t *model.Takeover) bool { return !t.Alike })
	for _, old := range f.old.Messages {
		m := messageLike(f.next, old)
		if m == nil {
			continue
		}
		// Variables that have only swapped names are harmless. A handler knows the names that a directive gives, so those are not.
		if moved := slices.Index(takeover.Places(fieldNames(old), fieldNames(m)), -1); moved >= 0 && (!onlyRenamed || m.Declared) {
			f.faults.Errorf(m.Pos, "the argument %s of %s has changed places, so one version would take it for another", cmp.Or(old.Fields[moved].Name, m.Fields[moved].Name), m).
				WithNote(old.Pos, "it was this").WithHint("keep the order, or give the message another name")
			continue
		}
		for i, field := range m.Fields {
			what := describeArgument(m, i)
			change := compareTypes(old.Fields[i].Type, field.Type)
			if change.lost != "" {
				f.faults.Errorf(m.Pos, "%s %s", what, change.lost).WithNote(old.Pos, "it was this").WithHint("give the message another name, or %s", sideBySide)
			} else if change.added != "" {
				f.faults.Warnf(m.Pos, "%s has gained the field %s, so the message waits at a process of the old version until that is replaced", what, change.added).
					WithHint("deploy the roles that receive it first")
			}
		}
	}
}

// checkValues reports whether the variables and the outputs of a machine have kept their types.
func (f fit) checkValues(t *model.Takeover) (ok bool) {
	ok = true
	changed := map[string]bool{}
	compare := func(name string, pos diag.Pos, old, next *model.Type) {
		if change := compareTypes(old, next); change.lost != "" && !changed[name] {
			ok = false
			changed[name] = true
			f.faults.Errorf(cmp.Or(pos, t.New.Role.Pos), "the value %s, which %s stores, %s", name, t.New.Role, change.lost).WithHint(sideBySide)
		}
	}
	for _, s := range t.Old.States {
		if counterpart := t.Counterparts[s]; counterpart != nil {
			for _, v := range counterpart.Values {
				if v.Value.Var != nil {
					compare(v.Slot.SpecName(), v.Slot.Pos, v.Value.Var.Type, v.Slot.Type)
				}
			}
			continue
		}
		for _, old := range t.Old.Slots {
			for _, slot := range t.New.Slots {
				if s.IsLive(old) && slot.Name == old.Name && slot.Owner == old.Owner {
					compare(slot.SpecName(), slot.Pos, old.Type, slot.Type)
				}
			}
		}
	}
	for _, stack := range t.Old.Stacks {
		for i, frame := range cmp.Or(t.Stacks[stack], &model.Stack{}).Frames {
			for j, slot := range frame.Saved {
				compare(slot.SpecName(), slot.Pos, stack.Frames[i].Saved[j].Type, slot.Type)
			}
		}
	}
	for _, old := range t.Old.Outputs {
		if out := t.Outputs[old]; out != nil {
			compare(out.Name, diag.Pos{}, old.Type, out.Type)
		} else {
			f.faults.Errorf(t.New.Role.Pos, "the output %s, which %s stores when it ends, has no sure place in the new version", old.Name, t.Old.Role).
				WithHint("keep its name and its place, or %s", sideBySide)
		}
	}
	return ok
}

func (f fit) checkStates(t *model.Takeover) {
	const mostNotes = 5
	var fault *diag.Diagnostic
	for _, s := range t.Old.States {
		if t.Counterparts[s] != nil {
			continue
		}
		why := "no state of the new version has the same past or the same future"
		if slot := t.Lacking[s]; slot != nil {
			why = "the new version needs " + slot.SpecName() + " there, and the old one stores nothing that is sure to be the same"
		}
		if fault == nil {
			fault = f.faults.Errorf(s.Pos, "%s may be stored in the state %s, which has no counterpart: %s", t.Old.Role, s.Name, why).
				WithHint("change either what comes before this place or what comes after it in one version, not both; or %s", sideBySide)
		} else if len(fault.Notes) < mostNotes {
			fault.WithNote(s.Pos, "nor has %s", s.Name)
		}
	}
}

// checkNotices looks for what one version counts on being told, and the other does not tell.
func (f fit) checkNotices(t *model.Takeover) {
	role := t.New.Role
	if t.New.Eager() && !t.Old.Eager() {
		f.faults.Errorf(role.Pos, "%s now acts before any message reaches it, but the old version does not tell it that a conversation has begun", role).WithHint(sideBySide)
	}
	for _, old := range f.old.Cast() {
		peer := roleNamed(f.next, old.Name)
		switch {
		case peer == nil:
		case t.New.Watches(peer) && !t.Old.Hears(old):
			f.faults.Errorf(role.Pos, "%s now waits for %s to be gone, but in the old version %s does not tell it of its end", role, peer, peer).WithHint(sideBySide)
		case t.Old.Watches(old) && !t.New.Hears(peer):
			f.faults.Errorf(t.Old.Role.Pos, "%s waits for %s to be gone, but in the new version %s does not tell it of its end", role, peer, peer).WithHint(sideBySide)
		}
	}
}

// checkOutside looks for a message from outside that may be stored, and that the new machine cannot read.
func (f fit) checkOutside(t *model.Takeover) {
	readable := t.New.OutsideMessages(t.New.States[0])
	for _, old := range t.Old.OutsideMessages(t.Old.States[0]) {
		if !slices.Contains(readable, messageLike(f.next, old)) {
			f.faults.Errorf(old.Pos, "%s may have a stored %s from outside, which the new version does not receive", t.Old.Role, old).
				WithHint("keep a receive for it, or %s", sideBySide)
		}
	}
}
