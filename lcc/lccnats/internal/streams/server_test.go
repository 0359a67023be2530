package streams

import (
	"testing"
)

func TestServersWithoutSchedulesAreRefused(t *testing.T) {
	for version, good := range map[string]bool{"1.4.1": false, "2.9.10": false, "2.11.17": false, "2.12.0-RC.1": true, "2.15.3": true, "3.0.0": true} {
		if err := checkVersion(version); (err == nil) != good {
			t.Errorf("%s: got %v", version, err)
		}
	}
}
