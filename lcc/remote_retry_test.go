package lcc_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	expenses "github.com/lccgen/lccgen/examples/recipes/approval"
	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
)

// A firm is an office in three processes: one hosts claims, one is the bank, and one only calls.
type firm struct {
	*office
	r                  *fakeNetwork
	desk, bank, client *process
}

func inFirm(t *testing.T, test func(*firm)) {
	onFakeNetwork(t, true, func(t *testing.T, r *fakeNetwork) {
		f := &firm{office: newOffice(t), r: r, desk: r.start(), bank: r.start(), client: r.start()}
		f.host(f.desk.Node)
		f.serveBank(f.bank.Node)
		test(f)
		r.wantClean()
	})
}

// park has the bank fail until it is parked.
func (f *firm) park() {
	f.setRecord(func(int) error { return errBlip })
	f.submit(f.client.Node, "c")
	f.check(f.approve(f.client.Node, "c"))
	f.r.pass(3 * time.Minute)
	f.wantCalls("Record", 11)
	f.setRecord(nil)
}

func TestByDefaultACallIsRepeatedTenTimesOverTwoMinutes(t *testing.T) {
	inFirm(t, func(f *firm) {
		var times []time.Time
		f.setRecord(func(attempt int) error {
			times = append(times, time.Now())
			if attempt <= 10 {
				return errBlip
			}
			return nil
		})
		f.submit(f.client.Node, "c")
		f.check(f.approve(f.client.Node, "c"))
		f.wantPaid(f.client.Node, "c")
		if first, all := times[1].Sub(times[0]), times[10].Sub(times[0]); first > time.Second || all < 100*time.Second || all > 125*time.Second {
			f.Errorf("the first repeat came after %v, and the last after %v", first, all)
		}
	})
}

func TestAMachineIsParkedWhenItsRetriesRunOut(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.park()
		info := f.inspect(f.client.Node, "c", "bank")
		if info.Status != lcc.Parked || info.Method != "Record" || info.Attempts != 11 || !strings.Contains(info.Error, errBlip.Error()) ||
			len(info.Places) != 1 || info.Places[0].Line != "expenses.lcc:19" || len(info.Unread) != 1 || info.Unread[0].Message != "pay/2" {
			f.Errorf("got %+v", info)
		}
		page, err := f.client.List(f.Context(), lcc.Filter{Parked: true})
		if len(page.Machines) != 1 || page.Machines[0].Agent != "bank" || err != nil {
			f.Errorf("got the page %+v, %v", page, err)
		}

		// Neither time nor a wake moves it, or ends its conversation.
		f.check(f.client.WakeContext(f.Context(), "c"))
		f.r.pass(40 * 24 * time.Hour)
		f.wantCalls("Record", 11)

		f.check(f.client.Resume(f.Context(), "c"))
		f.wantPaid(f.client.Node, "c")
		f.wantCalls("Transfer", 1)
		f.wantCalls("Record", 12)
	})
}

func TestAParkedMachineGoesOnAfterADeployment(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.park()
		f.check(f.bank.Shutdown(f.Context()))
		f.serveBank(f.r.start().Node)
		f.wantPaid(f.client.Node, "c")
		f.wantCalls("Transfer", 1)
		f.wantCalls("Record", 12)
	})
}

func TestAMachineCanBeParkedAgain(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.park()
		f.setRecord(func(int) error { return errBlip })
		f.check(f.client.Resume(f.Context(), "c", "bank"))
		f.r.pass(time.Hour)
		f.wantCalls("Record", 22)
		f.r.locked(func() {
			if entries := len(f.r.stored(snapshotKey{"expenses", "bank", "c"}).journal); entries > 8 {
				f.Errorf("the journal has grown to %d entries", entries)
			}
		})
		f.setRecord(nil)
		f.check(f.client.Resume(f.Context(), "c", "bank"))
		f.wantPaid(f.client.Node, "c")
		f.wantCalls("Transfer", 1)
	})
}

func TestAParkedMachineCanBeCancelled(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.park()
		f.check(f.client.Cancel(f.Context(), "c")) // the starter
		f.r.pass(time.Minute)
		if got := f.inspect(f.client.Node, "c", "bank").Status; got != lcc.Parked {
			f.Errorf("the bank is %v", got)
		}
		wantError(f.T, f.client.Cancel(f.Context(), "c"), lcc.ErrOver)
		f.check(f.client.Cancel(f.Context(), "c", "bank"))
		f.r.pass(time.Minute)
		if got := f.inspect(f.client.Node, "c", "bank"); got.Status != lcc.Failed || got.Error != context.Canceled.Error() {
			f.Errorf("the bank is %+v", got)
		}
		f.wantCalls("Record", 11)
	})
}

