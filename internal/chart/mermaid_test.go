package chart

import "testing"

// Mermaid shows each of the wanted labels as the text that it was made from.
func TestMermaidText(t *testing.T) {
	for text, want := range map[string]string{
		"ask(Item, no_más)": "ask(Item, no_más)",
		`<script>"x"`:       "#60;script#62;#34;x#34;",
		"a]; end %% #35;":   "a#93;#59; end #37;#37; #35;35#59;",
		"_a_ *b* `c`":       "#95;a#95; #42;b#42; #96;c#96;",
		"$$x$$ &lt;":        "#36;#36;x#36;#36; #38;lt#59;",
		"a --> b: c":        "a #45;#45;#62; b#58; c",
		"direction LR":      "direction#32;LR",
		"one\ntwo\x1b":      "one two#65533;",
	} {
		if got := MermaidText(text); got != want {
			t.Errorf("MermaidText(%q) = %q, want %q", text, got, want)
		}
	}
}
