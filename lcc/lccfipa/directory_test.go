package lccfipa_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

// answerAsDF expects a request for an action, and answers it with content in which @ stands for that request.
func (p *peer) answerAsDF(action, act, content string) {
	p.Helper()
	m := p.expect("request", "")
	want := `(action (agent-identifier :name "df@lab") ` + action + ")"
	if m.Content != "("+want+")" || m.Language != "fipa-sl0" || m.Ontology != "FIPA-Agent-Management" || m.Protocol != "fipa-request" {
		p.Errorf("got %+v\nwant the content (%s)", m, want)
	}
	p.send(reply(m, act, strings.Replace(content, "@", want, 1)))
}

// newDirectory has a codec that can read nothing, since the directory must not use it.
func newDirectory(t *testing.T) (*peer, *lccfipa.Directory) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.Codec = illiterate{} })
	return p, p.platform.Directory("df@lab")
}

func TestRegisteringReplacesAnOldEntry(t *testing.T) {
	p, df := newDirectory(t)
	wait := start(t, func() (bool, error) {
		return true, df.Register(t.Context(), lccfipa.Description{Name: "bo@go", Services: []lccfipa.Service{{
			Name: `a) "b"`, Type: "books", Protocols: []string{"fipa-request"}, Properties: []lccfipa.Property{{Name: "stock", Value: lcc.Int(3)}},
		}}})
	})
	entry := `(df-agent-description :name (agent-identifier :name "bo@go" :addresses (sequence "` + p.url + `")) :services (set (service-description ` +
		`:name "a) \"b\"" :type "books" :protocols (set "fipa-request") :properties (set (property :name "stock" :value 3)))))`
	p.answerAsDF("(register "+entry+")", "failure", "(@ already-registered)")
	p.answerAsDF("(modify "+entry+")", "inform", "((done @))")
	wait()
}

func TestSearchReturnsDescriptions(t *testing.T) {
	p, df := newDirectory(t)
	for entries, want := range map[string][]lccfipa.Description{
		"": nil,
		`(df-agent-description :name (agent-identifier :name "jo@lab" :addresses (sequence http://lab/acc)) :languages (set fipa-sl) :lease-time 20300102T030405006Z
			:services (set (service-description :name +1 :type books :ownership "Jo & Co" :properties (set (property :name city :value "New York") (property :name city :value 5L)))))
		(df-agent-description :name (agent-identifier :name cy@lab))`: {{
			Name: "jo@lab", Addresses: []string{"http://lab/acc"}, Languages: []string{"fipa-sl"}, Lease: time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.UTC),
			Services: []lccfipa.Service{{Name: "1", Type: "books", Ownership: "Jo & Co", Properties: []lccfipa.Property{{Name: "city", Value: lcc.String("New York")}, {Name: "city", Value: lcc.Int(5)}}}},
		}, {Name: "cy@lab"}},
	} {
		wait := start(t, func() ([]lccfipa.Description, error) {
			return df.Search(t.Context(), "ann@go", lccfipa.Description{Services: []lccfipa.Service{{Type: "books"}}})
		})
		p.answerAsDF(`(search (df-agent-description :services (set (service-description :type "books"))) (search-constraints :max-results -1))`,
			"inform", "((result @ (sequence "+entries+")))")
		if got := wait(); !lcc.Equal(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestTheDirectorysReasonIsTheError(t *testing.T) {
	p, df := newDirectory(t)
	for _, c := range [][3]string{
		{"failure", "(@ not-registered)", lccfipa.ErrNotRegistered.Error()},
		{"refuse", "(@ (missing-parameter service-description type))", "missing-parameter"},
		{"not-understood", "(unrecognised-value content)", "not-understood: ['unrecognised-value', content]"},
		{"not-understood", "((unrecognised-value", "unrecognised-value"},
	} {
		wait := start(t, func() (error, error) { return df.Deregister(t.Context(), "bo@go"), nil })
		p.answerAsDF(`(deregister (df-agent-description :name (agent-identifier :name "bo@go")))`, c[0], c[1])
		if err := wait(); err == nil || !strings.Contains(err.Error(), c[2]) || errors.Is(err, lccfipa.ErrNotRegistered) != (c[0] == "failure") {
			t.Errorf("%s gave %v", c[1], err)
		}
	}
}
