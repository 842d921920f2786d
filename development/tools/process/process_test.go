package process

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const playParent = "PROCESS_TEST_PLAY_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(playParent) == "" {
		os.Exit(m.Run())
	}
	dir, _, err := TempDir("test")
	if err != nil {
		panic(err)
	}
	child := exec.Command("sleep", "60")
	child.Stdout = os.Stdout
	if _, err := Start(child); err != nil {
		panic(err)
	}
	fmt.Println(dir)
	time.Sleep(time.Minute)
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), playParent+"=1")
	out, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(out).ReadString('\n')
	if err := errors.Join(err, parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}

	// The child shares the pipe, so the pipe ends when the child does.
	deadline := time.Now().Add(30 * time.Second)
	if _, err := io.Copy(io.Discard, out); err != nil || time.Now().After(deadline) {
		t.Fatalf("the child outlived its parent (%v)", err)
	}
	_ = parent.Wait()
	for dir := strings.TrimSpace(line); ; time.Sleep(50 * time.Millisecond) {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s outlived its maker", dir)
		}
	}
}
