package protogen

import (
	"fmt"
	"os"
	"strings"
)

// The pieces in this file rest on values: counters, and what handlers supply.

func (w *writer) pick(texts ...string) string { return texts[w.IntN(len(texts))] }

// spoil mostly returns right, and now and then one of the others.
func (w *writer) spoil(right string, wrong ...string) string {
	if w.IntN(6) == 0 {
		return w.pick(wrong...)
	}
	return right
}

// fill writes a piece for two roles. In the texts, $A and $B are their names, and each other
// word after a $ stands for a new name, which is a variable if the word has a capital.
func (w *writer) fill(first, second, helpers string) parts {
	a, b := w.pair()
	names := map[string]string{"A": w.roles[a], "B": w.roles[b]}
	expand := func(text string) string {
		return os.Expand(text, func(word string) string {
			if names[word] == "" {
				names[word] = w.name(word)
			}
			return names[word]
		})
	}
	p := make(parts, len(w.roles))
	p[a], p[b] = expand(first), expand(second)
	w.helpers = append(w.helpers, expand(helpers))
	return p
}

func (w *writer) dataPiece() parts {
	pieces := []func() parts{w.sharedTest, w.countedItems, w.echoedID, w.numberedRounds, w.watchedJob, w.streamWithDeadline}
	return pieces[w.IntN(len(pieces))]()
}

// sharedTest has two roles branch on one number.
func (w *writer) sharedTest() parts {
	branch := func(high, low, step string) string {
		return fmt.Sprintf("((null <- $N %s then %s) or null <- $N %s)", high, step, low)
	}
	return w.fill(
		"($size($N) => a($B, _) <- $measure($N) then "+branch("> 2", w.spoil("=< 2", "< 2"), "$proof => a($B, _)")+")",
		"($size($N) <= a($A, _) then "+branch(w.spoil(w.pick("> 2", ">= 3"), ">= 2", "> 3"), "< 3", "$proof <= a($A, _)")+")", "")
}

// countedItems sends a count, and then that many items.
func (w *writer) countedItems() parts {
	return w.fill(
		"($count($N) => a($B, _) <- $measure($N) then a($give($N), Me))",
		"($count($N) <= a($A, _) then a($take("+w.spoil("0", "1")+", $N), Me))",
		`a($give(N), Me) :: null <- N =< 0 or ($item => a($B, _) <- N > 0 then a($give(N - 1), Me)).
a($take(I, N), Me) :: null <- I >= N or (null <- I < N then $item <= a($A, _) then a($take(I + 1, N), Me)).
`)
}

// echoedID is a question whose answer repeats its id.
func (w *writer) echoedID() parts {
	return w.fill(
		"($ask($Id) => a($B, _) <- $measure($Id) and $Id >= 0 then $answer($Id, _) <= a($B, _))",
		"($ask($Id) <= a($A, _) then $answer("+w.spoil("$Id, $V", "$V, $Id")+") => a($A, _) <- $look($V) and $V >= 0)", "")
}

// numberedRounds asks again after a timeout, with a number that tells the answers apart.
func (w *writer) numberedRounds() parts {
	directive := w.spoil("//lcc:stale $answer\n", "//lcc:late $answer\n", "")
	return w.fill("a($try(1), Me)", "a($serve, Me)", directive+
		`a($try(N), Me) :: ($ask(N) => a($B, _) <- `+w.pick("N < 3", "$wants")+` then
    ($answer(`+w.spoil("N", "_", "1")+`) <= a($B, _) or null <- timeout("1s")) then a($try(N + 1), Me)) or $over => a($B, _).
a($serve, Me) :: ($ask(N) <= a($A, _) then $answer(N) => a($A, _) then a($serve, Me)) or $over <= a($A, _).
`)
}

// watchedJob has a branch for the worker's failure, which tells the handler by a goal whose name begins with "recovered".
func (w *writer) watchedJob() parts {
	recovery := w.spoil("", " then $done <= a(_, _)")
	return w.fill(
		"($job => a($B, $W) then ($done <= a($B, $W) or (null <- gone($W) then null <- $recovered($W)"+recovery+")))",
		"($job <= a($A, _) then $done => a($A, _))", "")
}

// streamWithDeadline reads a stream until a time.
func (w *writer) streamWithDeadline() parts {
	read, stop := "($tick <= a($B, _) then a($read(End), Me))", "$stop => a($B, _) <- deadline(End)"
	return w.fill(
		`($go => a($B, _) <- now($T) and $End is $T + "1s" then a($read($End), Me))`,
		"($go <= a($A, _) then a($pump, Me))",
		"//lcc:late $tick\na($read(End), Me) :: "+w.spoil(stop+" or "+read, read+" or "+stop)+`.
a($pump, Me) :: $stop <= a($A, _) or ($tick => a($A, _) <- $wants then a($pump, Me)).
`)
}

// extraRole adds a role that only the first role talks to, and returns the first role's part.
func (w *writer) extraRole() string {
	var part string
	clauses := func(lines ...string) { w.helpers = append(w.helpers, strings.Join(lines, "\n")+"\n") }
	switch w.IntN(4) {
	case 0: // one that may be absent
		clauses("r(owl, optional)", "a(owl, Me) :: note <= a(ann, _) then noted => a(ann, _).")
		part = "(note => a(owl, Owl)" + w.spoil(" <- getPeer(owl, Owl)", " <- true") + " then noted <= a(owl, Owl)) or null"
	case 1: // a server with an ending, which it may not be brought to
		clauses(w.pick("", "//lcc:idle owl"), "a(owl, Me) :: (note <= a(ann, _) then a(owl, Me)) or close <= a(ann, _).")
		part = "note => a(owl, _) then (close => a(owl, _)" + w.pick("", " or null") + ")"
	case 2: // a batcher
		closing := w.pick("", " or (close <= a(ann, _) then null <- keep(L))")
		clauses(w.pick("", "//lcc:idle owl"), "a(owl, Me) :: a(hold([]), Me).",
			`a(hold(L), Me) :: (note(X) <= a(ann, _) then a(hold([X | L]), Me))`+closing+
				` or (null <- L != [] and timeout("1s") then null <- keep(L) then a(hold([]), Me)).`)
		if part = "note(1) => a(owl, _)"; closing != "" {
			part += " then close => a(owl, _)"
		}
	default: // one that ticks until it is stopped, and so keeps a conversation going
		clauses(`a(owl, Me) :: note <= a(ann, _) then a(tick, Me).`,
			`a(tick, Me) :: close <= a(ann, Ann)`+w.pick("", " or null <- getPeer(ann, G) and gone(G)")+` or (null <- timeout("1s") then a(tick, Me)).`)
		w.opening = "note => a(owl, _)"
		part = "close => a(owl, _)"
	}
	return "(" + part + ")"
}
