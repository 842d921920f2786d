package realtrino

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
)

// service stands in for a coordinator's Service: fixed addresses that lead to any pod that is Ready.
type service struct {
	discovery, clients net.Listener

	mu           sync.Mutex
	coordinators []*node
}

func (s *service) add(coordinator *node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.coordinators = append(s.coordinators, coordinator)
}

func (s *service) pick() *node {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(s.coordinators), func(n *node) bool { return !n.inService.Load() })
	if len(ready) == 0 {
		return nil
	}
	return ready[rand.IntN(len(ready))]
}

func startService(clientPort string) (s *service, err error) {
	s = new(service)
	if s.discovery, err = s.listen(httpPort); err != nil {
		return nil, err
	}
	if s.clients, err = s.listen(clientPort); err != nil {
		_ = s.discovery.Close()
		return nil, err
	}
	return s, nil
}

func (s *service) close() {
	_ = s.discovery.Close()
	_ = s.clients.Close()
}

func (s *service) listen(podPort string) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			go s.forward(caller, podPort)
		}
	}()
	return listener, nil
}

func (s *service) dial(podPort string) (net.Conn, error) {
	target := s.pick()
	if target == nil {
		return nil, errors.New("no pod is Ready")
	}
	return net.Dial("tcp", net.JoinHostPort(target.ip, podPort))
}

func (s *service) forward(caller net.Conn, podPort string) {
	defer caller.Close()
	pod, err := s.dial(podPort)
	if err != nil {
		// A real Service would refuse. Hanging up before the request arrives can wedge Trino 434's announcer for good.
		_, _ = caller.Read(make([]byte, 1))
		return
	}
	go func() {
		defer pod.Close()
		_, _ = io.Copy(pod, caller)
	}()
	_, _ = io.Copy(caller, pod)
}
