package lcc

import "testing"

func TestCallAfterAWaitHasOneKeyHoweverOftenItPolled(t *testing.T) {
	count := func(polls uint64) uint64 {
		r := &record[struct{}]{identity: new(identity), callBase: 7}
		r.context.calls = r.callBase + polls
		r.movedOn()
		return r.context.calls
	}
	if count(1) != count(4) || count(0) != count(4) || count(4) <= 7+4 {
		t.Errorf("got %d after no poll, %d after one and %d after four", count(0), count(1), count(4))
	}
}
