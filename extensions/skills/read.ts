import { createHash } from "node:crypto";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { isSkillFrontMatter, isSkillSidecar } from "../../schemas/generated/skills.js";
import { removeNullFields } from "../../schemas/nulls.ts";
import { parseWithSchema } from "../../schemas/validate.ts";
import { type ConfigFolder, HookcellError } from "../api/index.ts";

export interface Skill {
  /** `PLUGIN:NAME` for a plugin's skill. */
  readonly name: string;
  readonly description: string;
  readonly source: ConfigFolder["source"];
  /** The scope of an approval: the skill's project, or its plugin regardless of version. */
  readonly scope: string;
  /** The real path of the skill's directory. */
  readonly directory: string;
  /** The full content of SKILL.md that `digest` covers. */
  readonly text: string;
  readonly digest: string;
  readonly userOnly: boolean;
  /** The MCP servers that the skill depends on. */
  readonly servers: readonly { name: string; url: string | undefined }[];
}

const MAX_FILE_BYTES = 128 * 1024;
const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;
const createErrorContext = (subject: string) => ({ code: "skill-invalid", subject, hint: "" }) as const;

/** Reads the skill in the directory `path` without executing anything. Throws if the skill is invalid. */
export async function readSkill(path: string, { source, root, plugin }: ConfigFolder): Promise<Skill> {
  const directory = resolveWithinRoot(path, root);
  const text = readText(join(directory, "SKILL.md"), root);
  const sidecarFile = join(directory, "agents/openai.yaml");
  const sidecarText = existsSync(sidecarFile) ? readText(sidecarFile, root) : "";

  const header = FRONT_MATTER.exec(text)?.[1];
  if (header === undefined)
    throw createInvalidSkillError('SKILL.md must start with front matter, between two lines of "---".');
  const frontMatter = parseWithSchema(
    isSkillFrontMatter,
    await parseYaml(header, "The front matter"),
    createErrorContext("The front matter"),
  );
  const sidecar = parseWithSchema(
    isSkillSidecar,
    await parseYaml(sidecarText, "openai.yaml"),
    createErrorContext("openai.yaml"),
  );
  // Many skills have a title in `name`, so fall back to the directory name.
  const name = [frontMatter.name, basename(path)].find(
    (candidate) => candidate && /^[\p{L}\p{N}][\p{L}\p{N}_.-]{0,63}$/u.test(candidate),
  );
  if (!name)
    throw createInvalidSkillError(
      `Expected a name of at most 64 letters, digits, "-", "_" and "."; got "${basename(path)}".`,
    );
  return {
    name: plugin === undefined ? name : `${plugin.replace(/[^\p{L}\p{N}_.-]+/gu, "-").slice(0, 64)}:${name}`,
    description: frontMatter.description.trim().replace(/\s+/g, " "),
    source,
    scope: `${source} ${plugin ?? root}`,
    directory,
    text,
    digest: createHash("sha256")
      .update(JSON.stringify([name, text, sidecarText]))
      .digest("hex"),
    userOnly: frontMatter["disable-model-invocation"] === true || sidecar.policy?.allow_implicit_invocation === false,
    servers: (sidecar.dependencies?.tools ?? []).flatMap(({ type, value, url }) =>
      type === "mcp" ? { name: value, url } : [],
    ),
  };
}

/** Returns the real path of `path`. Throws if a symlink resolves outside `root`. */
export function resolveWithinRoot(path: string, root: string | null): string {
  const realPath = realpathSync.native(path);
  if (root === null || isWithinDirectory(realPath, root)) return realPath;
  throw createInvalidSkillError(
    `${basename(path)} is a symlink that resolves outside ${root}. Replace the symlink with its target.`,
  );
}

export function isWithinDirectory(path: string, directory: string): boolean {
  return join(path, "/").startsWith(join(directory, "/"));
}

function readText(path: string, root: string | null): string {
  const file = resolveWithinRoot(path, root);
  const stats = statSync(file);
  // Check the extension: a symlink inside a project could point to a secret file that the sandbox masks.
  if (!stats.isFile() || (root !== null && !/\.(md|ya?ml)$/.test(file))) {
    throw createInvalidSkillError(`${basename(path)} is not a regular Markdown or YAML file.`);
  }
  if (stats.size > MAX_FILE_BYTES)
    throw createInvalidSkillError(`${basename(path)} has ${stats.size} bytes, and the limit is ${MAX_FILE_BYTES}.`);
  const bytes = readFileSync(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replaceAll("\r\n", "\n");
  } catch {
    throw createInvalidSkillError(`${basename(path)} is not UTF-8. Convert the file to UTF-8.`);
  }
}

async function parseYaml(text: string, subject: string): Promise<unknown> {
  if (!text.trim()) return {};
  const { parseDocument } = await import("yaml");
  let document = parseDocument(text);
  // Quote common values that are invalid YAML but unambiguous: `description: Use when: …`, `argument-hint: [a] [b]`.
  const quoteValue = (_line: string, key: string, value: string): string => `${key}: ${JSON.stringify(value.trim())}`;
  if (document.errors.length > 0) {
    document = parseDocument(text.replace(/^(description|argument-hint|when_to_use): +(?![|>"' ])(.+)$/gm, quoteValue));
  }
  const [error] = document.errors;
  if (error)
    throw createInvalidSkillError(`${subject} is not valid YAML: ${error.message.split("\n")[0]?.replace(/:$/, ".")}`);
  return removeNullFields(document.toJS() ?? {});
}

function createInvalidSkillError(message: string): HookcellError {
  return new HookcellError("skill-invalid", message, "");
}
