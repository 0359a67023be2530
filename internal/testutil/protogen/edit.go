package protogen

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// An Edit is a protocol before and after a change.
type Edit struct {
	Kind     string
	Old, New string
}

// An editor changes the text that a writer has made.
type editor struct {
	*rand.Rand
	spec string
}

// An editKind returns the old spec too, since some must prepare that.
type editKind struct {
	name string
	make func(editor) (old, next string)
}

var harmlessKinds = []editKind{
	{"rename variables", editor.renameVariables},
	{"change a timeout", editor.changeTimeout},
	{"add a branch that the peer accepts", editor.addAcceptedBranch},
}

var otherKinds = []editKind{
	{"add a goal", editor.addGoal},
	{"add a message", editor.addMessage},
	{"add a branch to both sides", editor.addBranch},
	{"make a send one branch of a new decision", editor.addDecision},
	{"add a timeout", editor.addTimeout},
	{"remove a message", editor.removeMessage},
	{"rename a message", editor.renameMessage},
	{"swap two messages", editor.swapMessages},
	{"change a number", editor.changeNumber},
}

// HarmlessEdit returns a change of a kind that can always be deployed. Its specs are equal if it has found nothing to change.
func HarmlessEdit(spec string, seed uint64) Edit { return edit(spec, seed, harmlessKinds) }

// AnyEdit is like HarmlessEdit for a change of any kind. It often renames the variables as well.
func AnyEdit(spec string, seed uint64) Edit {
	e := edit(spec, seed, slices.Concat(harmlessKinds, otherKinds, otherKinds))
	if again := (editor{rand.New(rand.NewPCG(seed, 3)), e.New}); again.IntN(2) == 0 {
		e.Kind += ", and rename variables"
		_, e.New = again.renameVariables()
	}
	return e
}

func edit(spec string, seed uint64, kinds []editKind) Edit {
	e := editor{rand.New(rand.NewPCG(seed, 2)), spec}
	kind := kinds[e.IntN(len(kinds))]
	old, next := kind.make(e)
	return Edit{kind.name, old, next}
}

var (
	variable = regexp.MustCompile(`\b[A-Z]\w*`)
	duration = regexp.MustCompile(`"1[sh]"`)
	number   = regexp.MustCompile(`\b[1-3]\b`)
	// plainSend and plainReceive match the two ends of a message that stands only once, and has no guard.
	plainSend    = regexp.MustCompile(`(say_\w+)(\(\w+\))? => a\(\w+, _\)`)
	plainReceive = regexp.MustCompile(`(say_\w+)(\(\w+\))? <= a\(\w+, _\)`)
)

// renameVariables gives some variables new names, and has others swap theirs.
func (e editor) renameVariables() (old, next string) {
	names := slices.Compact(slices.Sorted(slices.Values(variable.FindAllString(e.spec, -1))))
	targets := append(slices.Clone(names), "Alpha", "Beta", "Gamma", "Zeta")
	e.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	return e.spec, variable.ReplaceAllStringFunc(e.spec, func(name string) string { return targets[slices.Index(names, name)] })
}

// replaceOne replaces one match of a pattern, if there is any.
func (e editor) replaceOne(pattern *regexp.Regexp, replace func(string) string) (old, next string) {
	matches := pattern.FindAllStringIndex(e.spec, -1)
	if matches == nil {
		return e.spec, e.spec
	}
	at := matches[e.IntN(len(matches))]
	return e.spec, e.spec[:at[0]] + replace(e.spec[at[0]:at[1]]) + e.spec[at[1]:]
}

func (e editor) changeTimeout() (old, next string) {
	return e.replaceOne(duration, func(string) string { return []string{`"300ms"`, `"4s"`}[e.IntN(2)] })
}

func (e editor) changeNumber() (old, next string) {
	return e.replaceOne(number, func(n string) string { return string(n[0] + 1) })
}

func (e editor) addGoal() (old, next string) {
	return e.replaceOne([]*regexp.Regexp{plainSend, plainReceive}[e.IntN(2)], func(step string) string {
		return join("then", step, "null <- audit")
	})
}

func (e editor) addTimeout() (old, next string) {
	old, next = e.replaceOne(plainReceive, func(step string) string { return join("or", step, `null <- timeout("2s")`) })
	for _, match := range plainReceive.FindAllStringSubmatch(next, -1) {
		if strings.Contains(next, "("+match[0]+` or null <- timeout("2s"))`) {
			next += "//lcc:late " + match[1] + "\n"
		}
	}
	return old, next
}

// A message is both ends of a plain one.
type message struct{ name, send, receive string }

func (e editor) pickMessage() message {
	sends := plainSend.FindAllStringSubmatch(e.spec, -1)
	var whole []message
	for _, receive := range plainReceive.FindAllStringSubmatch(e.spec, -1) {
		if i := slices.IndexFunc(sends, func(send []string) bool { return send[1] == receive[1] }); i >= 0 {
			whole = append(whole, message{receive[1], sends[i][0], receive[0]})
		}
	}
	return whole[e.IntN(len(whole))] // every protocol begins with one
}

// named returns a message between the same two roles.
func (m message) named(name string) message {
	return message{name, strings.Replace(m.send, m.name, name, 1), strings.Replace(m.receive, m.name, name, 1)}
}

func (e editor) with(m message, send, receive string) string {
	return strings.NewReplacer(m.send, send, m.receive, receive).Replace(e.spec)
}

// shuffled joins steps in a random order.
func (e editor) shuffled(connective string, steps ...string) string {
	e.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	return join(connective, steps...)
}

func (e editor) addAcceptedBranch() (old, next string) { return e.addAccepted(true) }

// addDecision is not always harmless. A decision shows the handler every bound variable, and the old version may not have stored one.
func (e editor) addDecision() (old, next string) { return e.addAccepted(false) }

// addAccepted leaves the old spec with a receive that nothing sends.
func (e editor) addAccepted(hadChoice bool) (old, next string) {
	m := e.pickMessage()
	other, added := m.named("other"), m.named("added")
	sends, receives := []string{m.send}, []string{m.receive, added.receive}
	if hadChoice {
		sends = append(sends, other.send)
		receives = append(receives, other.receive)
	}
	receive := join("or", receives...)
	return e.with(m, join("or", sends...), receive), e.with(m, join("or", slices.Insert(sends, e.IntN(len(sends)+1), added.send)...), receive)
}

func (e editor) addBranch() (old, next string) {
	m := e.pickMessage()
	added := m.named("added")
	return e.spec, e.with(m, e.shuffled("or", m.send, added.send), e.shuffled("or", m.receive, added.receive))
}

func (e editor) addMessage() (old, next string) {
	m := e.pickMessage()
	added := m.named("added")
	next = e.with(m, join("then", m.send, added.send), join("then", m.receive, added.receive))
	if e.IntN(2) == 0 { // its receiver does not need it
		next = e.with(m, join("then", m.send, added.send), m.receive) + "//lcc:late added\n"
	}
	return e.spec, next
}

func (e editor) removeMessage() (old, next string) {
	next, old = e.addMessage()
	return old, next
}

func (e editor) renameMessage() (old, next string) {
	m := e.pickMessage()
	renamed := m.named("renamed")
	return e.spec, e.with(m, renamed.send, renamed.receive)
}

// swapMessages changes the order of two sends, and perhaps that of their receives.
func (e editor) swapMessages() (old, next string) {
	m := e.pickMessage()
	second := m.named("second")
	return e.with(m, join("then", m.send, second.send), join("then", m.receive, second.receive)),
		e.with(m, join("then", second.send, m.send), e.shuffled("then", m.receive, second.receive))
}
