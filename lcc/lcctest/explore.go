// Package lcctest tests the handlers of generated protocols. [Explore] runs them
// under many orders of events, and [Golden] compares one conversation with a
// transcript. Both run in virtual time, and give the same result on every run.
package lcctest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc"
)

// SeedVariable is the environment variable that makes [Explore] run one seed only.
const SeedVariable = "LCCTEST_SEED"

// Explore calls run once for each of many seeds, with a fresh node on which to serve
// and run roles. The node picks at random who steps next and whose message arrives
// next, and keeps the order of messages between each two agents.
//
// A run fails if it fails the t that it is given, or if anything panics. Unless
// [WithFailures] has failed a peer, it also fails on a deadlock and when a served
// machine fails. Explore stops at the first such run, and fails t with the
// conversation and the seed that replays it. Otherwise it logs the report.
//
// For a seed to replay, run must make its handlers afresh and use the node from one goroutine.
func Explore(t testing.TB, run func(t testing.TB, node *lcc.Node), opts ...Option) *Report {
	t.Helper()
	cfg, err := configure(opts, os.Getenv(SeedVariable))
	if err != nil {
		t.Fatalf("lcctest: %v", err)
	}
	report, reached := new(Report), newCoverage()
	for i := range cfg.runs {
		seed := cfg.firstSeed + uint64(i)
		s := &scheduler{settings: cfg, random: rand.New(rand.NewPCG(seed, 0)), reached: reached}
		result := play(t, s, run)
		report.Runs++
		if result.Failed() {
			report.Failed, report.Seed = true, seed
			t.Errorf("lcctest: seed %d fails:\n%s\nThe conversation:\n%s\n%s",
				seed, indent(result.notes), indent(latest(s.lines(true))), replayHint(t.Name(), seed))
			break
		}
		if result.Skipped() {
			report.Skipped++
		}
	}
	report.Transitions, report.Unreached = len(reached.all), reached.missing()
	if report.Skipped == report.Runs {
		t.Skip("lcctest: every run was skipped")
	}
	if !report.Failed {
		t.Log(report)
	}
	return report
}

func replayHint(test string, seed uint64) string {
	var pattern []string
	for name := range strings.SplitSeq(test, "/") {
		pattern = append(pattern, "^"+regexp.QuoteMeta(name)+"$")
	}
	quoted := strings.ReplaceAll(strings.Join(pattern, "/"), "'", `'\''`)
	return fmt.Sprintf("Replay it with\n    %s=%d go test -run '%s'\nor with the option lcctest.WithReplay(%[2]d).",
		SeedVariable, seed, quoted)
}

// latest keeps the end of a long conversation, which is where it went wrong.
func latest(lines []string) []string {
	const most = 200
	if cut := len(lines) - most; cut > 0 {
		return append([]string{"(" + strconv.Itoa(cut) + " earlier lines)"}, lines[cut:]...)
	}
	return lines
}

func indent(lines []string) string {
	return "    " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n    ")
}
