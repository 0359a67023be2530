package generated_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/generated/testdata/player"
	"github.com/lccgen/lccgen/lcc"
)

var withoutCancel = []string{"fipa/dutchauction", "fipa/englishauction", "fipa/inform", "swsa/discover"}

func requireCleanEnds(t *testing.T, runs []player.Run) {
	killings := 0
	for _, r := range runs {
		for _, e := range r.Endings {
			if e.Status < lcc.Finished {
				t.Fatalf("%s hangs\n%s", e.ID, describeRun(r))
			}
			if e.Fault != "" {
				t.Fatalf("%s fails\n%s", e.ID, describeRun(r))
			}
		}
		if r.Killed {
			killings++
		}
	}
	requireShare(t, "an agent was killed", killings, runs)
}

func requireAgreement(t *testing.T, runs []player.Run) {
	crossings := 0
	for _, r := range runs {
		if r.Killed {
			continue
		}
		if err := disagreement(r.Endings); err != nil {
			t.Fatalf("%v\n%s", err, describeRun(r))
		}
		if r.Crossed {
			crossings++
		}
	}
	requireShare(t, "a cancel crossed another message", crossings, runs)
}

// disagreement compares the ending of the agent who began, which is the first, with those of the others.
func disagreement(endings []player.Ending) error {
	starter, others := endings[0], endings[1:]
	var workers, done []lcc.ID
	for _, e := range others {
		switch e.Role {
		case "Bidder", "Target":
			if workers = append(workers, e.ID); e.Outcome == "completed" {
				done = append(done, e.ID)
			}
		default:
			// A recruiter that has handed over does not learn how it ends.
			if e.Outcome != "handed_over" && (e.Outcome != starter.Outcome || e.Terms != starter.Terms) {
				return fmt.Errorf("%s and %s disagree", starter.ID, e.ID)
			}
		}
	}
	if len(workers) == 0 {
		return nil
	}
	if !slices.Equal(slices.Sorted(slices.Values(starter.Reported)), done) {
		return fmt.Errorf("%s has reports from %v, but the work was done by %v", starter.ID, starter.Reported, done)
	}
	if thinksDone := starter.Outcome == "completed" || starter.Outcome == "partly_completed"; thinksDone != (len(done) > 0) {
		return fmt.Errorf("%s ends as %s, but the work was done by %v", starter.ID, starter.Outcome, done)
	}
	return nil
}

// requireShare fails a test if something happened in too few runs for it to mean much.
func requireShare(t *testing.T, what string, got int, runs []player.Run) {
	t.Helper()
	if t.Logf("%s in %d of %d runs", what, got, len(runs)); got <= len(runs)/100 {
		t.Error("want more than one in a hundred")
	}
}

func describeRun(r player.Run) string {
	var b strings.Builder
	fmt.Fprintf(&b, "seed %d:\n%s\n", r.Seed, strings.Join(r.Transcript, "\n"))
	for _, e := range r.Endings {
		fmt.Fprintf(&b, "%+v\n", e)
	}
	return b.String()
}
