package mtp

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/lccgen/lccgen/lcc/acl"
)

// maxResponse is how much of a refusal Post reads, to quote in its error.
const maxResponse = 512

// ErrUnavailable marks an error of [Post] after which it is both safe and useful to send the message again: no connection
// could be made, or the platform answered 408, 429 or 503. After any other error it may have the message, or will never take it.
var ErrUnavailable = errors.New("the platform is unavailable")

// Post sends m to the platform at url, for the agent to. It contacts no other address: it ignores
// those in to and m, and a redirect is an error whatever the client's policy. Success means that the
// platform received the message, not that it was delivered. A nil client means [http.DefaultClient].
func Post(ctx context.Context, client *http.Client, url string, to acl.Agent, m *acl.Message) error {
	request, err := newRequest(ctx, url, to, m)
	if err != nil {
		return fmt.Errorf("mtp: %w", err)
	}
	if client == nil {
		client = http.DefaultClient
	}
	direct := *client
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := direct.Do(request)
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	if err != nil {
		return fmt.Errorf("mtp: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse)) // the status is error enough
	err = fmt.Errorf("%s answered %d %s: %q", request.URL.Redacted(),
		response.StatusCode, http.StatusText(response.StatusCode), bytes.TrimSpace(reason))
	switch response.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusServiceUnavailable:
		return fmt.Errorf("mtp: %w: %w", ErrUnavailable, err)
	}
	return fmt.Errorf("mtp: %w", err)
}

func newRequest(ctx context.Context, url string, to acl.Agent, m *acl.Message) (*http.Request, error) {
	payload, err := m.MarshalText()
	if err != nil {
		return nil, err
	}
	xmlPart, err := formatEnvelope(m.Sender, to, len(payload))
	if err != nil {
		return nil, err
	}
	boundary := rand.Text()
	for bytes.Contains(payload, []byte(boundary)) || bytes.Contains(xmlPart, []byte(boundary)) {
		boundary = rand.Text()
	}
	// JADE takes all that follows a part's Content-Type for its body, so there is no other header.
	const part = "--%s\r\nContent-Type: %s\r\n\r\n%s\r\n"
	body := fmt.Appendf(nil, part, boundary, "application/xml", xmlPart)
	body = fmt.Appendf(body, part, boundary, "application/text", payload)
	body = fmt.Appendf(body, "--%s--\r\n", boundary)

	// A bytes.Reader gives the request a length. JADE cannot read chunks.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", `multipart/mixed; boundary="`+boundary+`"`) // JADE needs the quotes
	request.Header.Set("Mime-Version", "1.0")
	request.Header.Set("Cache-Control", "no-cache")
	request.Close = true // JADE's responses have no length
	return request, nil
}
