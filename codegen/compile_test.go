package codegen_test

import (
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const ticketSpec = `
//lcc:type Seat = string
//lcc:type Fare = int64

a(rider(Seat), R) ::
    request(Seat) => a(office, O) then
    fare(Fare) <= a(office, O) then
    ( buy => a(office, O) or walk => a(office, O) ).

a(office, O) ::
    request(Seat) <= a(rider, R) then
    fare(Fare) => a(rider, R) <- look_up(Seat, Fare) then
    ( buy <= a(rider, R) or walk <= a(rider, R) ).
`

// ticketUser uses the generated package correctly.
const ticketUser = `package user

import (
	"context"

	"scratch/ticket"
)

type office struct{ ticket.OfficeHooks }

func (office) LookUp(context.Context, string) (int64, error) { return 12, nil }

type rider struct{ ticket.RiderHooks }

func (rider) AfterFare(_ context.Context, s ticket.RiderAfterFare) (ticket.RiderAfterFareMove, error) {
	return s.Buy(), nil
}

var (
	_ = ticket.NewFare(12)
	_ = ticket.NewRiderMachine("ann", rider{}, ticket.Cast{Office: "east"}, "4A")
	_ = ticket.NewOfficeMachine("east", office{}, ticket.Cast{Rider: "ann"}).Receive("ann", ticket.NewRequest("4A"))
)
`

// TestMisuseDoesNotCompile makes one mistake at a time in a program that compiles.
func TestMisuseDoesNotCompile(t *testing.T) {
	t.Parallel()
	m := gentest.NewModule(t)
	m.Write("ticket/ticket.lcc", ticketSpec)
	if code, said := m.Generate("ticket"); code != 0 {
		t.Fatalf("exit %d\n%s", code, said)
	}
	m.Write("user/user.go", ticketUser)
	m.Go("build", "./user")

	for _, c := range []struct{ name, right, wrong, reason string }{
		{"argument of the wrong type", `NewFare(12)`, `NewFare("12")`, "as int64 value in argument to ticket.NewFare"},
		{"argument left out", `NewFare(12)`, `NewFare()`, "not enough arguments in call to ticket.NewFare"},
		{"move not offered", `s.Buy()`, `s.Request()`, "ticket.RiderAfterFare has no field or method Request"},
		{"message in place of a move", `s.Buy()`, `ticket.NewBuy()`, "as ticket.RiderAfterFareMove value in return statement"},
		{"constraint missing", `) LookUp(`, `) Other(`, "does not implement ticket.OfficeHandler (missing method LookUp)"},
		{"decision missing", `) AfterFare(`, `) Other(`, "does not implement ticket.RiderHandler (missing method AfterFare)"},
		{"message never received", `NewRequest("4A")`, `NewFare(12)`, "ticket.Fare does not implement ticket.OfficeInput"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m.Write("user/user.go", strings.Replace(ticketUser, c.right, c.wrong, 1))
			said, err := m.Command("go", "build", "./user").CombinedOutput()
			if err == nil || !strings.Contains(string(said), c.reason) || strings.Count(string(said), "user.go:") != 1 {
				t.Errorf("want one error, with %q; got %v\n%s", c.reason, err, said)
			}
		})
	}
}
