package mtp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/acltest"
	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/mtp"
)

var (
	bo    = acl.Agent{Name: "bø@there"}
	hello = &acl.Message{Act: "inform", Sender: acl.Agent{Name: "ann@here"}, Content: "hello"}
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestRoundTrip(t *testing.T) {
	type received struct {
		message *acl.Message
		to      []acl.Agent
		err     error
	}
	inbox := make(chan received, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		m, to, err := mtp.ReadRequest(r)
		inbox <- received{m, to, err}
		mtp.Acknowledge(w)
	})
	for seed := range uint64(300) {
		m := acltest.Message(seed)
		to := acl.Agent{Name: m.Sender.Name + "2", Addresses: m.Sender.Addresses}
		if err := mtp.Post(t.Context(), server.Client(), server.URL, to, m); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, want := <-inbox, (received{m, []acl.Agent{to}, nil}); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v in %+v\nwant %+v in %+v", got.message, got, m, want)
		}
	}
}

func TestPostSuitsJADE(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		wire := fmt.Sprintf("%s close=%t length=%d %s", r.Header.Get("Content-Type"), r.Close, r.ContentLength, body)
		for _, pattern := range []string{
			`^multipart/mixed; boundary="\w+" close=true length=\d+ `,
			`<intended-receiver><agent-identifier><name>b&#248;@there</name>`,
			`<payload-encoding>UTF-8</payload-encoding>`,
			`<date>\d{8}Z\d{9}</date>`,
			`Content-Type: application/text\r\n\r\n\(inform `,
		} {
			if !regexp.MustCompile(pattern).MatchString(wire) {
				t.Errorf("no match for %s in %s", pattern, wire)
			}
		}
	})
	if err := mtp.Post(t.Context(), nil, server.URL, bo, hello); err != nil {
		t.Error(err)
	}
}

func TestPostFollowsNoRedirect(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect") })
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return nil }}
	for _, status := range []int{301, 302, 303, 307, 308} {
		server := serve(t, http.RedirectHandler(elsewhere.URL, status).ServeHTTP)
		err := mtp.Post(t.Context(), client, server.URL, bo, hello)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint("answered ", status)) {
			t.Errorf("got %v, want status %d", err, status)
		}
	}
}

func TestPostOutlivesAnEndlessResponse(t *testing.T) {
	for _, status := range []int{200, 500} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, "and on ")
			}
		})
		err := mtp.Post(t.Context(), nil, server.URL, bo, hello)
		if (err == nil) != (status == 200) || len(fmt.Sprint(err)) > 1000 {
			t.Errorf("status %d: got %.1100v", status, err)
		}
	}
}

func TestPostSendsNothingOnError(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("sent a request") })
	for name, want := range map[string]string{"": "need names", "a\x00": "cannot hold", "\xff": "cannot hold"} {
		err := mtp.Post(t.Context(), nil, server.URL, acl.Agent{Name: name}, hello)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", name, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := mtp.Post(ctx, nil, server.URL, bo, hello); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}

func TestAcknowledgeHasNoBody(t *testing.T) {
	w := httptest.NewRecorder()
	mtp.Acknowledge(w)
	if w.Code != http.StatusOK || w.Result().ContentLength != 0 || w.Body.Len() != 0 {
		t.Errorf("got %+v", w.Result())
	}
}

func agentTag(tag, name string) string {
	return fmt.Sprintf("<%s><agent-identifier><name>%s</name></agent-identifier></%[1]s>", tag, name)
}

func body(params, payload string) string {
	return "preamble\r\n--b\r\nContent-Type: application/xml\r\n\r\n" +
		`<?xml version="1.0" encoding="ISO-8859-1"?><envelope><params index="2">` + params + "</params></envelope>" +
		"\r\n--b\r\nContent-Type: application/text\r\n\r\n" + payload + "\r\n--b--\r\n"
}

func request(body string) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/acc", strings.NewReader(body))
	r.Header.Set("Content-Type", `multipart/mixed ; boundary="b"`)
	return r
}

