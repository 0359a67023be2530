// Package protogen writes small random protocols for property tests.
//
// It writes a conversation as a whole and gives each role its own part of it, so the
// roles mostly fit. Then it often spoils one part. Races, such as a timeout against
// an answer, make more of the protocols unsafe.
package protogen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// parts holds the LCC of each role for one piece of a conversation. An empty part is null.
type parts []string

type writer struct {
	*rand.Rand
	roles   []string
	names   int
	helpers []string
	late    []string
	// varied allows what the model cannot follow step by step: handlers' values, optional roles and failures.
	varied  bool
	outside bool   // it allows messages from an outside role
	opening string // a step that the first role takes before all others
}

// Spec returns the protocol of a seed. It has no unknown data, and its one family needs two agents.
func Spec(seed uint64) string { return (&writer{}).spec(seed) }

// VariedSpec is like Spec, but the protocol may rest on data, and have a role that is optional, idles or
// ticks, and a family of one. Each output of a handler is a small number that is not negative.
func VariedSpec(seed uint64) string { return (&writer{varied: true}).spec(seed) }

// OutsideSpec is like VariedSpec, but the protocol also waits for messages from an outside role.
func OutsideSpec(seed uint64) string { return (&writer{varied: true, outside: true}).spec(seed) }

func (w *writer) spec(seed uint64) string {
	w.Rand = rand.New(rand.NewPCG(seed, 1))
	depth, least := 3, "2"
	if w.varied {
		depth, least = 2, w.pick("1, 9", "2")
	}
	w.roles = []string{"ann", "bob", "cat"}[:2+w.IntN(2)]
	whole := w.then(w.message(0, 1), w.piece(depth))
	var b strings.Builder
	if w.outside {
		whole = w.then(whole, w.outsidePiece(1))
		b.WriteString("//lcc:outside user\n")
	}
	if w.IntN(3) == 0 {
		whole[0] = w.sequence(whole[0], w.poll())
		b.WriteString("r(crew, necessary, " + least + ")\n")
	}
	if w.varied && w.IntN(2) == 0 {
		part := w.extraRole()
		whole[0] = join("then", orNull(w.opening), whole[0], part)
	}
	for i, role := range w.roles {
		fmt.Fprintf(&b, "a(%s, Me) :: %s.\n", role, orNull(whole[i]))
	}
	b.WriteString(strings.Join(w.helpers, ""))
	if len(w.late) > 0 && w.IntN(4) > 0 {
		fmt.Fprintf(&b, "//lcc:late %s\n", strings.Join(w.late, ", "))
	}
	return b.String()
}

func orNull(part string) string {
	if part == "" {
		return "null"
	}
	return part
}

// name returns a new word.
func (w *writer) name(stem string) string {
	w.names++
	return stem + "_" + string(rune('a'+w.names/26)) + string(rune('a'+w.names%26))
}

func (w *writer) pair() (from, to int) {
	from = w.IntN(len(w.roles))
	return from, (from + 1 + w.IntN(len(w.roles)-1)) % len(w.roles)
}

func (w *writer) send(message string, to int) string {
	return fmt.Sprintf("%s => a(%s, _)", message, w.roles[to])
}

func (w *writer) receive(message string, from int) string {
	return fmt.Sprintf("%s <= a(%s, _)", message, w.roles[from])
}

func (w *writer) message(from, to int) parts {
	message := w.name("say") + []string{"", "", "(1)", "(yes)"}[w.IntN(4)]
	p := make(parts, len(w.roles))
	p[from], p[to] = w.send(message, to), w.receive(message, from)
	return p
}

func join(connective string, texts ...string) string {
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, " "+connective+" ") + ")"
}

// sequence now and then puts the steps in the wrong order.
func (w *writer) sequence(steps ...string) string {
	if steps = slices.DeleteFunc(steps, func(s string) bool { return s == "" }); len(steps) == 0 {
		return ""
	}
	if len(steps) == 2 && !strings.HasSuffix(steps[1], "Me)") && w.IntN(25) == 0 {
		slices.Reverse(steps)
	}
	return join("then", steps...)
}

func (w *writer) then(first, second parts) parts {
	p := make(parts, len(w.roles))
	for i := range p {
		p[i] = w.sequence(first[i], second[i])
	}
	return p
}

func (w *writer) piece(depth int) parts {
	if w.outside && w.IntN(4) == 0 {
		return w.outsidePiece(depth)
	}
	if w.varied && w.IntN(3) == 0 {
		return w.dataPiece()
	}
	switch n := w.IntN(12); {
	case depth == 0 || n < 2:
		return w.message(w.pair())
	case n < 5:
		return w.then(w.piece(depth-1), w.piece(depth-1))
	case n < 8:
		return w.choice(depth - 1)
	case n == 8:
		return w.par(w.piece(depth-1), w.piece(depth-1))
	case n == 9:
		return w.race()
	}
	return w.loop(depth - 1)
}

