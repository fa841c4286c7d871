/** System call numbers. arm64 lacks the calls that have an `*at` replacement. */
export const SYSCALL_NUMBERS = {
  access: [21],
  add_key: [248, 217],
  bind: [49, 200],
  chdir: [80, 49],
  chmod: [90],
  chown: [92],
  clone: [56, 220],
  clone3: [435, 435],
  connect: [42, 203],
  creat: [85],
  execve: [59, 221],
  execveat: [322, 281],
  faccessat: [269, 48],
  faccessat2: [439, 439],
  fchmodat: [268, 53],
  fchmodat2: [452, 452],
  fchownat: [260, 54],
  futimesat: [261],
  getxattr: [191, 8],
  inotify_add_watch: [254, 27],
  io_uring_setup: [425, 425],
  keyctl: [250, 219],
  lchown: [94],
  lgetxattr: [192, 9],
  link: [86],
  linkat: [265, 37],
  listxattr: [194, 11],
  llistxattr: [195, 12],
  lremovexattr: [198, 15],
  lsetxattr: [189, 6],
  lstat: [6],
  mkdir: [83],
  mkdirat: [258, 34],
  mknod: [133],
  mknodat: [259, 33],
  newfstatat: [262, 79],
  open: [2],
  openat: [257, 56],
  openat2: [437, 437],
  pidfd_getfd: [438, 438],
  process_vm_writev: [311, 271],
  ptrace: [101, 117],
  readlink: [89],
  readlinkat: [267, 78],
  removexattr: [197, 14],
  rename: [82],
  renameat: [264, 38],
  renameat2: [316, 276],
  request_key: [249, 218],
  rmdir: [84],
  rt_sigaction: [13, 134],
  seccomp: [317, 277],
  sendmmsg: [307, 269],
  sendmsg: [46, 211],
  sendto: [44, 206],
  setxattr: [188, 5],
  socket: [41, 198],
  socketpair: [53, 199],
  stat: [4],
  statfs: [137, 43],
  statx: [332, 291],
  symlink: [88],
  symlinkat: [266, 36],
  truncate: [76, 45],
  unlink: [87],
  unlinkat: [263, 35],
  unshare: [272, 97],
  userfaultfd: [323, 282],
  utime: [132],
  utimensat: [280, 88],
  utimes: [235],
} satisfies Record<string, [x64: number, arm64?: number]>;

export type SyscallName = keyof typeof SYSCALL_NUMBERS;

/** Returns the number of `name` on this architecture, or -1, which is no system call, if the architecture lacks it. */
export function getSyscallNumber(name: SyscallName): number {
  return SYSCALL_NUMBERS[name][process.arch === "x64" ? 0 : 1] ?? -1;
}

/** Returns this architecture's `AUDIT_ARCH_*` value. Throws if `SYSCALL_NUMBERS` does not cover the architecture. */
export function getAuditArchitecture(): number {
  if (process.arch === "x64") return 0xc000003e;
  if (process.arch === "arm64") return 0xc00000b7;
  throw new Error(`the sandbox supports x64 and arm64, not ${process.arch}`);
}
