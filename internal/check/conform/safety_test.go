package conform

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lccgen/lccgen/internal/check"
	"github.com/lccgen/lccgen/internal/check/conform/testdata/player"
	"github.com/lccgen/lccgen/internal/explore"
	"github.com/lccgen/lccgen/internal/model"
	"github.com/lccgen/lccgen/internal/testutil"
	"github.com/lccgen/lccgen/internal/testutil/protogen"
)

// TestAPassMeansSafe runs varied protocols with random handlers, sizes and failures. It runs
// some that were refused too, which show that these runs do find what goes wrong.
func TestAPassMeansSafe(t *testing.T) {
	t.Parallel()
	const runs = 60
	const mustRefuse = 3 // not every fault shows in a random run
	var subjects []*subject
	var jobs []player.Job
	for seed, passed, refused := *firstSeed, 0, 0; passed < *protocols || refused < mustRefuse; seed++ {
		s := checkSubject(t, seed, protogen.VariedSpec(seed), check.Options{States: 20_000})
		switch {
		case s.passed && passed < *protocols:
			passed++
		case s.result.System != nil && len(s.result.Reports) > 0 && refused < max(mustRefuse, *protocols/2):
			refused++
		default:
			continue
		}
		subjects = append(subjects, s)
		for run := range uint64(runs) {
			jobs = append(jobs, randomJob(s, seed*runs+run))
		}
	}
	var whole, withFailure, large, wrong int
	for i, r := range play(t, subjects, jobs) {
		s, job := subjects[i/runs], jobs[i]
		switch fault := faultOf(s.system.Protocol, r); {
		case fault != "" && s.passed:
			t.Fatalf("the checker passed a protocol in which %s, with %v and the victim %q:\n%s%s", fault, job.Agents, job.Victim, transcript(r), s)
		case fault != "":
			wrong++
		case !s.passed:
		case r.Failure != "":
			withFailure++
		case slices.Contains(job.Agents, "crew3"):
			large++
		case r.AtRest:
			whole++
		}
	}
	atLeast(t, "whole runs", whole, len(jobs)/5)
	atLeast(t, "runs with a failure", withFailure, len(jobs)/10)
	atLeast(t, "runs with a large family", large, len(jobs)/100)
	atLeast(t, "runs of refused protocols that go wrong", wrong, testutil.Size(1, len(jobs)/50))
}

// randomJob picks a cast. Half of the jobs have a victim, and then no family is larger than the checker lets fail.
func randomJob(s *subject, seed uint64) player.Job {
	random := rand.New(rand.NewPCG(seed, 2))
	fails := seed%2 == 0
	var cast explore.Cast
	for _, role := range s.system.Protocol.Cast() {
		n := random.IntN(5)
		if fails {
			n = min(n, 2)
		}
		cast.Sizes = append(cast.Sizes, explore.Clamp(role, n))
	}
	job := player.Job{Protocol: s.name, Agents: s.system.NewSystem(cast, 1).Names(), Seed: seed, Turns: 3000}
	if fails {
		job.Victim = job.Agents[random.IntN(len(job.Agents))]
	}
	return job
}

// faultOf says what went wrong in a run that the checker's pass rules out, or nothing.
func faultOf(p *model.Protocol, r player.Record) string {
	if r.Failure == "stopped" {
		// Where all are at rest a driver ends the waits with an error, which will do for those who did not mean to recover.
		for _, agent := range r.Stuck {
			if !r.AtRest || slices.Contains(r.Recovering, agent) {
				return agent + " hangs after a failure"
			}
		}
		return ""
	}
	switch {
	case r.Failure != "":
		return "a role fails"
	case len(r.Stuck) > 0:
		return fmt.Sprint(r.Stuck, " hang")
	case r.AtRest:
		for _, m := range p.Messages {
			if r.Unread[m.Name] != 0 && !m.Late {
				return m.Name + " is lost"
			}
		}
	}
	return ""
}
