package twosites

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/trino-rollout/trino-rollout/development/harness"
)

// Link is the network from one site to the other's API server.
type Link struct {
	url string
	cut sync.RWMutex
}

func startLink(env *harness.Env, api string) *Link {
	env.T.Helper()
	listener, err := new(net.ListenConfig).Listen(env.Ctx, "tcp", "127.0.0.1:0")
	env.Must(err)
	env.T.Cleanup(func() { _ = listener.Close() })
	l := &Link{url: "https://" + listener.Addr().String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(env.Ctx, near, strings.TrimPrefix(api, "https://"))
		}
	}()
	return l
}

func (l *Link) carry(ctx context.Context, near net.Conn, to string) {
	defer near.Close()
	far, err := new(net.Dialer).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(held{far, l}, near)
	}()
	_, _ = io.Copy(held{near, l}, far)
}

type held struct {
	to   io.Writer
	link *Link
}

func (h held) Write(data []byte) (int, error) {
	h.link.cut.RLock()
	h.link.cut.RUnlock() //nolint:staticcheck // It only waits for the end of a cut.
	return h.to.Write(data)
}

// Cut makes the link silent, with no refusal. What was sent meanwhile arrives late, once it is mended.
func (l *Link) Cut() (mend func()) {
	l.cut.Lock()
	return sync.OnceFunc(l.cut.Unlock)
}
