package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/diag"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/upgrade"
)

// check runs the checker on a protocol, and then on its mixtures with the versions that it follows.
func (s streams) check(p *model.Protocol, options check.Options, faults *diag.List) error {
	return s.searching(p, options, func(options check.Options) {
		check.Protocol(p, options, faults)
		upgrade.Check(p, options, faults)
	})
}

// searching calls search, with a progress line if a person is watching.
func (s streams) searching(p *model.Protocol, options check.Options, search func(check.Options)) error {
	if err := validateAgents(options.Agents, p); err != nil {
		return err
	}
	if isTerminal(s.stderr) {
		line := progressLine{w: s.stderr, next: time.Now().Add(time.Second)}
		options.Progress = func(states int) { line.show(time.Now(), states) }
		defer line.erase()
	}
	search(options)
	return nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := f.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// A progressLine is written over and over, and leaves nothing behind.
type progressLine struct {
	w     io.Writer
	next  time.Time // nothing is shown before then
	width int
}

func (l *progressLine) show(now time.Time, states int) {
	if now.Before(l.next) {
		return
	}
	text := fmt.Sprintf("lccgen: checking, %d states so far", states)
	fmt.Fprintf(l.w, "\r%-*s", l.width, text)
	l.next, l.width = now.Add(time.Second/5), max(l.width, len(text))
}

func (l *progressLine) erase() {
	if l.width > 0 {
		fmt.Fprintf(l.w, "\r%*s\r", l.width, "")
	}
}
