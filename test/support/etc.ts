import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const INHERITED_ENTRIES = ["group", "alternatives", "ld.so.cache", "hosts", "nsswitch.conf"];

/**
 * Returns a command prefix that mounts a temporary directory with `files` (such as `hookcell/policy.toml`) on /etc.
 * The command sees root as the owner. The directory is `<fixture.root>/etc`, so a test can edit it between commands.
 * The managed gateway takes HOME from /etc/passwd, so each user in that file has `fixture.home`.
 */
export function withPrivateEtc(fixture, files = {}) {
  const etcDirectory = join(fixture.root, "etc");
  mkdirSync(etcDirectory, { recursive: true, mode: 0o755 });
  const passwd = `root:x:0:0::${fixture.home}:/bin/sh\nnobody:x:65534:65534::${fixture.home}:/bin/sh\n`;
  const defaultFiles = existsSync(join(etcDirectory, "passwd")) ? {} : { passwd };
  for (const [name, content] of Object.entries({ ...defaultFiles, ...files })) {
    mkdirSync(dirname(join(etcDirectory, name)), { recursive: true, mode: 0o755 });
    writeFileSync(join(etcDirectory, name), typeof content === "string" ? content : JSON.stringify(content));
    chmodSync(join(etcDirectory, name), String(content).startsWith("#!") ? 0o755 : 0o644);
  }
  const rootMappingArgs =
    process.getuid() === 0 ? [] : ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"];
  return [
    ...["bwrap", "--die-with-parent", ...rootMappingArgs, "--dev-bind", "/", "/", "--bind", etcDirectory, "/etc"],
    ...INHERITED_ENTRIES.flatMap((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]),
  ];
}
