package lccfipa_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/acl/sl"
	"github.com/lccgen/lccgen/lcc/lccfipa"
)

// A mirror reports each task, with the conversation's ontology, and answers with it.
type mirror struct {
	worker
	tasks chan lcc.Term
}

func (m mirror) Consider(ctx context.Context, s request.ParticipantConsider) (request.ParticipantConsiderMove, error) {
	m.tasks <- lcc.List(s.Task, lcc.String(lcc.Info(ctx).Headers()[lccfipa.OntologyHeader]))
	return s.Inform(s.Task), nil
}

func serveMirror(t *testing.T, node *lcc.Node, id lcc.ID) mirror {
	m := mirror{tasks: make(chan lcc.Term, 1)}
	if _, err := request.ServeParticipant(context.Background(), node, id, m); err != nil {
		t.Fatal(err)
	}
	return m
}

// byHost passes each request to the handler of its host.
type byHost map[string]http.Handler

func (h byHost) RoundTrip(r *http.Request) (*http.Response, error) {
	return direct{h[r.URL.Host]}.RoundTrip(r)
}

// joined returns the nodes of two platforms, for *@a and *@b, that talk to each other.
func joined(t *testing.T) (a, b *lcc.Node) {
	hosts := byHost{}
	join := func(name, other string) *lcc.Node {
		p, err := lccfipa.New(lccfipa.Config{
			Address: "http://" + name, Peers: map[string]string{other: "http://" + other}, Client: &http.Client{Transport: hosts},
		})
		if err != nil {
			t.Fatal(err)
		}
		hosts[name] = p
		t.Cleanup(func() { p.Node().Close() })
		return p.Node()
	}
	return join("a", "b"), join("b", "a")
}

func TestATermArrivesAsTheTermThatWasSent(t *testing.T) {
	type job struct{ Name string }
	a, b := joined(t)
	m := serveMirror(t, b, "bo@b")
	terms := []lcc.Term{
		lcc.Int(95), lcc.Float(95), lcc.String("95"), lcc.Atom("95"), lcc.Atom("tea"), lcc.String("tea"), lcc.Atom(""), lcc.String(""),
		lcc.String("(tea)"), lcc.String(awkward), lcc.List(), lcc.List(lcc.Int(1)), lcc.Compound("done", lcc.Atom("Earl Grey"), lcc.String(`"é"`)),
		lcc.TermOf(time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)), lcc.TermOf(job{"paint"}),
	}
	for language, terms := range map[string][]lcc.Term{"": terms, "fipa-sl": terms[:len(terms)-1]} {
		for _, term := range terms {
			result, err := request.RunInitiator(t.Context(), a, "ann@a", requester{}, request.Cast{Participant: "bo@b"}, term, lccfipa.WithLanguage(language))
			if err != nil || result.Outcome != "completed" {
				t.Fatalf("%v in %q: got %s, %v", term, language, result.Outcome, err)
			}
			back, _ := result.Result()
			for _, got := range []lcc.Term{(<-m.tasks).Arg(0), back} {
				if !got.Equal(term) || got.Kind() != term.Kind() {
					t.Errorf("%v in %q arrived as %v", term, language, got)
				}
			}
		}
	}
}

func TestForeignContentIsTextOrANumberOrSL(t *testing.T) {
	p := newPeer(t)
	m := serveMirror(t, p.node, "bo@go")
	for _, c := range []struct {
		language, content string
		want              lcc.Term
	}{
		{"", "95", lcc.Int(95)},
		{"", "-1.5", lcc.Float(-1.5)},
		{"", "007", lcc.String("007")},
		{"", "95 EUR", lcc.String("95 EUR")},
		{"", "12345678901234567890", lcc.String("12345678901234567890")},
		{"", "offer(tea)", lcc.String("offer(tea)")},
		{"", "((open))", lcc.String("((open))")},
		{"fipa-sl", "tea", lcc.String("tea")},
		{"FIPA-SL0", `((sell :price 95))`, sl.Frame("sell", sl.Slot("price", lcc.Int(95)))},
	} {
		first := opening("request", "fipa-request", c.content)
		first.Language, first.Ontology = c.language, "shop"
		// It is as if the agent had passed on a message of lccgen's with other content.
		first.Extra = map[string]string{"lcc-term": `00000000{"atom":"stale"}`}
		p.send(first)
		if got := <-m.tasks; !got.Equal(lcc.List(c.want, lcc.String("shop"))) {
			t.Errorf("%q arrived as %v, want %v", c.content, got, c.want)
		}
		if got := p.expect("inform", "request").Content; got != c.content {
			t.Errorf("%q went back as %q", c.content, got)
		}
	}

	bad := opening("request", "fipa-request", "((sell :price))")
	bad.Language = "fipa-sl"
	p.send(bad)
	if reason, err := sl.Parse(p.expect("not-understood", "request").Content); err != nil || reason.Len() != 1 {
		t.Errorf("bad SL was answered with %v, %v", reason, err)
	}
}

func TestEachConversationHasItsLanguage(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.Language, c.Ontology = "English", "talk" })
	const content = "((owns ann tea))"
	owns := sl.Frame("owns", lcc.Atom("ann"), lcc.Atom("tea"))
	inSL := []lcc.Option{lccfipa.WithLanguage("fipa-sl"), lccfipa.WithOntology("shop")}
	for _, c := range []struct {
		term lcc.Term
		opts []lcc.Option
		want [3]string
	}{
		{owns, inSL, [3]string{content, "fipa-sl", "shop"}},
		{lcc.String(content), inSL, [3]string{content, "fipa-sl", "shop"}},
		{lcc.String("hello"), nil, [3]string{"hello", "English", "talk"}},
	} {
		wait := start(t, func() (request.InitiatorResult, error) {
			return request.RunInitiator(t.Context(), p.node, "ann@go", requester{}, request.Cast{Participant: "jo@lab"}, c.term, c.opts...)
		})
		m := p.expect("request", "")
		p.send(reply(m, "inform", m.Content))
		if back, _ := wait().Result(); [3]string{m.Content, m.Language, m.Ontology} != c.want || !back.Equal(c.term) {
			t.Errorf("%v went as %+v, and came back as %v", c.term, m, back)
		}
	}
}

func TestAnAnswerThatCannotBeReadEndsTheWait(t *testing.T) {
	p := newPeerWith(t, func(c *lccfipa.Config) { c.Codec = illiterate{} })
	wait := p.request()
	p.send(reply(p.expect("request", ""), "inform", "done"))
	if got := wait().Outcome; got != "lost" {
		t.Errorf("got %s", got)
	}
	if first, second := (<-p.inbox).Act, (<-p.inbox).Act; min(first, second) != "cancel" || max(first, second) != "not-understood" {
		t.Errorf("the peer got %s and %s", first, second)
	}
}

type illiterate struct{ lccfipa.Text }

func (illiterate) Decode(string, string, []lcc.Field) error { return errors.New("unreadable") }
