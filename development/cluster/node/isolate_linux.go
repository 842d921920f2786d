package node

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// isolate gives new namespaces the node's mounts and network.
func isolate(scratch string) error {
	programs, err := findPrograms()
	if err != nil {
		return err
	}
	if err := mountAll(scratch, programs); err != nil {
		return err
	}
	return connect()
}

func mountAll(scratch string, programs map[string]string) error {
	var err error
	mount := func(source, target, kind string, flags uintptr, options string) {
		if err == nil {
			if err = unix.Mount(source, target, kind, flags, options); err != nil {
				err = fmt.Errorf("mount %s: %w", target, err)
			}
		}
	}
	mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	mount(scratch, scratchDir, "", unix.MS_BIND, "")
	// The node's root cannot enter the caller's home, where the cache is.
	for target, source := range programs {
		if err == nil {
			err = os.MkdirAll(target, 0o755)
		}
		mount(source, target, "", unix.MS_BIND, "")
	}
	// All that the node's root writes is in memory, and goes with the namespaces.
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		mount("tmpfs", dir, "tmpfs", 0, "uid=0,gid=0,mode=755")
	}
	// The kubelet's mounts have to reach the containers.
	mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "")
	resolver := filepath.Join(home, "resolv.conf")
	if err == nil {
		err = os.WriteFile(resolver, []byte("nameserver 127.0.0.1\n"), 0o644)
	}
	if _, missing := os.Stat("/etc/resolv.conf"); !errors.Is(missing, fs.ErrNotExist) { // Without the file, that server is the default.
		mount(resolver, "/etc/resolv.conf", "", unix.MS_BIND, "")
	}
	return err
}

// connect puts the node's address on a bridge without ports, since not every kernel has dummy devices.
// There is no default route.
func connect() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "node0"}}
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("add a bridge: %w", err)
	}
	address := net.ParseIP(Address)
	_, services, _ := net.ParseCIDR(serviceRange)
	return errors.Join(
		netlink.LinkSetUp(loopback),
		netlink.AddrAdd(bridge, &netlink.Addr{IPNet: netlink.NewIPNet(address)}),
		netlink.LinkSetUp(bridge),
		// kube-proxy rewrites only what has a route.
		netlink.RouteAdd(&netlink.Route{LinkIndex: bridge.Index, Dst: services, Src: address, Scope: netlink.SCOPE_LINK}),
		os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0),
	)
}
