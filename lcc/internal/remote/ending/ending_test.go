package ending

import (
	"slices"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc/internal/remote/link"
	"github.com/lccgen/lccgen/lcc/internal/remote/remotetest"
	"github.com/lccgen/lccgen/lcc/internal/rules"
	"github.com/lccgen/lccgen/lcc/internal/wire"
	"github.com/lccgen/lccgen/lcc/machine"
	"github.com/lccgen/lccgen/lcc/value"
)

// atStarter returns the detector of ann, which has sent bob one item and has nothing to do with cat.
func atStarter(t *testing.T) *Detector {
	d := &Detector{Opening: remotetest.Opening(t), Links: new(link.Table), Ends: new(machine.Shared)}
	d.Links.Reset(len(d.Opening.IDs))
	d.Ends.Begin(d.Opening.Cast, &d.Opening.Limits, nil, nil)
	d.Links.To(remotetest.Bob).Sent = 1
	return d
}

func TestJudge(t *testing.T) {
	type counts = map[value.ID]wire.Traffic
	const now = 100
	taken := counts{"ann": {Received: 1}}
	for _, c := range []struct {
		name string
		own  rules.Activity
		bob  *wire.Report
		want wire.Over
	}{
		{"its item is on its way", rules.Ended, nil, ""},
		{"its peer is idle", rules.Ended, &wire.Report{State: rules.Idle, Counts: taken}, wire.OverFinished},
		{"the report is from before the item", rules.Ended, &wire.Report{State: rules.Idle}, ""},
		{"its peer is busy", rules.Ended, &wire.Report{State: rules.Busy, Counts: taken}, ""},
		{"both wait", rules.Waiting, &wire.Report{State: rules.Waiting, Counts: taken}, wire.OverDeadlock},
		{"an answer is on its way", rules.Waiting, &wire.Report{State: rules.Waiting, Counts: counts{"ann": {Sent: 1, Received: 1}}}, ""},
		{"a third has yet to report", rules.Waiting, &wire.Report{State: rules.Waiting, Counts: counts{"ann": {Received: 1}, "cat": {Sent: 1}}}, ""},
		{"a timer is pending", rules.Waiting, &wire.Report{State: rules.Waiting, Until: now + 1, Counts: taken}, ""},
		{"an idle timer is due", rules.Ended, &wire.Report{State: rules.Idle, Until: now, Counts: taken}, ""},
		{"a wake could help", rules.Waiting, &wire.Report{State: rules.Asking, Counts: taken}, ""},
	} {
		d := atStarter(t)
		d.Links.To(remotetest.Bob).Report = c.bob
		if got := d.Judge(Standing{Activity: c.own}, now); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestUnanswered(t *testing.T) {
	for _, c := range []struct {
		name string
		bob  wire.Peer
		want []value.ID
	}{
		{"silent", wire.Peer{}, []value.ID{"bob"}},
		{"heard", wire.Peer{Heard: true}, nil},
		{"closed", wire.Peer{Closed: true}, nil},
		{"has written to a third", wire.Peer{Heard: true, Report: &wire.Report{Counts: map[value.ID]wire.Traffic{"cat": {Sent: 1}}}}, []value.ID{"cat"}},
	} {
		d := atStarter(t)
		d.Links.To(remotetest.Bob).Peer = c.bob
		if got := d.Unanswered(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestASilentPeerIsLoggedOnceAMinute(t *testing.T) {
	var log SilenceLog
	var conversations [3]Silence
	for i, c := range []struct {
		conversation int
		at           time.Duration
		logged       bool
	}{
		{0, 0, false}, {1, 0, false}, {2, 0, false},
		{0, time.Second, true}, {1, time.Second, false}, {0, time.Hour, false}, {2, time.Hour, true},
	} {
		now := wire.Instant(1).Add(c.at)
		silent, _ := conversations[c.conversation].Check(atStarter(t), now, time.Second)
		if news := log.News(silent, now); (len(news) > 0) != c.logged {
			t.Errorf("step %d: got %v", i, news)
		}
	}
}
