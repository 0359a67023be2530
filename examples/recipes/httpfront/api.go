package httpfront

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/mail"
	"time"

	"github.com/lccgen/lccgen/lcc"
)

// NewAPI returns the HTTP front. It keeps nothing: the id in a path is the id of a conversation,
// which any process can reach. A client chooses that id at random, since whoever knows it can use up the tries.
func NewAPI(node *lcc.Node) http.Handler {
	a := api{node}
	mux := http.NewServeMux()
	mux.HandleFunc("PUT /signups/{id}", a.begin)
	mux.HandleFunc("POST /signups/{id}/code", a.enter)
	mux.HandleFunc("GET /signups/{id}", a.status)
	// A node waits out an outage of its store, so each request needs a time limit of its own.
	return http.TimeoutHandler(http.MaxBytesHandler(mux, 4096), 10*time.Second, "try again\n")
}

type api struct{ node *lcc.Node }

func (a api) begin(w http.ResponseWriter, r *http.Request) {
	email, err := mail.ParseAddress(r.FormValue("email"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, err = SubmitSignup(r.Context(), a.node, cast.Signup, cast, email.Address, lcc.WithConversation(r.PathValue("id")))
	if errors.Is(err, lcc.ErrDuplicate) {
		err = nil // the client has repeated its request
	}
	reply(w, err)
}

// enter uses the code as its own idempotency key, so that a repeated request costs no second try.
func (a api) enter(w http.ResponseWriter, r *http.Request) {
	code := r.FormValue("code")
	reply(w, SendEnter(r.Context(), a.node, r.PathValue("id"), cast.Signup, code, lcc.WithIdempotencyKey(code)))
}

// status shows only the outcome, since the view also holds the secret code.
func (a api) status(w http.ResponseWriter, r *http.Request) {
	view, err := InspectSignup(r.Context(), a.node, r.PathValue("id"), cast.Signup)
	switch {
	case err != nil:
		reply(w, err)
	case view.Info.Status == lcc.Finished:
		fmt.Fprintln(w, view.Outcome)
	case view.Info.Status == lcc.Failed:
		fmt.Fprintln(w, "failed")
	default:
		fmt.Fprintln(w, "pending")
	}
}

func reply(w http.ResponseWriter, err error) {
	switch {
	case err == nil:
		w.WriteHeader(http.StatusAccepted)
	case errors.Is(err, lcc.ErrNotPortable):
		http.Error(w, "the id is too long, or some text is not UTF-8", http.StatusBadRequest)
	case errors.Is(err, lcc.ErrNotFound):
		http.Error(w, "no such sign-up", http.StatusNotFound)
	case errors.Is(err, lcc.ErrOver), errors.Is(err, lcc.ErrNeverRead):
		http.Error(w, "the sign-up has ended", http.StatusConflict)
	default:
		slog.Error("request failed", "error", err)
		http.Error(w, "try again", http.StatusServiceUnavailable)
	}
}
