package mail

import (
	"slices"
	"testing"
)

func TestFiltersCoverExactlyTheirPeriods(t *testing.T) {
	for _, c := range []struct {
		from, to period
		want     []string
	}{
		{5, 5, nil},
		{6, 5, nil},
		{0x1f, 0x31, []string{"0.0.0.0.0.0.1.f.>", "0.0.0.0.0.0.2.>", "0.0.0.0.0.0.3.0.>"}},
		{0, 0x02000101, []string{"0.0.>", "0.1.>", "0.2.0.0.0.0.>", "0.2.0.0.0.1.0.0.>"}},
	} {
		if got := filtersOf(c.from, c.to); !slices.Equal(got, c.want) {
			t.Errorf("%x to %x: got %q, want %q", c.from, c.to, got, c.want)
		}
	}
	if last := periodOf(lastSchedule.AddDate(1000, 0, 0)); last >= 1<<(4*periodDigits) {
		t.Errorf("the last period, %x, has too many digits", last)
	}
}
