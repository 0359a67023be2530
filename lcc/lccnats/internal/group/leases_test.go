package group

import (
	"slices"
	"testing"
	"time"
)

func TestAMemberThatWasCutOffEndsNoLeaseAtOnce(t *testing.T) {
	now := time.Now()
	l := newLeases(now)
	l.renew(heartbeat{ID: "other"}, now)
	now = now.Add(time.Minute)
	if expired, wasCutOff := l.expire(now); expired != nil || !wasCutOff || l.trustsSilence(now, now) {
		t.Fatalf("got %v and %t after a pause", expired, wasCutOff)
	}
	for passed := beatGap; passed <= leaseTime+beatGap; passed += beatGap {
		expired, wasCutOff := l.expire(now.Add(passed))
		if slices.Contains(expired, "other") != (passed > leaseTime) || wasCutOff {
			t.Errorf("got %v and %t after %v", expired, wasCutOff, passed)
		}
	}
}
