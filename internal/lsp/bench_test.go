package lsp_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"
)

// tenfold returns a contract net whose manager chooses among ten copies of it, each with helpers, messages and goals of its own.
func tenfold(spec string) string {
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^a\((\w+)|(\w+)(?:\([^()]*\))?\s+(?:=>|<=)|^//lcc:(?:message|constraint) (\w+)`).FindAllStringSubmatch(spec, -1) {
		names = append(names, match[1]+match[2]+match[3])
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "manager" || name == "bidder" })
	name := regexp.MustCompile(`\b(` + strings.Join(names, "|") + `)\b`)
	once := regexp.MustCompile(`(?m)^(//lcc:(protocol|role|never) |r\().*\n`)
	head := regexp.MustCompile(`(?m)^a\((manager|bidder)\b`)
	var copies, managers, bidders []string
	for i := range 10 {
		suffixed := fmt.Sprintf("${1}_%d", i)
		copies = append(copies, head.ReplaceAllString(name.ReplaceAllString(once.ReplaceAllString(spec, ""), suffixed), "a("+suffixed))
		managers = append(managers, fmt.Sprintf("a(manager_%d(Task, Deadline, Reports), M) <- chosen_%[1]d", i))
		bidders = append(bidders, fmt.Sprintf("a(bidder_%d, B)", i))
	}
	return "//lcc:role manager(task, deadline) (reports)\nr(manager, initial)\nr(bidder, necessary)\n" +
		"a(manager(Task, Deadline, Reports), M) :: " + strings.Join(managers, " or ") + " or a(manager_0(Task, Deadline, Reports), M).\n" +
		"a(bidder, B) :: " + strings.Join(bidders, " or ") + ".\n" + strings.Join(copies, "")
}

// BenchmarkEdit times from an edit near the end of a spec to the arrival of its diagnostics.
func BenchmarkEdit(b *testing.B) {
	largest := library(b, "fipa/iteratedcontractnet")
	for _, size := range []struct{ name, spec string }{{"largest", largest}, {"tenfold", tenfold(largest)}} {
		for _, edit := range []struct{ name, old, new, want string }{
			{"syntax", ` then a\(cancelled`, " a(cancelled", "got"},
			{"unbound", `abandon\(Task\)`, "abandon(Task) and Cost > 0", "Cost is not bound"},
			{"unmatched", `\( too_late(\w*) =>`, "( too_lat$1 =>", "sends too_lat"},
			{"deadlock", `\( inform(\w*)\(Result\) => a\(manager, Manager\) then`, "( inform$1(Result) => a(manager, Manager) then cancel$1 <= a(manager, Manager) then", "deadlock"},
			{"none", `\z`, "\n", ""},
		} {
			b.Run(size.name+"/"+edit.name, func(b *testing.B) {
				pattern := regexp.MustCompile(edit.old)
				matches := pattern.FindAllStringIndex(size.spec, -1)
				at := matches[len(matches)-1]
				text := size.spec[:at[0]] + pattern.ReplaceAllString(size.spec[at[0]:at[1]], edit.new) + size.spec[at[1]:]
				e := newEditor(b)
				e.edit("p.lcc", text)
				e.diagnostics("p.lcc")
				for b.Loop() {
					e.edit("p.lcc", text)
					errors := slices.DeleteFunc(e.diagnostics("p.lcc"), func(d protocol.Diagnostic) bool { return d.Severity != protocol.DiagnosticSeverityError })
					if (len(errors) == 0) != (edit.want == "") || !strings.Contains(fmt.Sprint(errors), edit.want) {
						b.Fatalf("got %.500v", fmt.Sprint(errors))
					}
				}
			})
		}
	}
}
