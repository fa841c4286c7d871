import { randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseHookEvent } from "../../../agents/event.ts";
import { samplePayload } from "../../../agents/sample.ts";
import { type TranslatedPayload, translatePayload } from "../../../agents/translate.ts";
import { EVENTS } from "../../../schemas/events.ts";
import type { Declaration } from "../../discovery/declaration.ts";
import { matchesSubject } from "../../dispatch/select.ts";

const MAX_SAMPLES_PER_HOOK = 2;
/** All samples belong to one session, so that a hook finds the state that an earlier event stored for it. */
const SAMPLE_SESSION_ID = randomUUID();

/** An empty repository with the files that the sample payloads name, and a transcript. */
const SAMPLE_FILES = {
  "project/.git/HEAD": "ref: refs/heads/sample\n",
  "project/README.md": "# Sample\n",
  "project/notes.txt": "hello\n",
  "transcript.jsonl": "",
};

export function createSampleProject(trialDirectory: string): void {
  for (const name of ["objects", "refs"]) mkdirSync(join(trialDirectory, "project/.git", name), { recursive: true });
  for (const [name, text] of Object.entries(SAMPLE_FILES)) writeFileSync(join(trialDirectory, name), text);
}

/** Returns sample payloads that the matcher of `declaration` accepts, or the last candidate if none matches. */
export function buildSamples(declaration: Declaration, cwd: string, trialDirectory: string): TranslatedPayload[] {
  const { event, dialect, matcher } = declaration.definition;
  const matcherTool = /\w+/.exec(matcher ?? "")?.[0] ?? "Bash";
  const fields = { session_id: SAMPLE_SESSION_ID, transcript_path: join(trialDirectory, "transcript.jsonl") };
  const buildViews = (tool_name: string | undefined): TranslatedPayload[] => {
    const payload = samplePayload(event, cwd, dialect, { ...fields, ...(tool_name && { tool_name }) });
    return translatePayload(parseHookEvent(payload, dialect), event, dialect);
  };
  const isToolEvent = EVENTS[event].match === "tool_name";
  const views = (isToolEvent ? ["Bash", "Edit", "Write", "Read"] : [undefined]).flatMap(buildViews);
  // A sample under another name of one of those tools would have an empty input.
  const isSampled = views.some(({ subject }) => [...subject.names, ...subject.aliases].includes(matcherTool));
  if (isToolEvent && !isSampled) views.push(...buildViews(matcherTool));
  const matchingViews = views.filter(({ subject }) => matchesSubject(declaration, subject));
  return matchingViews.length > 0 ? matchingViews.slice(0, MAX_SAMPLES_PER_HOOK) : views.slice(-1);
}
