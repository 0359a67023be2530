package diagram

import (
	"fmt"
	"strings"

	"github.com/lccgen/lccgen/internal/chart"
)

// Mermaid returns g as a Mermaid state diagram.
func (g *Graph) Mermaid() string {
	var out strings.Builder
	out.WriteString("stateDiagram-v2\n    classDef outcome stroke-width:3px,font-weight:bold\n")
	for _, n := range g.nodes {
		switch n.shape {
		case forkShape:
			fmt.Fprintf(&out, "    state %s <<fork>>\n", n.id)
		case joinShape:
			fmt.Fprintf(&out, "    state %s <<join>>\n", n.id)
		default:
			fmt.Fprintf(&out, "    state \"%s\" as %s\n", chart.MermaidText(n.label), n.id)
		}
		if len(n.loops) > 0 {
			fmt.Fprintf(&out, "    %s: %s\n", n.id, join(n.loops, chart.MermaidText, "<br>"))
		}
		if n.shape == outcomeShape {
			fmt.Fprintf(&out, "    class %s outcome\n", n.id)
		}
	}
	fmt.Fprintf(&out, "    [*] --> %s\n", g.nodes[0].id)
	for _, e := range g.edges {
		fmt.Fprintf(&out, "    %s --> %s", e.from.id, e.to.id)
		if len(e.lines) > 0 {
			out.WriteString(": " + join(e.lines, chart.MermaidText, "<br>"))
		}
		out.WriteString("\n")
	}
	return out.String()
}

const dotHeader = `digraph {
    node [shape=box, style=rounded, fontname="Helvetica", fontsize=12]
    edge [fontname="Helvetica", fontsize=10]
    begin [shape=point, width=0.15]
`

// DOT returns g in the language of Graphviz.
func (g *Graph) DOT() string {
	var out strings.Builder
	out.WriteString(dotHeader)
	for _, n := range g.nodes {
		label, style := dotText(n.label), ""
		if len(n.loops) > 0 {
			label += `\n\n` + join(n.loops, dotText, `\l`) + `\l`
		}
		switch n.shape {
		case outcomeShape:
			style = ", peripheries=2"
		case forkShape, joinShape:
			style = ", style=filled, fillcolor=black, height=0.06"
		}
		fmt.Fprintf(&out, "    %s [label=\"%s\"%s]\n", n.id, label, style)
	}
	fmt.Fprintf(&out, "    begin -> %s\n", g.nodes[0].id)
	for _, e := range g.edges {
		// The spaces keep the text off the line.
		fmt.Fprintf(&out, "    %s -> %s [label=\" %s \"]\n", e.from.id, e.to.id, join(e.lines, dotText, ` \n `))
	}
	return out.String() + "}\n"
}

func join(lines []string, escape func(string) string, newline string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = escape(line)
	}
	return strings.Join(escaped, newline)
}

// Graphviz expands HTML entities even in a quoted string.
var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(text string) string { return dotEscapes.Replace(chart.Printable(text)) }
