import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Capabilities, Database, Events, Storage } from "../../../extensions/api/index.ts";
import { openDatabase } from "../../../system/database.ts";
import { fitsByByteLength, loadTokenizer } from "../../../system/tokens.ts";
import { createProvidersCapability } from "../model/provider-access.ts";
import { enableSecureDelete } from "../state/erase-rows.ts";
import type { LoggedEvent, TransientEvent } from "../state/events.ts";
import { selectExtensionSettings } from "../state/extension-settings.ts";
import { getStoragePaths } from "../state/extension-storage.ts";
import type { Host } from "../state/host.ts";
import { createBackgroundCapability } from "./background.ts";
import { getRecord } from "./open.ts";
import { redactSecrets } from "./redact-secrets.ts";
import { createStoredThreadsCapability } from "./stored-threads.ts";
import { createThreadsCapability } from "./threads-capability.ts";

export function createCapabilities(host: Host, extension: string): Capabilities {
  const { env, directories, clock, options } = host;
  return {
    threads: createThreadsCapability(host, extension),
    providers: createProvidersCapability(host),
    storedThreads: createStoredThreadsCapability(host),
    background: createBackgroundCapability(host, extension),
    events: createEvents(host, extension),
    metrics: {
      count: (name, value = 1, tags = {}) => options.onMetric?.({ extension, kind: "count", name, value, tags }),
      record: (name, value, tags = {}) => options.onMetric?.({ extension, kind: "record", name, value, tags }),
    },
    clock,
    storage: createStorage(host, extension),
    tokens: {
      fit: async (text, limit) => fitsByByteLength(text, limit) || (await loadTokenizer()).count(text, limit) <= limit,
    },
    env,
    places: { home: directories.home, config: directories.config },
    settings: () => selectExtensionSettings(host.readSettings(), extension),
    redactSecrets: (text) => redactSecrets(text, env),
  };
}

const MAX_WARNING_BYTES = 256;

function createEvents(host: Host, source: string): Events {
  function sendEvent(event: LoggedEvent | (TransientEvent & { type: "status" }), threadId: string | undefined): void {
    const thread = host.threads.get(threadId ?? "");
    if (!thread) host.publish(event, threadId);
    else if (event.type === "status") thread.publish(event);
    else thread.report(event);
  }
  return {
    emit: (name, data, threadId) =>
      sendEvent(
        { type: "extension", extension: source, name, data: JSON.parse(JSON.stringify(data ?? null)) },
        threadId,
      ),
    warn: (message, threadId) => sendEvent({ type: "warning", source, message: truncateWarning(message) }, threadId),
    notify: (message, threadId) => sendEvent({ type: "notice", source, message }, threadId),
    status: (text, threadId) => sendEvent({ type: "status", source, text }, threadId),
  };
}

function truncateWarning(text: string): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(MAX_WARNING_BYTES)).read);
}

function createStorage(host: Host, extension: string): Storage {
  const paths = getStoragePaths(host.directories.state, extension);
  const databases = new Map<string, Database>();
  return {
    folder: () => ensureDirectory(paths.directory),
    threadDirectory: (threadId) => ensureDirectory(join(paths.threads, getRecord(host, threadId).info.id)),
    database({ migrations, inMemory }) {
      const file = inMemory ? ":memory:" : paths.database;
      const cached = databases.get(file);
      if (cached?.open) return cached;
      const database = openDatabase(file, { migrations });
      enableSecureDelete(database);
      databases.set(file, database);
      host.databases.set(`${extension} ${file}`, database);
      return database;
    },
  };
}

function ensureDirectory(path: string): string {
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}
