package httpfront

//go:generate go run github.com/lccgen/lccgen/cmd/lccgen signup.lcc

import (
	"context"
	"crypto/rand"

	"github.com/lccgen/lccgen/lcc"
)

// A Signup plays the role signup.
type Signup struct{ SignupHooks }

// NewCode has no effect, so it does no harm if a crash has it make another code.
func (Signup) NewCode(context.Context) (code string, err error) { return rand.Text()[:8], nil }

// A Mailer plays the role mailer.
type Mailer struct {
	MailerHooks
	// Send sends one mail for each key.
	Send func(ctx context.Context, key, to, text string) error
}

// Deliver is called only once the code is stored, so the visitor never gets a code that a crash has undone.
func (m Mailer) Deliver(ctx context.Context, email, code string) error {
	return m.Send(ctx, lcc.Info(ctx).CallKey(), email, "Your code is "+code)
}

var cast = Cast{Signup: "signup", Mailer: "mailer"}

// StartWorker makes this process run the sign-ups that any process submits.
func StartWorker(ctx context.Context, node *lcc.Node, mailer Mailer) error {
	if _, err := HostSignup(ctx, node, cast.Signup, Signup{}); err != nil {
		return err
	}
	_, err := ServeMailer(ctx, node, cast.Mailer, mailer)
	return err
}
