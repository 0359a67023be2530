package gotypes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// These functions run the go command again, and so are only for explaining a failure.

// askGo returns what the go command prints when it is run for the output directory, or "" if it fails.
func (d *outputDir) askGo(env []string, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir = d.nearestExisting()
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(out))
}

// workspace returns the path of the go.work file that applies to the directory, or "".
func (d *outputDir) workspace() string {
	if work := d.askGo(nil, "env", "GOWORK"); work != "off" {
		return work
	}
	return ""
}

// checkWorkspace returns an error if the directory is in a module that its workspace does not use.
func (d *outputDir) checkWorkspace() error {
	work, goMod := d.workspace(), d.askGo([]string{"GOWORK=off"}, "env", "GOMOD")
	if work == "" || goMod == "" || goMod == os.DevNull {
		return nil
	}
	var edit struct{ Use []struct{ DiskPath string } }
	if json.Unmarshal([]byte(d.askGo(nil, "work", "edit", "-json")), &edit) != nil {
		return nil // the go command's own error says what is wrong with the file
	}
	module := filepath.Dir(goMod)
	for _, use := range edit.Use {
		dir := use.DiskPath
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(work), dir)
		}
		if isSameDir(dir, module) {
			return nil
		}
	}
	return fmt.Errorf("the spec names Go types, but %s leaves out the module in %s; run go work use %[2]s, or set GOWORK=off", work, module)
}

func isSameDir(a, b string) bool {
	x, errA := os.Stat(a)
	y, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(x, y)
}