func TestStoppingDuringRetriesRepeatsNoCallThatHasSucceeded(t *testing.T) {
	for name, stop := range map[string]func(*firm){
		"shutdown": func(f *firm) { f.check(f.bank.Shutdown(f.Context())) },
		"close":    func(f *firm) { f.check(f.bank.Close()) },
		"crash":    func(f *firm) { f.bank.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			inFirm(t, func(f *firm) {
				f.setRecord(func(int) error { return errBlip })
				f.submit(f.client.Node, "c")
				f.check(f.approve(f.client.Node, "c"))
				f.r.pass(40 * time.Second)
				began := time.Now()
				stop(f)
				if took := time.Since(began); took > 5*time.Second {
					f.Errorf("stopping took %v", took)
				}
				f.setRecord(nil)
				f.serveBank(f.r.start().Node)
				f.wantPaid(f.client.Node, "c")
				f.wantCalls("Transfer", 1)
				f.wantCalls("Record", 9)
			})
		})
	}
}

func TestWaitingOnAParkedStarterGivesTheCause(t *testing.T) {
	inFirm(t, func(f *firm) {
		var log strings.Builder
		f.r.logger = slog.New(slog.NewTextHandler(&log, nil))
		p := f.r.start()
		h, err := expenses.StartClaim(f.Context(), p.Node, "other", failing{}, atBank, 42, lcc.WithConversation("c"))
		f.check(err)
		f.check(expenses.SendComment(f.Context(), f.client.Node, "c", "other", "hello"))
		if _, err := h.Wait(f.Context()); !errors.Is(err, lcc.ErrParked) || !errors.Is(err, errBlip) {
			f.Errorf("Wait returned %v", err)
		}
		if _, err := expenses.AwaitClaim(f.Context(), f.client.Node, "c", "other"); !errors.Is(err, lcc.ErrParked) || !strings.Contains(err.Error(), errBlip.Error()) {
			f.Errorf("Await returned %v", err)
		}
		f.r.pass(time.Hour)
		f.check(p.Close())
		if lines := strings.Count(log.String(), "\n"); lines != 2 || !strings.Contains(log.String(), "is parked") {
			f.Errorf("the log has\n%s", &log)
		}
		_, err = expenses.HostClaim(f.Context(), f.desk.Node, "other", claimant{office: f.office})
		f.check(err)
		f.r.pass(time.Second)
		f.check(expenses.SendApprove(f.Context(), f.client.Node, "c", "other", "boss"))
		f.r.pass(time.Second)
		f.wantCalls("Transfer", 1)
	})
}

type brokenParticipant struct{ request.ParticipantHandler }

func (brokenParticipant) OnRequest(context.Context, lcc.ID, request.Request) error { return errBlip }
func (brokenParticipant) OnEnd(context.Context, request.ParticipantResult, error)  {}

type patientInitiator struct{ request.InitiatorHooks }

func (patientInitiator) WantsToCancel(context.Context) (bool, error) { return false, nil }

func TestAMachineThatIsWatchedFailsWhenItsRetriesRunOut(t *testing.T) {
	inFirm(t, func(f *firm) {
		_, err := request.ServeParticipant(f.Context(), f.bank.Node, "p", brokenParticipant{})
		f.check(err)
		began := time.Now()
		result, err := request.RunInitiator(f.Context(), f.desk.Node, "i", patientInitiator{}, request.Cast{Participant: "p"}, lcc.Atom("job"))
		if result.Outcome != request.InitiatorOutcomeLost || err != nil || time.Since(began) < time.Minute {
			f.Errorf("after %v got %+v, %v", time.Since(began), result, err)
		}
	})
}

func TestASubmittedConversationWaitsForAHost(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.desk.crash()
		f.submit(f.client.Node, "c")
		f.check(f.approve(f.client.Node, "c"))
		f.client.crash()
		f.r.pass(40 * 24 * time.Hour)
		f.host(f.r.start().Node)
		f.wantPaid(f.r.start().Node, "c")
	})
}