func TestEnvelope(t *testing.T) {
	to, from := agentTag("to", "a")+agentTag("to", "b")+agentTag("to", "a"), agentTag("from", "ann")
	intended := func(name string) string { return agentTag("intended-receiver", name) }
	for params, want := range map[string][]acl.Agent{
		to + from:                   {{Name: "a"}, {Name: "b"}},
		to + from + intended(" b "): {{Name: "b"}},
		intended("new") + `</params><params index="1">` + from + intended("old"): {{Name: "new"}},
	} {
		m, got, err := mtp.ReadRequest(request(body(params, "(inform)")))
		if err != nil || !reflect.DeepEqual(got, want) || m.Sender.Name != "ann" {
			t.Errorf("%s: got %+v for %v, %v, want ann's message for %v", params, m, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	to := agentTag("to", "a")
	good := body(to, "(inform)")
	get, plain, limited := request(good), request(good), request(good)
	get.Method = http.MethodGet
	plain.Header.Set("Content-Type", "text/plain")
	limited.Body = http.MaxBytesReader(nil, limited.Body, 100)
	for _, c := range []struct {
		request *http.Request
		status  int
		text    string
	}{
		{get, 405, "want POST"},
		{plain, 415, "want multipart/mixed"},
		{limited, 413, "larger than 100 bytes"},
		{request(body(to, strings.Repeat(" ", acl.MaxSize+1))), 413, "the message is larger"},
		{request(strings.Repeat(" ", 2*acl.MaxSize)), 413, "the body is larger"},
		{request(""), 400, "no envelope part"},
		{request("--b\r\n\r\n<envelope/>\r\n--b--"), 400, "no message part"},
		{request(strings.TrimSuffix(good, "\r\n--b--\r\n")), 400, "bad message part"},
		{request(body(to, "(inform)\r\n--b\r\n\r\n(inform)")), 400, "want the closing boundary"},
		{request(body("<to>", "(inform)")), 400, "bad envelope"},
		{request(body(agentTag("to", "&secret;"), "(inform)")), 400, "bad envelope"},
		{request(body("", "(inform)")), 400, "names no receiver"},
		{request(body(agentTag("to", ""), "(inform)")), 400, "has no name"},
		{request(body(to, "(inform")), 400, "bad message: acl: byte 7"},
		{request(body(to+"<acl-representation>xml</acl-representation>", "<a/>")), 415, "want fipa.acl.rep.string.std"},
		{request(body(to+"<payload-encoding>runes</payload-encoding>", "(inform :content \xe9)")), 415, "is unknown"},
		{request(body(to+"<payload-encoding>US-ASCII</payload-encoding>", "(inform :content \xe9)")), 400, "not in its payload-encoding"},
	} {
		_, _, err := mtp.ReadRequest(c.request)
		if e, ok := errors.AsType[*mtp.Error](err); !ok || e.Status != c.status || !strings.Contains(e.Text, c.text) {
			t.Errorf("got %#v, want %d %s", err, c.status, c.text)
		}
	}
}

func TestThePayloadEncodingIsObeyed(t *testing.T) {
	for _, c := range []struct{ charset, bytes, want string }{
		{"ISO-8859-1", "Gr\xfc\xdfe", "Grüße"},
		{"Cp1252", "\x80", "€"},
		{"koi8-r", "\xde\xc1\xca", "чай"},
		{"Shift_JIS", "\x95\x5c", "表"}, // its second byte is that of a backslash
		{"UTF8", "é", "é"},
		{"runes", "tea", "tea"},
	} {
		envelope := agentTag("to", "a") + "<payload-encoding>" + c.charset + "</payload-encoding>"
		m, _, err := mtp.ReadRequest(request(body(envelope, `(inform :content "`+c.bytes+`")`)))
		if err != nil || m.Content != c.want {
			t.Errorf("%s: got %+v, %v; want %s", c.charset, m, err, c.want)
		}
	}
}

func TestPostSaysWhenToTryAgain(t *testing.T) {
	for status, want := range map[int]bool{408: true, 429: true, 503: true, 400: false, 500: false, 502: false, 504: false} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		if err := mtp.Post(t.Context(), nil, server.URL, bo, hello); err == nil || errors.Is(err, mtp.ErrUnavailable) != want {
			t.Errorf("%d gave %v", status, err)
		}
	}
	server := serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	if err := mtp.Post(t.Context(), nil, server.URL, bo, hello); err == nil || errors.Is(err, mtp.ErrUnavailable) {
		t.Errorf("a connection that broke after the request gave %v", err)
	}
	server.Close()
	if err := mtp.Post(t.Context(), nil, server.URL, bo, hello); !errors.Is(err, mtp.ErrUnavailable) {
		t.Errorf("a closed port gave %v", err)
	}
}

func FuzzReadRequest(f *testing.F) {
	f.Add(body(agentTag("to", "a")+agentTag("from", "b")+agentTag("intended-receiver", "a"), `(inform :content "x")`))
	f.Fuzz(func(t *testing.T, body string) {
		m, to, err := mtp.ReadRequest(request(body))
		if err == nil && m != nil && len(to) > 0 {
			return
		}
		if e, ok := errors.AsType[*mtp.Error](err); !ok || e.Status/100 != 4 || e.Text == "" {
			t.Fatalf("got %v for %v, %#v", m, to, err)
		}
	})
}
