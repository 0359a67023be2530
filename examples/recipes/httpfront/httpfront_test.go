package httpfront

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/lcc"
	"github.com/lccgen/lccgen/lcc/lccsqlite"
)

// A server is one run of the program: a node on a SQLite file, a worker and the API.
type server struct {
	t     *testing.T
	node  *lcc.Node
	api   http.Handler
	codes chan string // those that have been mailed
}

func start(t *testing.T, file string) server {
	node, err := lccsqlite.Open(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { node.Close() })
	s := server{t, node, NewAPI(node), make(chan string, 1)}
	err = StartWorker(t.Context(), node, Mailer{Send: func(_ context.Context, _, _, text string) error {
		s.codes <- strings.TrimPrefix(text, "Your code is ")
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// call makes a request, checks the status of the response, and returns its text.
func (s server) call(method, path, form string, want int) string {
	s.t.Helper()
	request := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(form))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response := httptest.NewRecorder()
	s.api.ServeHTTP(response, request)
	if response.Code != want {
		s.t.Fatalf("%s %s: got %d %q, want %d", method, path, response.Code, response.Body, want)
	}
	return strings.TrimSpace(response.Body.String())
}

// wantEnd waits until a sign-up has ended, where a client would poll, and checks its status.
func (s server) wantEnd(id, want string) {
	s.t.Helper()
	if _, err := AwaitSignup(s.t.Context(), s.node, id, cast.Signup); err != nil {
		s.t.Fatal(err)
	}
	if got := s.call("GET", "/signups/"+id, "", http.StatusOK); got != want {
		s.t.Errorf("the status is %q, want %q", got, want)
	}
}

func TestASignupSurvivesARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "signups.db")
	first := start(t, file)
	first.call("PUT", "/signups/s1", "email=ann@example.org", http.StatusAccepted)
	code := <-first.codes
	if err := first.node.Close(); err != nil {
		t.Fatal(err)
	}

	second := start(t, file)
	if got := second.call("GET", "/signups/s1", "", http.StatusOK); got != "pending" {
		t.Errorf("the status is %q, want pending", got)
	}
	second.call("POST", "/signups/s1/code", "code="+code, http.StatusAccepted)
	second.wantEnd("s1", "confirmed")
}

func TestRepeatedRequestsAreHarmless(t *testing.T) {
	s := start(t, filepath.Join(t.TempDir(), "signups.db"))
	for range 2 {
		s.call("PUT", "/signups/s1", "email=ann@example.org", http.StatusAccepted)
	}
	for range 3 {
		s.call("POST", "/signups/s1/code", "code=wrong", http.StatusAccepted)
	}
	s.call("POST", "/signups/s1/code", "code="+<-s.codes, http.StatusAccepted)
	s.wantEnd("s1", "confirmed")
}

func TestThreeWrongCodesLockASignup(t *testing.T) {
	s := start(t, filepath.Join(t.TempDir(), "signups.db"))
	s.call("PUT", "/signups/s1", "email=ann@example.org", http.StatusAccepted)
	for _, wrong := range []string{"a", "b", "c"} {
		s.call("POST", "/signups/s1/code", "code="+wrong, http.StatusAccepted)
	}
	s.wantEnd("s1", "locked")
	s.call("POST", "/signups/s1/code", "code="+<-s.codes, http.StatusConflict)
}

func TestBadRequests(t *testing.T) {
	s := start(t, filepath.Join(t.TempDir(), "signups.db"))
	s.call("PUT", "/signups/s1", "email=ann", http.StatusBadRequest)
	s.call("PUT", "/signups/"+strings.Repeat("x", 2000), "email=ann@example.org", http.StatusBadRequest)
	s.call("GET", "/signups/s1", "", http.StatusNotFound)
	s.call("POST", "/signups/s1/code", "code=a", http.StatusNotFound)
}
