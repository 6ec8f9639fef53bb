import { constants } from 'node:os';

// A read-only mount does not close a Unix socket, and whoever can reach Docker, tmux or the user's systemd can run
// anything outside. So the kernel is told to refuse such sockets, by a classic BPF program: see seccomp(2).

const ARCHITECTURES: Record<string, { audit: number; socketCall: number; pairCall: number }> = {
  x64: { audit: 0xc000003e, socketCall: 41, pairCall: 53 },
  arm64: { audit: 0xc00000b7, socketCall: 198, pairCall: 199 },
};

const [LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x54, 0x15, 0x35, 0x06];
const [CALL_OFFSET, ARCHITECTURE_OFFSET, FIRST_ARGUMENT_OFFSET, SECOND_ARGUMENT_OFFSET] = [0, 4, 16, 24];
const [ALLOW, FAIL_WITH] = [0x7fff0000, 0x00050000];

// The other ways to the same sockets: the x32 calls, and io_uring.
const FIRST_X32_CALL = 0x40000000;
const IO_URING_SETUP = 425;
// VSOCK leads to a virtual machine's host, whatever the network namespace.
const [AF_UNIX, AF_VSOCK] = [1, 40];
// A pair of any other type can send to a socket that it is not connected to.
const [TYPE_BITS, SOCK_STREAM, SOCK_SEQPACKET] = [0xf, 1, 5];

type Label = 'pair' | 'allow' | 'refuse';
type Step = [code: number, value: number, ifTrue?: Label, ifFalse?: Label];

/** Undefined on a processor whose call numbers are not listed here. */
export function socketFilter(): Buffer | undefined {
  const architecture = ARCHITECTURES[process.arch];
  if (!architecture) return undefined;

  const steps: Step[] = [
    [LOAD, ARCHITECTURE_OFFSET],
    [IF_EQUAL, architecture.audit, undefined, 'refuse'],
    [LOAD, CALL_OFFSET],
    [IF_AT_LEAST, FIRST_X32_CALL, 'refuse'],
    [IF_EQUAL, IO_URING_SETUP, 'refuse'],
    [IF_EQUAL, architecture.pairCall, 'pair'],
    [IF_EQUAL, architecture.socketCall, undefined, 'allow'],
    [LOAD, FIRST_ARGUMENT_OFFSET],
    [IF_EQUAL, AF_UNIX, 'refuse'],
    [IF_EQUAL, AF_VSOCK, 'refuse', 'allow'],
    [LOAD, SECOND_ARGUMENT_OFFSET],
    [AND, TYPE_BITS],
    [IF_EQUAL, SOCK_STREAM, 'allow'],
    [IF_EQUAL, SOCK_SEQPACKET, 'allow', 'refuse'],
    [RETURN, ALLOW],
    [RETURN, FAIL_WITH | constants.errno.EPERM],
  ];
  const labels = { pair: steps.length - 6, allow: steps.length - 2, refuse: steps.length - 1 };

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
