package generated_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/generated/swsa/activity"
	"github.com/lccgen/lccgen/generated/swsa/discover"
	"github.com/lccgen/lccgen/generated/swsa/engage"
	"github.com/lccgen/lccgen/generated/swsa/negotiate"
	"github.com/lccgen/lccgen/generated/swsa/publish"
	"github.com/lccgen/lccgen/lcc"
)

// swsaTable is the SWSA message table. Each protocol has two roles, so the receiver gives the direction.
var swsaTable = []struct {
	message interface {
		lcc.Message
		Act() string
	}
	receiver, act string
	classes       string // the superclass and its own, in alphabetical order
}{
	{activity.RequestActivity{}, "service", "request", "Request"},
	{activity.CancelRequest{}, "service", "cancel", "Cancel"},
	{activity.ModifyRequest{}, "service", "request", "Request"},
	{activity.RefuseRequest{}, "client", "refuse", "Refuse"},
	{activity.AcceptRequest{}, "client", "accept-proposal", "Accept"},
	{activity.ReviseRequest{}, "client", "query-ref", "Clarify"},
	{activity.CompletedRequest{}, "client", "inform", "InformStatus"},
	{activity.RequestStatus{}, "client", "inform", "InformStatus"},
	{activity.CancelForTimeout{}, "service", "cancel", "Cancel"},

	{publish.Advertise{}, "matchmaker", "request", "Request RequestPublish"},
	{publish.AcceptAdvert{}, "service", "inform", "Accept AcceptRequest"},
	{publish.RejectAdvert{}, "service", "refuse", "Refuse RefuseRequest"},
	{publish.AdvertInstalled{}, "service", "inform", "CompletedRequest InformStatus"},
	{publish.CancelAdvertise{}, "matchmaker", "cancel", "Cancel CancelRequest"},
	{publish.ReviseAdvertise{}, "service", "query-ref", "Clarify ReviseRequest"},

	{discover.FindService{}, "matchmaker", "query-ref", "QueryMatchSimilar"},
	{discover.FoundProviders{}, "client", "inform", "AnswerQuery"},
	{discover.NotFound{}, "client", "inform", "AnswerQuery"},
	{discover.RefuseFindService{}, "client", "refuse", "Refuse RefuseQuery"},
	{discover.ReviseRequest{}, "client", "query-ref", "AskRevise Clarify"},

	{engage.RequestForService{}, "service", "request", "Request RequestActivity"},
	{engage.AgreeToServiceRequest{}, "client", "agree", "Accept AcceptRequest"},
	{engage.CancelServiceRequest{}, "service", "cancel", "Cancel CancelRequest"},
	{engage.RefuseServiceRequest{}, "client", "refuse", "Refuse RefuseRequest"},

	{negotiate.ProposeActivity{}, "service", "propose", "Propose"},
	{negotiate.AcceptProposal{}, "client", "accept-proposal", "AcceptProposal"},
	{negotiate.OfferCounterproposal{}, "client", "propose", "Propose"},
	{negotiate.AcceptOffer{}, "service", "accept-proposal", "AcceptProposal"},
	{negotiate.ClarifyProposal{}, "client", "query-ref", "Clarify ReviseRequest"},
	{negotiate.RefuseProposal{}, "client", "refuse", "Refuse RefuseRequest"},
	{negotiate.CancelProposal{}, "service", "cancel", "Cancel CancelRequest"},
}

// swsaReceivers names every role whose machine takes a message.
func swsaReceivers(m lcc.Message) string {
	var roles []string
	switch m.(type) {
	case activity.ClientInput, discover.ClientInput, engage.ClientInput, negotiate.ClientInput:
		roles = append(roles, "client")
	}
	switch m.(type) {
	case activity.ServiceInput, engage.ServiceInput, negotiate.ServiceInput, publish.ServiceInput:
		roles = append(roles, "service")
	}
	switch m.(type) {
	case discover.MatchmakerInput, publish.MatchmakerInput:
		roles = append(roles, "matchmaker")
	}
	return strings.Join(roles, " ")
}

// swsaClasses names every class of a message, from its marker methods.
func swsaClasses(m lcc.Message) string {
	var classes []string
	for method := range reflect.TypeOf(m).Methods() {
		if class, ok := strings.CutPrefix(method.Name, "Is"); ok {
			classes = append(classes, class)
		}
	}
	return strings.Join(classes, " ")
}

func TestSWSAMessageTable(t *testing.T) {
	seen := map[reflect.Type]bool{}
	for _, row := range swsaTable {
		m := row.message
		seen[reflect.TypeOf(m)] = true
		if got := swsaReceivers(m); got != row.receiver {
			t.Errorf("%T goes to %q, want %q", m, got, row.receiver)
		}
		if got := m.Act(); got != row.act {
			t.Errorf("%T has the performative %q, want %q", m, got, row.act)
		}
		if got := swsaClasses(m); got != row.classes {
			t.Errorf("%T has the classes %q, want %q", m, got, row.classes)
		}
	}
	if len(seen) != 31 {
		t.Errorf("the table has %d message types, want 31", len(seen))
	}
}

// One package's AnyRefuse matches the refusals of all five.
func Example_refusals() {
	for _, row := range swsaTable {
		switch m := row.message.(type) {
		case activity.AnyRefuse:
			fmt.Printf("refusal: %T\n", m)
		}
	}
	// Output:
	// refusal: activity.RefuseRequest
	// refusal: publish.RejectAdvert
	// refusal: discover.RefuseFindService
	// refusal: engage.RefuseServiceRequest
	// refusal: negotiate.RefuseProposal
}
