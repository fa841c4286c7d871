import type { ProfileFiles } from "../definition.ts";

export const profiles: ProfileFiles = {
  suffix: ".config.toml",
  findActiveName(args) {
    const index = args.findLastIndex((arg) => /^(--profile(=|$)|-p)/.test(arg));
    return index < 0 ? undefined : args[index]?.replace(/^(--profile|-p)=?/, "") || args[index + 1];
  },
};
