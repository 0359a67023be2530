package frames

import (
	"encoding/base64"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
)

const (
	// conversationHeader has a value for each packet of a message that has headers: the packet's place in
	// the message, a space, and its names and values in base64. So no text can be taken for a header of NATS.
	conversationHeader = "Lcc-Headers"
	// headerOverhead is the most that a value of conversationHeader adds to a message besides its base64.
	headerOverhead = len(conversationHeader + ": 63 \r\n")

	// maxEncodedHeaders holds any headers that a node allows.
	maxEncodedHeaders = 3000
	// maxSharedHeaders keeps a frame well below the 64 KiB of headers at which JetStream refuses it.
	maxSharedHeaders = 48 << 10
)

// encodeHeaders returns "" if there are none.
func encodeHeaders(headers map[string]string) string {
	if len(headers) == 0 {
		return ""
	}
	fields := make([][]byte, 0, 2*len(headers))
	for name, text := range headers {
		fields = append(fields, []byte(name), []byte(text))
	}
	return base64.StdEncoding.EncodeToString(JoinFields(fields))
}

// headerValue returns the value of conversationHeader for the packet at a place in its message.
func headerValue(place int, encoded string) string { return strconv.Itoa(place) + " " + encoded }

// AttachHeaders gives a message of one packet that packet's headers, if it then stays within largest bytes.
func AttachHeaders(msg *nats.Msg, headers map[string]string, largest int) {
	if len(headers) > 0 {
		attachValues(msg, []string{headerValue(0, encodeHeaders(headers))}, largest)
	}
}

// attachValues leaves the packets' headers out of a message that they would make too large, since it would then never
// arrive. That takes an envelope near the limit, and either a sender with a very long id or a very small stream.
func attachValues(msg *nats.Msg, values []string, largest int) {
	if values == nil {
		return
	}
	setHeader(msg, conversationHeader, values...)
	if msg.Size() > largest {
		delete(msg.Header, conversationHeader)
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

// Headers holds the headers of the packets of a message, by their places.
type Headers map[int]map[string]string

// ReadHeaders returns nil if no packet has any.
func ReadHeaders(header nats.Header) Headers {
	values := header[conversationHeader]
	if len(values) == 0 {
		return nil
	}
	headers := Headers{}
	for _, value := range values[:min(len(values), MaxPackets)] {
		number, encoded, _ := strings.Cut(value, " ")
		place, err := strconv.Atoi(number)
		if err == nil {
			headers[place] = decodeHeaders(encoded)
		}
	}
	return headers
}