// branch is one that chooser starts, and of which it nearly always tells the others.
func (w *writer) branch(chooser int, guard string, rest parts) parts {
	p := rest
	for other := range w.roles {
		if other != chooser && w.IntN(20) > 0 {
			p = w.then(w.message(chooser, other), p)
		}
	}
	if guard != "" {
		p[chooser] = join("then", "null <- "+guard, orNull(p[chooser]))
	}
	return p
}

func (w *writer) either(a, b parts) parts {
	p := make(parts, len(w.roles))
	for i := range p {
		if a[i] != "" && b[i] != "" {
			p[i] = join("or", a[i], b[i])
		} else {
			p[i] = a[i] + b[i]
		}
	}
	return p
}

func (w *writer) guard() string { return []string{"", w.name("wants")}[w.IntN(2)] }

func (w *writer) choice(depth int) parts {
	chooser := w.IntN(len(w.roles))
	return w.either(w.branch(chooser, w.guard(), w.piece(depth)), w.branch(chooser, "", w.piece(depth)))
}

func (w *writer) par(a, b parts) parts {
	p := make(parts, len(w.roles))
	for i := range p {
		if p[i] = a[i] + b[i]; a[i] != "" && b[i] != "" {
			p[i] = join("par", a[i], b[i])
		}
	}
	return p
}

// race is a question whose asker may stop waiting for the answer.
func (w *writer) race() parts {
	asker, answerer := w.pair()
	question, answer := w.name("ask"), w.name("answer")
	giveUp := []string{`null <- timeout("1s")`, "null <- " + w.name("bored")}[w.IntN(2)]
	w.late = append(w.late, answer)
	p := make(parts, len(w.roles))
	p[asker] = join("then", w.send(question, answerer), join("or", w.receive(answer, answerer), giveUp))
	p[answerer] = join("then", w.receive(question, asker), w.send(answer, asker))
	return p
}

// loop repeats a piece while one role wants to, or counts it down.
func (w *writer) loop(depth int) parts {
	chooser, counted := w.IntN(len(w.roles)), w.IntN(2) == 0
	guard := w.guard()
	if counted {
		guard = "N > 0 and Left is N - 1"
	}
	again, done := w.branch(chooser, guard, w.piece(depth)), w.branch(chooser, "", make(parts, len(w.roles)))
	calls := make(parts, len(w.roles))
	for i, role := range w.roles {
		helper := w.name(role)
		head, first, next := helper, helper, helper
		if counted && i == chooser {
			head, first, next = helper+"(N)", helper+"(2)", helper+"(Left)"
		}
		if again[i] == "" {
			continue
		}
		body := join("then", again[i], "a("+next+", Me)")
		if done[i] != "" || i == chooser {
			body = join("or", body, orNull(done[i]))
		}
		w.helpers = append(w.helpers, fmt.Sprintf("a(%s, Me) :: %s.\n", head, body))
		calls[i] = "a(" + first + ", Me)"
	}
	return calls
}

// poll has the first role ask a family, and returns that role's part.
func (w *writer) poll() string {
	giveUp := w.pick("", "", ` or null <- timeout("1s")`)
	thanks := w.pick("", " then thanks => a(crew, C)")
	awaitThanks := ""
	if thanks != "" {
		awaitThanks = " then " + w.pick("thanks <= a(ann, _)", `(thanks <= a(ann, _) or null <- gone(A))`)
	}
	if giveUp != "" {
		w.late = append(w.late, "aye", "nay")
	}
	gather := fmt.Sprintf(`a(gather(Left), Me) :: null <- Left = []
    or (select(C, Left, Rest) <- aye <= a(crew, C)%s then a(gather(Rest), Me))
    or (select(C, Left, Rest) <- nay <= a(crew, C) then a(gather(Rest), Me))%s.
`, thanks, giveUp)
	start := `(vote => a(crew, _) <- getPeers("crew", All) then a(gather(All), Me))`
	if w.IntN(2) == 0 { // one at a time, in the order of the cast
		gather = fmt.Sprintf(`a(gather(Left), Me) :: null <- Left = []
    or (vote => a(crew, C) <- Left = [C | Rest] then
        ((aye <= a(crew, C)%s) or nay <= a(crew, C)%s) then a(gather(Rest), Me)).
`, thanks, giveUp)
		start = `a(gather(All), Me) <- getPeers("crew", All)`
	}
	answer := fmt.Sprintf("((aye => a(ann, A)%s) or nay => a(ann, A))", awaitThanks)
	gossip := w.pick("", "", " then hint => a(crew, _) then hint <= a(crew, Other)")
	w.helpers = append(w.helpers, gather, fmt.Sprintf("a(crew, Me) :: vote <= a(ann, A) then %s%s.\n", answer, gossip))
	return start
}
