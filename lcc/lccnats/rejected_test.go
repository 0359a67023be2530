package lccnats

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/frames"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/names"
	"github.com/lccgen/lccgen/lcc/lccnats/internal/streams"
)

func TestRejectedInputIsReadInPages(t *testing.T) {
	t.Parallel()
	conn := natstest.Start(t).Connect(t)
	_, err := Rejected(t.Context(), conn, RejectedFilter{})
	wantError(t, err, "there is no stream lcc~rejected")

	d := openDurable(t, conn)
	long := lcc.ID(strings.Repeat("long", 50))
	reject := func(from, to lcc.ID, data string) {
		must(d.Client.JS.PublishMsg(t.Context(), new(frames.Rejection("lcc", packet(from, to, data), errors.New("two\nlines"), d.MaxPacket()))))
	}
	for range streams.PageSize {
		reject("Ann", "bob", "\xff")
	}
	reject("", long, strings.Repeat("x", frames.RejectedData+1))

	first := must(Rejected(t.Context(), conn, RejectedFilter{}))
	last := must(Rejected(t.Context(), conn, RejectedFilter{Cursor: first.Next}))
	filtered := must(Rejected(t.Context(), conn, RejectedFilter{Protocol: "p", Agent: long}))
	if len(first.Rejections) != streams.PageSize || len(last.Rejections) != 1 || last.Next != "" || len(filtered.Rejections) != 1 {
		t.Fatalf("got pages of %d, %d and %d", len(first.Rejections), len(last.Rejections), len(filtered.Rejections))
	}
	large := []byte(strings.Repeat("x", frames.RejectedData))
	for _, c := range []struct{ got, want Rejection }{
		{first.Rejections[0], Rejection{Protocol: "p", From: "Ann", To: "bob", Reason: "two\nlines", Size: 1, Data: []byte("\xff")}},
		{last.Rejections[0], Rejection{Protocol: "p", To: lcc.ID(names.Token(long)), Reason: "two\nlines", Size: frames.RejectedData + 1, Data: large}},
		{filtered.Rejections[0], Rejection{Protocol: "p", To: long, Reason: "two\nlines", Size: frames.RejectedData + 1, Data: large}},
	} {
		c.got.Time = time.Time{}
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %.80v, want %.80v", c.got, c.want)
		}
	}
	_, err = Rejected(t.Context(), conn, RejectedFilter{Cursor: "x"})
	wantError(t, err, "cursor")
}
