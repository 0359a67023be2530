package diag_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/diag"
)

// find returns the place of the first occurrence of word.
func find(file *diag.File, word string) diag.Pos {
	start := file.Start()
	return start.Advance(strings.Index(file.Text, word) - start.Offset)
}

func written(t *testing.T, faults *diag.List) string {
	t.Helper()
	var out strings.Builder
	if err := faults.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func example() *diag.List {
	file := &diag.File{Name: "t.lcc", Text: "one two\nthree\n"}
	faults := new(diag.List)
	faults.Warnf(find(file, "three"), "odd")
	faults.Errorf(find(file, "two"), "got <=").WithNote(find(file, "one"), "see").WithHint("try\nthis")
	return faults
}

func TestWrite(t *testing.T) {
	const want = `t.lcc:1:5: got <=
    one two
        ^
  t.lcc:1:1: note: see
      one two
      ^
  hint: try
    this
t.lcc:2:1: warning: odd
    three
    ^
`
	if got := written(t, example()); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestSourceLines(t *testing.T) {
	long := strings.Repeat("é", 1000)
	for _, c := range []struct {
		text, place, line string
		caret             int
	}{
		{"\tx\there", "1:4", "    x    here", 9},
		{"\ufeffhere", "1:1", "here", 0},
		{"a\r\nb\rc here\r\nd", "3:3", "c here", 2},
		{"\x1b[2J\u202e\xffhere", "1:7", "\ufffd[2J\ufffd\ufffdhere", 6},
		{"価格 here", "1:4", "価格 here", 5},
		{long + "here" + long, "1:1001", "..." + long[:160] + "here" + long[:152] + "...", 83},
	} {
		var faults diag.List
		faults.Errorf(find(&diag.File{Name: "f", Text: c.text}, "here"), "m")
		want := "f:" + c.place + ": m\n    " + c.line + "\n    " + strings.Repeat(" ", c.caret) + "^\n"
		if got := written(t, &faults); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestWriteWithoutPosition(t *testing.T) {
	var faults diag.List
	faults.Errorf(diag.Pos{}, "bell\a").WithNote(diag.Pos{}, "why")
	if got, want := written(t, &faults), "bell\ufffd\n  note: why\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSorted(t *testing.T) {
	a, b := &diag.File{Name: "a", Text: "x y\nz"}, &diag.File{Name: "b", Text: "x"}
	var faults diag.List
	faults.Errorf(find(b, "x"), "5")
	faults.Errorf(find(a, "z"), "3")
	faults.Errorf(find(a, "y"), "2")
	faults.Errorf(find(a, "z"), "3")
	faults.Errorf(find(a, "z"), "3").WithNote(find(a, "x"), "differs")
	faults.Errorf(find(a, "x"), "1")
	var got []string
	for _, d := range faults.Sorted() {
		got = append(got, d.Message)
	}
	if want := []string{"1", "2", "3", "3", "5"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWriteJSON(t *testing.T) {
	for faults, want := range map[*diag.List]string{
		new(diag.List): `[]`,
		example(): `[{"severity":"error","file":"t.lcc","line":1,"column":5,"message":"got <=",` +
			`"notes":[{"file":"t.lcc","line":1,"column":1,"message":"see"}],"hint":"try\nthis"},` +
			`{"severity":"warning","file":"t.lcc","line":2,"column":1,"message":"odd"}]`,
	} {
		var out, compact bytes.Buffer
		if err := faults.WriteJSON(&out); err != nil {
			t.Fatal(err)
		}
		if err := json.Compact(&compact, out.Bytes()); err != nil || compact.String() != want {
			t.Errorf("got %s (%v)\nwant %s", &compact, err, want)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"type", "collector", "ID1", "ID2", "X", "subscriber", "größe"}
	for range 2 {
		for word, want := range map[string]string{
			"tpye": "type", "TYPE": "type", "colector": "collector", "subscribe": "subscriber",
			"IDI": "ID1", "x": "X", "gröse": "größe", "Y": "", "seller": "", "": "",
		} {
			if got, ok := diag.Nearest(word, candidates); got != want || ok != (want != "") {
				t.Errorf("Nearest(%q) = %q, %t; want %q", word, got, ok, want)
			}
		}
		slices.Reverse(candidates)
	}
}
