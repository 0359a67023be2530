// Package names turns ids into the tokens of NATS subjects, and says what each subject, stream and consumer is called.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strings"
)

// MaxToken lets two tokens fit in the 255 bytes of a stream's or consumer's name.
const MaxToken = 100

// Token turns any text into one token of a subject, and different texts into different
// tokens. Capitals are escaped because names become directories, and some file systems
// ignore case.
func Token[T ~string](text T) string {
	if t := Escape(string(text[:min(len(text), MaxToken+1)])); t != "" && len(t) <= MaxToken {
		return t
	}
	sum := sha256.Sum256([]byte(text))
	return "==" + hex.EncodeToString(sum[:])
}

// Escape writes each byte that a token cannot hold as = and two hex digits.
func Escape(text string) string {
	if isPlain(text) {
		return text
	}
	const digits = "0123456789abcdef"
	escaped := make([]byte, 0, MaxToken)
	for _, c := range []byte(text) {
		if isPlainByte(c) {
			escaped = append(escaped, c)
		} else {
			escaped = append(escaped, '=', digits[c>>4], digits[c&15])
		}
	}
	return string(escaped)
}

// isPlain reports whether text needs no escaping.
func isPlain(text string) bool {
	for i := range len(text) {
		if !isPlainByte(text[i]) {
			return false
		}
	}
	return true
}

func isPlainByte(c byte) bool {
	return 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' || c == '_'
}

// Unescape undoes [Escape].
func Unescape(escaped string) (string, error) {
	if isPlain(escaped) {
		return escaped, nil
	}
	return url.PathUnescape(strings.ReplaceAll(escaped, "=", "%"))
}

// IsDigest reports whether a token stands for a text that was too long to spell out.
func IsDigest(t string) bool { return strings.HasPrefix(t, "==") }

// FromToken undoes [Token], if that is possible.
func FromToken(t string) (string, error) {
	if IsDigest(t) {
		return "", fmt.Errorf("the id is long, and only its digest %s is stored", t)
	}
	return Unescape(t)
}
