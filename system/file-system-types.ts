import { statfsSync } from "node:fs";

/** `statfs` magic numbers. FUSE counts as `network`, because the kernel cannot tell sshfs from a local one. */
const MAGIC_NUMBERS = {
  local: {
    ext4: 0xef53,
    xfs: 0x58465342,
    btrfs: 0x9123683e,
    tmpfs: 0x01021994,
    overlayfs: 0x794c7630,
    zfs: 0x2fc12fc1,
    f2fs: 0xf2f52010,
    bcachefs: 0xca451a4e,
  },
  network: {
    nfs: 0x6969,
    smb: 0x517b,
    cifs: 0xff534d42,
    smb2: 0xfe534d42,
    afs: 0x6b414653,
    openafs: 0x5346414f,
    ceph: 0x00c36400,
    lustre: 0x0bd00bd0,
    gpfs: 0x47504653,
    gfs2: 0x01161970,
    ocfs2: 0x7461636f,
    v9fs: 0x01021997,
    fuse: 0x65735546,
  },
};

/** Whether `path` is on a file system of `category`. An unknown type is in neither category. */
export function isOnFileSystem(category: keyof typeof MAGIC_NUMBERS, path: string): boolean {
  return Object.values(MAGIC_NUMBERS[category]).includes(statfsSync(path).type);
}
