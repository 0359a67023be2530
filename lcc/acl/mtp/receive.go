// Package mtp carries ACL messages over FIPA's HTTP transport, as JADE speaks it: one
// multipart/mixed POST for each message, holding an XML envelope and then the message's string form.
//
// The envelope carries agents' names and addresses only. TLS, authentication and time limits
// come from the caller's server, client and context.
package mtp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"github.com/lccgen/lccgen/lcc/acl"
	"github.com/lccgen/lccgen/lcc/acl/internal/lex"
)

// maxBody leaves room for an envelope beside the largest message.
const maxBody = acl.MaxSize + 1<<20

// An Error says why a request was refused.
type Error struct {
	Status int    // the 4xx status to answer with
	Text   string // fit to send to the client

	// From and To are those of the envelope, if that could be read, and Payload is as much of the message as was.
	From    acl.Agent
	To      []acl.Agent
	Payload []byte
}

func (e *Error) Error() string { return e.Text }

func refuse(status int, format string, args ...any) error {
	return &Error{Status: status, Text: fmt.Sprintf(format, args...)}
}

// ReadRequest returns the message in r and the agents that this copy of it is for: the envelope's
// intended receivers or, without any, those in its "to". A message that names no sender gets the
// envelope's. Every error is an [*Error]; a body over the limit of an [http.MaxBytesReader] has status 413.
func ReadRequest(r *http.Request) (m *acl.Message, receivers []acl.Agent, err error) {
	boundary, err := boundaryOf(r)
	if err != nil {
		return nil, nil, err
	}
	body, err := readBody(r.Body)
	if err == nil {
		m, receivers, err = parseBody(body, boundary)
	}
	if fault, ok := errors.AsType[*Error](err); ok {
		parts, _ := splitBody(body, boundary) // the envelope comes first, so it may be whole
		env, _ := parseEnvelope(parts[0])
		fault.From, fault.Payload = env.From.agent(), parts[1]
		fault.To, _ = intendedReceivers(env)
	}
	return m, receivers, err
}

func parseBody(body []byte, boundary string) (*acl.Message, []acl.Agent, error) {
	parts, err := splitBody(body, boundary)
	if err != nil {
		return nil, nil, err
	}
	xmlPart, payload := parts[0], parts[1]
	env, err := parseEnvelope(xmlPart)
	if err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "bad envelope: %.200v", err)
	}
	receivers, err := intendedReceivers(env)
	if err != nil {
		return nil, nil, err
	}
	if payload, err = payloadText(env, payload); err != nil {
		return nil, nil, err
	}
	m, err := acl.Parse(payload)
	if err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "bad message: %v", err)
	}
	if from := env.From.agent(); m.Sender.Name == "" && from.Name != "" {
		m.Sender = from
	} else if m.Sender.Name == asJavaASCII(from.Name) {
		m.Sender.Name = from.Name
	}
	return m, receivers, nil
}

// asJavaASCII returns text as JADE writes it in a payload that has no encoding.
func asJavaASCII(text string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, text)
}

// Acknowledge answers that the message was received, which does not say that it was delivered.
func Acknowledge(w http.ResponseWriter) {
	// JADE reads no body, so one would be in the way of the connection's next response.
	w.Header().Set("Content-Length", "0")
	w.Header().Set("Cache-Control", "no-cache")
	w.WriteHeader(http.StatusOK)
}

func boundaryOf(r *http.Request) (string, error) {
	if r.Method != http.MethodPost {
		return "", refuse(http.StatusMethodNotAllowed, "got method %.40s, want POST", r.Method)
	}
	contentType := r.Header.Get("Content-Type")
	mediaType, options, err := mime.ParseMediaType(contentType)
	if err != nil || mediaType != "multipart/mixed" || options["boundary"] == "" {
		return "", refuse(http.StatusUnsupportedMediaType,
			"got Content-Type %.100q, want multipart/mixed with a boundary", contentType)
	}
	return options["boundary"], nil
}

// splitBody returns the envelope and the message, or with an error those that it could read.
func splitBody(body []byte, boundary string) (parts [2][]byte, err error) {
	reader := multipart.NewReader(bytes.NewReader(body), boundary)
	for i, name := range []string{"envelope", "message"} {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts, refuse(http.StatusBadRequest, "the body has no %s part", name)
		}
		if err == nil {
			parts[i], err = io.ReadAll(part)
		}
		if err != nil {
			return parts, refuse(http.StatusBadRequest, "bad %s part: %.200v", name, err)
		}
	}
	if _, err := reader.NextPart(); err != io.EOF {
		return parts, refuse(http.StatusBadRequest, "want the closing boundary after the message part")
	}
	return parts, nil
}

// readBody returns what it has read also with an error.
func readBody(r io.ReadCloser) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r, maxBody))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return body, refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", tooLarge.Limit)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return body, refuse(http.StatusRequestTimeout, "the body did not arrive in time")
	}
	if err != nil {
		return body, refuse(http.StatusBadRequest, "cannot read the body: %v", err)
	}
	return body, nil
}

func intendedReceivers(env params) ([]acl.Agent, error) {
	listed := env.Intended
	if len(listed) == 0 {
		listed = env.To
	}
	if len(listed) == 0 {
		return nil, refuse(http.StatusBadRequest, "bad envelope: it names no receiver")
	}
	var receivers []acl.Agent
	seen := map[string]bool{}
	for _, x := range listed {
		a := x.agent()
		if a.Name == "" {
			return nil, refuse(http.StatusBadRequest, "bad envelope: a receiver has no name")
		}
		if !seen[a.Name] {
			receivers = append(receivers, a)
		}
		seen[a.Name] = true
	}
	return receivers, nil
}

// payloadText returns the message's string form in UTF-8.
func payloadText(env params, payload []byte) ([]byte, error) {
	if env.Representation != "" && !strings.EqualFold(env.Representation, stringRepresentation) {
		return nil, refuse(http.StatusUnsupportedMediaType,
			"got acl-representation %.40q, want %s", env.Representation, stringRepresentation)
	}
	if env.Charset != "" && !strings.EqualFold(env.Charset, "UTF-8") {
		var err error
		if payload, err = decode(payload, env.Charset); err != nil {
			return nil, err
		}
	}
	if len(payload) > acl.MaxSize {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the message is larger than %d bytes", acl.MaxSize)
	}
	return payload, nil
}

func decode(payload []byte, charset string) ([]byte, error) {
	// Java also takes names that IANA has not registered, such as Cp1252 and UTF8. The web's list has those.
	enc, _ := ianaindex.IANA.Encoding(charset)
	if enc == nil {
		enc, _ = htmlindex.Get(charset)
	}
	if enc == nil {
		if lex.IsASCII(string(payload)) { // which nearly all charsets have in common
			return payload, nil
		}
		return nil, refuse(http.StatusUnsupportedMediaType, "the payload-encoding %.40q is unknown: use UTF-8", charset)
	}
	// A decoder puts the replacement character for a byte that its charset lacks.
	text, err := enc.NewDecoder().Bytes(payload)
	if err != nil || bytes.ContainsRune(text, utf8.RuneError) {
		return nil, refuse(http.StatusBadRequest, "the message is not in its payload-encoding, %.40q", charset)
	}
	return text, nil
}