func TestAConversationThatIsCancelledBeforeItHasAHostDoesNothing(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.desk.crash()
		f.submit(f.client.Node, "c")
		f.check(f.approve(f.client.Node, "c"))
		f.r.delays = func(lcc.Packet) []time.Duration { return []time.Duration{2 * time.Minute} }
		f.check(f.client.Cancel(f.Context(), "c"))
		f.r.delays = nil
		f.r.pass(time.Minute)
		f.host(f.r.start().Node)
		_, err := expenses.AwaitClaim(f.Context(), f.client.Node, "c", "desk")
		wantError(f.T, err, context.Canceled)
		f.wantCalls("Transfer", 0)
	})
}

func TestAProcessThatIsStoppingParksNothing(t *testing.T) {
	inFirm(t, func(f *firm) {
		h, err := expenses.StartClaim(f.Context(), f.desk.Node, "desk", claimant{office: f.office}, atBank, 1)
		f.check(err)
		stopped := make(chan error)
		go func() { stopped <- f.desk.Shutdown(f.Context()) }() // which waits for that handle
		f.r.pass(time.Minute)
		f.submit(f.client.Node, "c")
		f.check(f.approve(f.client.Node, "c"))
		f.r.pass(time.Minute)
		if got := f.inspect(f.client.Node, "c", "desk"); got.Status != lcc.Runnable || len(got.Unread) != 1 {
			f.Errorf("got %+v", got)
		}
		f.host(f.r.start().Node)
		f.wantPaid(f.client.Node, "c")
		h.Cancel()
		f.check(<-stopped)
	})
}

func TestAnOutsideMessageIsOrderedByWhenItWasStored(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.submit(f.client.Node, "in time")
		f.submit(f.client.Node, "late")
		f.r.pass(time.Minute)
		f.desk.crash()
		f.r.pass(71 * time.Hour)
		f.check(f.approve(f.client.Node, "in time"))
		f.r.pass(2 * time.Hour)
		wantError(f.T, f.approve(f.client.Node, "late"), lcc.ErrNeverRead)
		f.host(f.r.start().Node)
		f.wantPaid(f.client.Node, "in time")
	})
}

func TestDeclaredStateAndKeysSurviveRestarts(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.desk.crash()
		ended, want := make(chan map[string]int, 1), make(map[string]int)
		f.submit(f.client.Node, "c")
		for round := range 4 {
			p := f.r.start()
			f.hostCounter(p.Node, ended)
			for i := range 20 * (round + 1) {
				text := fmt.Sprint(i)
				want[text] = 1
				f.check(expenses.SendComment(f.Context(), f.client.Node, "c", "desk", text, lcc.WithIdempotencyKey(text)))
			}
			f.r.pass(time.Duration(round) * time.Second)
			p.crash()
		}
		f.hostCounter(f.r.start().Node, ended)
		f.r.pass(time.Minute)
		f.check(f.approve(f.client.Node, "c", lcc.WithIdempotencyKey("last")))
		f.wantPaid(f.client.Node, "c")
		f.check(f.approve(f.client.Node, "c", lcc.WithIdempotencyKey("last")))
		if got := <-ended; !maps.Equal(got, want) {
			f.Errorf("got the counts %v", got)
		}
	})
}

func TestAHandlerFromAFactoryStaysInMemoryUnlessItDeclaresItsState(t *testing.T) {
	for _, declares := range []bool{false, true} {
		inFirm(t, func(f *firm) {
			made, ended := 0, make(chan map[string]int, 1)
			_, err := expenses.HostClaimFunc(f.Context(), f.desk.Node, "other", func(context.Context) (expenses.ClaimHandler, error) {
				made++
				if declares {
					return &counter{office: f.office, ended: ended}, nil
				}
				return claimant{office: f.office}, nil
			})
			f.check(err)
			id, err := expenses.SubmitClaim(f.Context(), f.client.Node, "other", atBank, 42)
			f.check(err)
			f.r.pass(72 * time.Hour)
			_, err = expenses.AwaitClaim(f.Context(), f.client.Node, id, "other")
			if made > 1 != declares || err != nil {
				f.Errorf("declares is %v, %d handlers were made, and the error is %v", declares, made, err)
			}
		})
	}
}

func TestWakeReachesAMachineFromAnyProcess(t *testing.T) {
	inFirm(t, func(f *firm) {
		f.submit(f.client.Node, "c")
		if !f.client.Wake("c", "desk") || f.client.Wake("mistyped", "desk") {
			f.Error("Wake reports wrongly")
		}
		f.check(f.client.Cancel(f.Context(), "c"))
	})
}
