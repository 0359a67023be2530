package frames

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
)

func TestEachPacketKeepsItsVersion(t *testing.T) {
	f := NewFramer()
	defer f.Release()
	sent := map[string]map[string]string{
		"bare":      {backend.VersionHeader: "02 01"},
		"opening":   {backend.VersionHeader: "02 01", "trace": "a"},
		"older":     {backend.VersionHeader: "01"},
		"traced":    {"trace": "b"},
		"with none": nil,
	}
	for _, data := range slices.Sorted(maps.Keys(sent)) {
		p := packet("a", "b", data)
		p.Headers = sent[data]
		f.Add(&p, false, MaxSharedBytes)
	}
	var frames []string
	for _, frame := range f.Frames() {
		msg := frame.Message("lcc.", MaxSharedBytes)
		frames = append(frames, msg.Header.Get("Lcc-Version")+": "+strings.ReplaceAll(string(msg.Data), "\x1e", "|"))
		for place, data := range Split(msg.Data) {
			if got, want := ReadHeaders(msg.Header).At(place), sent[string(data)]; !maps.Equal(got, want) {
				t.Errorf("%s: got the headers %q, want %q", data, got, want)
			}
		}
	}
	if want := []string{"02 01: bare|opening", "01: older", ": traced|with none"}; !slices.Equal(frames, want) {
		t.Errorf("got the frames %q, want %q", frames, want)
	}
}

func TestAForwardedPacketKeepsItsVersionBeforeItsOtherHeaders(t *testing.T) {
	all := map[string]string{backend.VersionHeader: "02 01", "trace": strings.Repeat("a", 200)}
	for largest, want := range map[int]map[string]string{1000: all, 100: {backend.VersionHeader: "02 01"}, 10: nil} {
		msg := &nats.Msg{Subject: "s", Data: []byte("data")}
		AttachHeaders(msg, all, largest)
		if got := ReadHeaders(msg.Header).At(0); !maps.Equal(got, want) {
			t.Errorf("within %d bytes: got %q, want %q", largest, got, want)
		}
	}
}

func TestAVersionThatIsTooLongIsIgnored(t *testing.T) {
	encoded := encodeHeaders(map[string]string{"trace": "a"})
	header := nats.Header{versionHeader: {strings.Repeat("f", maxVersion+1)}, conversationHeader: {headerValue(0, encoded)}}
	if got := ReadHeaders(header).At(0); !maps.Equal(got, map[string]string{"trace": "a"}) {
		t.Errorf("got %.50q, want the trace alone", got)
	}
}
