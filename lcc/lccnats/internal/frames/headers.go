package frames

import (
	"encoding/base64"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/lccgen/lccgen/lcc/backend"
)

const (
	// conversationHeader has a value for each packet of a message that has headers: the packet's place in
	// the message, a space, and its names and values in base64. So no text can be taken for a header of NATS.
	conversationHeader = "Lcc-Headers"
	// headerOverhead is the most that a value of conversationHeader adds to a message besides its base64.
	headerOverhead = len(conversationHeader + ": 63 \r\n")

	// versionHeader is [backend.VersionHeader], for all packets of a message.
	versionHeader = "Lcc-Version"
	// maxVersion holds the fingerprints of a spec and of all that it may follow.
	maxVersion = 1024

	// maxEncodedHeaders holds any headers that a node allows.
	maxEncodedHeaders = 3000
	// maxSharedHeaders keeps a frame well below the 64 KiB of headers at which JetStream refuses it.
	maxSharedHeaders = 48 << 10
)

// encodeHeaders leaves out the version. It returns "" if there are no others.
func encodeHeaders(headers map[string]string) string {
	if _, versioned := headers[backend.VersionHeader]; len(headers) == 0 || versioned && len(headers) == 1 {
		return ""
	}
	fields := make([][]byte, 0, 2*len(headers))
	for name, text := range headers {
		if name != backend.VersionHeader {
			fields = append(fields, []byte(name), []byte(text))
		}
	}
	return base64.StdEncoding.EncodeToString(JoinFields(fields))
}

// headerValue returns the value of conversationHeader for the packet at a place in its message.
func headerValue(place int, encoded string) string { return strconv.Itoa(place) + " " + encoded }

// AttachHeaders gives a message of one packet that packet's headers, if it then stays within largest bytes.
func AttachHeaders(msg *nats.Msg, headers map[string]string, largest int) {
	var values []string
	if encoded := encodeHeaders(headers); encoded != "" {
		values = []string{headerValue(0, encoded)}
	}
	attachValues(msg, headers[backend.VersionHeader], values, largest)
}

// attachValues leaves the packets' headers out of a message that they would make too large, since it would then never
// arrive. That takes an envelope near the limit, and either a sender with a very long id or a very small stream.
func attachValues(msg *nats.Msg, version string, values []string, largest int) {
	attach := func(name string, values ...string) {
		setHeader(msg, name, values...)
		if msg.Size() > largest {
			delete(msg.Header, name)
		}
	}
	if version != "" {
		attach(versionHeader, version)
	}
	if values != nil {
		attach(conversationHeader, values...)
	}
}

// decodeHeaders returns nil for what is malformed or too large, since a message matters more than its headers.
func decodeHeaders(encoded string) map[string]string {
	if len(encoded) > maxEncodedHeaders {
		return nil
	}
	data, badText := base64.StdEncoding.DecodeString(encoded)
	fields, badFields := SplitFields(data)
	if badText != nil || badFields != nil || len(fields) == 0 || len(fields)%2 != 0 {
		return nil
	}
	headers := make(map[string]string, len(fields)/2)
	for i := 0; i < len(fields); i += 2 {
		headers[string(fields[i])] = string(fields[i+1])
	}
	return headers
}

// Headers holds the headers of the packets of a message.
type Headers struct {
	common  map[string]string         // the version, if there is one
	byPlace map[int]map[string]string // of the packets that have more
}

// At returns those of the packet at a place.
func (h Headers) At(place int) map[string]string {
	if own := h.byPlace[place]; own != nil {
		return own
	}
	return h.common
}

// lastVersion is shared by the messages that have the version of the one before, as nearly all do. It is never changed.
var lastVersion atomic.Pointer[map[string]string]

func versionOnly(version string) map[string]string {
	if last := lastVersion.Load(); last != nil && (*last)[backend.VersionHeader] == version {
		return *last
	}
	headers := map[string]string{backend.VersionHeader: version}
	lastVersion.Store(&headers)
	return headers
}

// ReadHeaders reads those of a message.
func ReadHeaders(header nats.Header) (h Headers) {
	if version := header.Get(versionHeader); version != "" && len(version) <= maxVersion {
		h.common = versionOnly(version)
	}
	values := header[conversationHeader]
	if len(values) > 0 {
		h.byPlace = map[int]map[string]string{}
	}
	for _, value := range values[:min(len(values), MaxPackets)] {
		number, encoded, _ := strings.Cut(value, " ")
		place, err := strconv.Atoi(number)
		if own := decodeHeaders(encoded); err == nil && own != nil {
			delete(own, backend.VersionHeader)
			maps.Copy(own, h.common)
			h.byPlace[place] = own
		}
	}
	return h
}
