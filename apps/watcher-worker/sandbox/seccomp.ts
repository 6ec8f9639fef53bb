import { constants } from 'node:os';

// A read-only mount does not close a Unix socket, and whoever can reach Docker, tmux or the user's systemd can run
// anything outside. So the kernel is told to refuse such sockets, by a classic BPF program: see seccomp(2).

const ARCHITECTURES: Record<
  string,
  Record<'audit' | 'socketCall' | 'pairCall' | 'cloneCall' | 'unshareCall', number>
> = {
  x64: { audit: 0xc000003e, socketCall: 41, pairCall: 53, cloneCall: 56, unshareCall: 272 },
  arm64: { audit: 0xc00000b7, socketCall: 198, pairCall: 199, cloneCall: 220, unshareCall: 97 },
};

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x45, 0x06];
const [CALL_OFFSET, ARCHITECTURE_OFFSET, FIRST_ARGUMENT_OFFSET, SECOND_ARGUMENT_OFFSET] = [0, 4, 16, 24];
const [ALLOW, FAIL_WITH] = [0x7fff0000, 0x00050000];

// The other ways to the same sockets: the x32 calls, and io_uring.
const FIRST_X32_CALL = 0x40000000;
const IO_URING_SETUP = 425;
// VSOCK leads to a virtual machine's host, whatever the network namespace.
const [AF_UNIX, AF_VSOCK] = [1, 40];
// A pair of any other type can send to a socket that it is not connected to.
const [TYPE_BITS, SOCK_STREAM, SOCK_SEQPACKET] = [0xf, 1, 5];
// A filter cannot see the flags of clone3. When told that there is no such call, a C library uses clone.
const [CLONE3, CLONE_NEWUSER] = [435, 0x10000000];

type Label = 'pair' | 'flags' | 'missing' | 'allow' | 'refuse';
type Step = [code: number, value: number, ifTrue?: Label, ifFalse?: Label];

/** Undefined on a processor whose call numbers are not listed here. */
export function callFilter(denyUserNamespaces = false): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;

  const namespaceSteps: Step[] = [
    [IF_EQUAL, CLONE3, 'missing'],
    [IF_EQUAL, architecture.cloneCall, 'flags'],
    [IF_EQUAL, architecture.unshareCall, 'flags'],
  ];
  const steps: Step[] = [
    [LOAD, ARCHITECTURE_OFFSET],
    [IF_EQUAL, architecture.audit, undefined, 'refuse'],
    [LOAD, CALL_OFFSET],
    [IF_AT_LEAST, FIRST_X32_CALL, 'refuse'],
    [IF_EQUAL, IO_URING_SETUP, 'refuse'],
    ...(denyUserNamespaces ? namespaceSteps : []),
    [IF_EQUAL, architecture.pairCall, 'pair'],
    [IF_EQUAL, architecture.socketCall, undefined, 'allow'],
    [LOAD, FIRST_ARGUMENT_OFFSET],
    [IF_EQUAL, AF_UNIX, 'refuse'],
    [IF_EQUAL, AF_VSOCK, 'refuse', 'allow'],
    [LOAD, SECOND_ARGUMENT_OFFSET],
    [AND, TYPE_BITS],
    [IF_EQUAL, SOCK_STREAM, 'allow'],
    [IF_EQUAL, SOCK_SEQPACKET, 'allow', 'refuse'],
    [LOAD, FIRST_ARGUMENT_OFFSET],
    [IF_ANY_BIT, CLONE_NEWUSER, 'refuse', 'allow'],
    [RETURN, FAIL_WITH | constants.errno.ENOSYS],
    [RETURN, ALLOW],
    [RETURN, FAIL_WITH | constants.errno.EPERM],
  ];
  const end = steps.length;
  const labels = { pair: end - 9, flags: end - 5, missing: end - 3, allow: end - 2, refuse: end - 1 };

  return Buffer.concat(
    steps.map(([code, value, ifTrue, ifFalse], index) => {
      const bytes = Buffer.alloc(8);
      bytes.writeUInt16LE(code);
      bytes.writeUInt8(ifTrue ? labels[ifTrue] - index - 1 : 0, 2);
      bytes.writeUInt8(ifFalse ? labels[ifFalse] - index - 1 : 0, 3);
      bytes.writeUInt32LE(value, 4);
      return bytes;
    }),
  );
}
