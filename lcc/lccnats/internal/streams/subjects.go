package streams

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
)

// Subjects returns those that match a filter and hold a message.
func (h *Home) Subjects(ctx context.Context, filter string) (subjects []string, _ error) {
	for {
		page, total, err := h.subjectsFrom(ctx, filter, len(subjects))
		subjects = append(subjects, page...)
		if err != nil || len(page) == 0 || len(subjects) >= total {
			return subjects, err
		}
	}
}

// countSubjects spares the server the sending of them.
func (h *Home) countSubjects(ctx context.Context, filter string) (int, error) {
	_, total, err := h.subjectsFrom(ctx, filter, math.MaxInt32)
	return total, err
}

// subjectsFrom makes its own request, since the client's has no offset and changes a stream that goroutines share.
func (h *Home) subjectsFrom(ctx context.Context, filter string, offset int) (subjects []string, total int, _ error) {
	api := jetstream.DefaultAPIPrefix
	if h.client.settings.Domain != "" {
		api = "$JS." + h.client.settings.Domain + ".API."
	}
	request, err := json.Marshal(map[string]any{"subjects_filter": filter, "offset": offset})
	if err != nil {
		return nil, 0, err
	}
	err = h.client.SetUp(ctx, "read the subjects of the stream "+h.Name(), func(ctx context.Context) error {
		msg, err := h.client.Conn.RequestWithContext(ctx, api+"STREAM.INFO."+h.Name(), request)
		if err != nil {
			return h.client.Explain(err, h.Name())
		}
		var answer struct {
			Error *jetstream.APIError
			Total int
			State jetstream.StreamState
		}
		if err := json.Unmarshal(msg.Data, &answer); err != nil {
			return err
		}
		if answer.Error != nil {
			return answer.Error
		}
		subjects = slices.Sorted(maps.Keys(answer.State.Subjects))
		total = answer.Total
		return nil
	})
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, 0, nil
	}
	return subjects, total, err
}
