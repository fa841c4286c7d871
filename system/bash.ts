import { existsSync } from "node:fs";

/** The path of bash. PATH is not searched, because a project can change it. */
export const BASH = ["/bin/bash", "/usr/bin/bash", "/run/current-system/sw/bin/bash"].find(existsSync) ?? "/bin/sh";
