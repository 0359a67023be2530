package lcc_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/generated/fipa/request"
	"github.com/lccgen/lccgen/lcc"
)

func TestLogObserver(t *testing.T) {
	logged := func(level slog.Level) string {
		var out strings.Builder
		observer := lcc.LogObserver(slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: level})))
		observer.Observe(lcc.Event{Kind: lcc.Sent, Agent: "ann", Peer: "bob", Message: request.NewRequest(lcc.Atom("secret"))})
		observer.Observe(lcc.Event{Kind: lcc.Ended, Agent: "bob", State: "work", Err: errors.New("broke")})
		return out.String()
	}
	if all := logged(slog.LevelDebug); !strings.Contains(all, "peer=bob message=request") || strings.Contains(all, "secret") {
		t.Errorf("a message is logged by its name only, got:\n%s", all)
	}
	if usual := logged(slog.LevelInfo); strings.Count(usual, "\n") != 1 || !strings.Contains(usual, "agent=bob state=work error=broke") {
		t.Errorf("only the failure is a warning, got:\n%s", usual)
	}
}
