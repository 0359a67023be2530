package protogen

// The pieces in this file wait for messages from the outside role "user".

// call returns a receive of a new message from outside.
func (w *writer) call(stem string) string { return w.name(stem) + " <= a(user, _)" }

func (w *writer) outsidePiece(depth int) parts {
	pieces := []func(depth int) parts{w.approval, w.approval, w.cancelledQuestion, w.callInPar, w.callLoop, w.sharedCall}
	return pieces[w.IntN(len(pieces))](max(depth-1, 0))
}

// approval has one role choose by what comes from outside, or by a timer.
func (w *writer) approval(depth int) parts {
	chooser := w.IntN(len(w.roles))
	after := func(first string) parts {
		p := w.branch(chooser, "", w.piece(depth))
		p[chooser] = join("then", first, orNull(p[chooser]))
		return p
	}
	return w.either(after(w.call("approve")), after(w.pick(w.call("reject"), `null <- timeout("1h")`)))
}

// cancelledQuestion is a question that a call may cancel, and that may get no answer.
func (w *writer) cancelledQuestion(int) parts {
	return w.fill(
		"($ask => a($B, _) then ($answer <= a($B, _) or $cancel <= a(user, _)))",
		"($ask <= a($A, _) then ($answer => a($A, _)"+w.pick("", " or null")+"))",
		w.spoil("//lcc:late $answer\n", ""))
}

// callInPar has one role wait for a call while it takes part in another piece.
func (w *writer) callInPar(depth int) parts {
	wait := make(parts, len(w.roles))
	wait[w.IntN(len(w.roles))] = "(" + w.call("poke") + w.pick("", ` or null <- timeout("1h")`) + ")"
	return w.par(w.piece(depth), wait)
}

// callLoop passes calls on until one says to stop.
func (w *writer) callLoop(int) parts {
	return w.fill("a($relay, Me)", w.spoil("a($store, Me)", "$put <= a($A, _)"), w.pick("", "//lcc:late $put\n")+
		`a($relay, Me) :: ($add <= a(user, _) then $put => a($B, _) then a($relay, Me)) or ($end <= a(user, _) then $over => a($B, _)).
a($store, Me) :: ($put <= a($A, _) then a($store, Me)) or $over <= a($A, _).
`)
}

// sharedCall has two roles branch on a number from outside.
func (w *writer) sharedCall(int) parts {
	return w.fill(
		"($limit($N) <= a(user, _) then $size($N) => a($B, _) then ($proof => a($B, _) <- $N > 2 or null <- $N =< 2))",
		"($size($N) <= a($A, _) then ((null <- $N "+w.spoil("> 2", "> 3")+" then $proof <= a($A, _)) or null <- $N < 3))", "")
}
