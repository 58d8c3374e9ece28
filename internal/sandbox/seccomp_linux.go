//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// deniedCalls reach what no namespace keeps apart, or hold memory that no process is
// charged with. Runtimes take their absence for an old kernel.
var deniedCalls = []uint32{
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, // the user's keyrings are inherited
	unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_SHMGET, unix.SYS_MSGGET, unix.SYS_SEMGET,
	unix.SYS_UNSHARE, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, // they would get around the rules below
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
}

// syscallFilter returns the seccomp program for a server. Besides [deniedCalls] it refuses
// a new user namespace, and the sockets by which a virtual machine talks to its host.
func syscallFilter() ([]byte, error) {
	const (
		// These are offsets in the kernel's struct seccomp_data.
		number, architecture, firstArgument = 0, 4, 16
		// x32 marks the calls of another numbering.
		x32 = 0x40000000
	)
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	deny, allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	program := []bpf.Instruction{
		load(architecture), bpf.JumpIf{Cond: bpf.JumpEqual, Val: native, SkipTrue: 1}, deny,
		load(number), bpf.JumpIf{Cond: bpf.JumpLessThan, Val: x32, SkipTrue: 1}, deny,
	}
	for _, call := range deniedCalls {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 1}, deny)
	}
	denyIfArgument := func(call uint32, test bpf.JumpTest, value uint32) {
		program = append(program, bpf.JumpIf{Cond: bpf.JumpEqual, Val: call, SkipFalse: 4},
			load(firstArgument), bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}, deny, allow)
	}
	denyIfArgument(unix.SYS_CLONE, bpf.JumpBitsSet, unix.CLONE_NEWUSER)
	denyIfArgument(unix.SYS_SOCKET, bpf.JumpEqual, unix.AF_VSOCK)
	assembled, err := bpf.Assemble(append(program, allow))
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, assembled)
}
