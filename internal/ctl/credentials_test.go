package ctl

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/internal/testutil/natstest"
	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccnats"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func secretFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// wantOnlyOneAdmitted lists a conversation with one file, given by a flag and by a variable, and is refused with another or with none.
func wantOnlyOneAdmitted(t *testing.T, conn *nats.Conn, flag, variable, admitted, stranger string) {
	for _, other := range []string{"NATS_CREDS", "NATS_NKEY", "LCC_INBOX_PREFIX"} {
		t.Setenv(other, "")
	}
	node := must(lccnats.NewNode(t.Context(), conn))
	defer node.Close()
	id := must(request.SubmitInitiator(t.Context(), node, "ann", request.Cast{Participant: "bob"}, lcc.Atom("paint")))
	list := func(wantCode int, want string, args ...string) {
		t.Helper()
		var out strings.Builder
		code := Run(append([]string{"list", "-server", conn.ConnectedUrl()}, args...), &out, &out)
		if code != wantCode || !strings.Contains(out.String(), want) {
			t.Errorf("%q: exit %d, want %d and %q:\n%s", args, code, wantCode, want, &out)
		}
	}
	list(exitFailed, "Authorization")
	list(exitFailed, "Authorization", flag, stranger)
	list(exitOK, id, flag, admitted)
	t.Setenv(variable, admitted)
	list(exitOK, id)
}

func TestAnNKeyAdmitsItsUser(t *testing.T) {
	user := must(nkeys.CreateUser())
	server := natstest.StartWith(t, fmt.Sprintf("authorization { users: [{nkey: %s}] }", must(user.PublicKey())))
	conn := server.Connect(t, nats.Nkey(must(user.PublicKey()), user.Sign))
	wantOnlyOneAdmitted(t, conn, "-nkey", "NATS_NKEY", secretFile(t, must(user.Seed())), secretFile(t, must(must(nkeys.CreateUser()).Seed())))
}

// newCredentials returns the file of a new user of an account.
func newCredentials(t *testing.T, account nkeys.KeyPair) string {
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return secretFile(t, must(jwt.FormatUserConfig(token, must(user.Seed()))))
}

func TestACredentialsFileAdmitsItsUser(t *testing.T) {
	operator := must(nkeys.CreateOperator())
	system := jwt.NewAccountClaims(must(must(nkeys.CreateAccount()).PublicKey()))
	account := must(nkeys.CreateAccount())
	agents := jwt.NewAccountClaims(must(account.PublicKey()))
	agents.Limits.JetStreamLimits = jwt.JetStreamLimits{DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit}
	server := natstest.StartWith(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)),
		system.Subject, must(system.Encode(operator)), agents.Subject, must(agents.Encode(operator))))
	admitted := newCredentials(t, account)
	conn := server.Connect(t, nats.UserCredentials(admitted))
	wantOnlyOneAdmitted(t, conn, "-creds", "NATS_CREDS", admitted, newCredentials(t, must(nkeys.CreateAccount())))
}
