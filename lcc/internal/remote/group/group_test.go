package group

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestThoseWhoComeDuringACallShareTheNext(t *testing.T) {
	for _, c := range []struct {
		name   string
		during [][]int
		want   string
	}{
		{"nobody", nil, "[[0]]"},
		{"one", [][]int{{1}}, "[[0] [1]]"},
		{"several", [][]int{{1, 2}, {3}, {4}}, "[[0] [1 2 3 4]]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var calls [][]int
				release := make(chan struct{})
				g := Group[int, []int]{Call: func(items []int) []int {
					<-release
					calls = append(calls, items)
					return items
				}}
				first, _ := g.Start(0)
				first.WaitFor(time.Second)
				if first.IsDone() || !g.IsCalling() {
					t.Error("the first call is not under way")
				}
				for _, items := range c.during {
					go func() {
						if result, at := g.Do(items...); result[at] != items[0] {
							t.Errorf("%v does not begin at %d in %v", items, at, result)
						}
					}()
					synctest.Wait()
				}
				close(release)
				synctest.Wait()
				if got := fmt.Sprint(calls); got != c.want || g.IsCalling() {
					t.Errorf("got the calls %s, want %s and no more", got, c.want)
				}
			})
		})
	}
}
