package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lccgen/lccgen/internal/testutil/gentest"
)

const tutorial = "docs/tutorial.md"

// A block that follows `path`: is that file. In an sh block, a comment says what a command must print or fail with.
var (
	tutorialBlock = regexp.MustCompile("(?s)(?:`([^`\n]+)`:\n\n)?```(\\S+)\n(.*?)```")
	expectation   = regexp.MustCompile(`^(.*?)(?: # (fails|prints): (.*))?$`)
)

func TestTutorial(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	// Modules come from the cache that this test was built from, and lccgen from this checkout.
	env := append(append(os.Environ(), gentest.Env()...), "GOSUMDB=off",
		"GOPROXY=file://"+filepath.ToSlash(filepath.Join(strings.TrimSpace(string(cache)), "cache", "download")))
	command := func(line string) *exec.Cmd {
		words := strings.Fields(line)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir, cmd.Env = dir, env
		return cmd
	}
	checked := 0
	follow := func(line string) {
		if line, background := strings.CutSuffix(line, " &"); background {
			cmd := command(line)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { cmd.Process.Kill(); cmd.Wait() })
			return
		}
		parts := expectation.FindStringSubmatch(line)
		out, err := command(parts[1]).CombinedOutput()
		if (err != nil) != (parts[2] == "fails") || !strings.Contains(string(out), parts[3]) {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
		if parts[2] != "" {
			checked++
		}
	}
	for _, block := range tutorialBlock.FindAllStringSubmatch(read(t, tutorial), -1) {
		if name := block[1]; name != "" {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(block[3]), 0o666); err != nil {
				t.Fatal(err)
			}
		}
		for line := range strings.Lines(block[3]) {
			if block[2] == "sh" {
				follow(strings.TrimSpace(line))
			}
			if strings.HasPrefix(line, "go mod init") {
				follow("go mod edit -replace github.com/lccgen/lccgen=" + gentest.Root())
			}
		}
	}
	if checked < 3 {
		t.Errorf("only %d results were checked", checked)
	}
}
