import { join } from "node:path";
import type { HookEvent } from "../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { findNestedDirectories } from "../../hooks/discovery/nested-directories.ts";
import type { Project } from "../../hooks/discovery/project.ts";
import { ConversationStore } from "./conversation-store.ts";

const LIST_SEPARATOR = "\0\0";

/** The directories with skills that a conversation can load after its start. They are stored, like its active skills. */
export class SkillDirectories {
  readonly #store: ConversationStore;
  /** Changes whenever `added` or `nested` does. */
  key: string;
  added: string[];
  nested: string[];

  /** Without `conversationDirectory`, the lists exist only in memory. */
  constructor(conversationDirectory: string | undefined) {
    this.#store = new ConversationStore(conversationDirectory && join(conversationDirectory, "skills"));
    this.key = this.#store.readRecords("location").at(-1) ?? "";
    const [added = "", nested = ""] = this.key.split(LIST_SEPARATOR);
    this.added = added.split("\0").filter(Boolean);
    this.nested = nested.split("\0").filter(Boolean);
  }

  /** Records the directory that `event` adds or, if `event` invokes a skill, the project's nested directories. */
  update({ agent, name, payload }: HookEvent, findProject: () => Project): void {
    const format = AGENT_DEFINITIONS[agent].components;
    const addedDirectory = format?.getAddedDirectory(name, payload);
    if (addedDirectory) this.added = [...new Set([...this.added, addedDirectory])];
    else if (format?.getInvokedSkill(name, payload, false)) this.nested = findNestedDirectories(findProject(), agent);
    else return;
    const lists = [this.added, this.nested];
    const key = lists.flat().length > 0 ? lists.map((paths) => paths.join("\0")).join(LIST_SEPARATOR) : "";
    if (key !== this.key) this.#store.addRecord("location", key);
    this.key = key;
  }
}
