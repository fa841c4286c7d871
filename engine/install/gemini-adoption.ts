import { join } from "node:path";
import { isRecord } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { DISABLED_LIST_PATH, expandVariables, listDisabledNames } from "../gateway/coverage/gemini-state.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import type { AdoptionWriter } from "./adoption.ts";
import type { Transaction } from "./files.ts";
import { appendJsonItem, removeJsonNode } from "./jsonc.ts";
import { createSettingsEdit, ensureJsonRoot, parseJsonc, readSettings } from "./settings.ts";

/** Adds names to the user's `hooksConfig.disabled`. A name applies to every hook that has it, in every project. */
export const geminiAdoptionWriter: AdoptionWriter = {
  planUpdate({ context, record, adopted, retained, getState }) {
    const { config, managed } = context;
    const path = join(config.places.gemini, "settings.json");
    const userSettings = config.discovery.documents.get(path);
    const listedNames = listDisabledNames(userSettings?.data);
    // A project could otherwise give its hook the name of a guard, and have hookcell disable that guard everywhere.
    const reservedNames = [
      ...retained.flatMap((hook) => (hook.source === "user" && getState(hook).key) || []),
      ...[userSettings, ...managed].flatMap((document) =>
        listHandlerEntries(document?.data)
          .filter(({ isGateway }) => isGateway || document !== userSettings)
          .map(({ handler }) => String(handler.name || handler.command)),
      ),
    ].map((name) => expandVariables(name, config.env));
    const isReserved = (name: string): boolean => reservedNames.includes(expandVariables(name, config.env));
    const addedNames = new Set(
      adopted.flatMap((hook) => getState(hook).key ?? []).filter((name) => !isReserved(name)),
    ).difference(new Set(listedNames));
    const releasedKeys = [...record.keys.keys()].filter(isReserved);
    if (addedNames.size + releasedKeys.length === 0) return undefined;
    return {
      path,
      releasedKeys,
      apply(transaction, recordKeys) {
        recordKeys(new Map(addedNames.values().map((name) => [name, {}])));
        editDisabledList(path, [...addedNames], releasedKeys, transaction);
      },
    };
  },

  restoreSettings({ settings }, { keys }, transaction) {
    editDisabledList(settings.path, [], [...keys.keys()], transaction);
  },
};

function editDisabledList(path: string, added: string[], removed: unknown[], transaction: Transaction): void {
  const settings = readSettings(path);
  const items = [getNestedValue(settings.data, DISABLED_LIST_PATH)].flat();
  const removedIndexes = [...items.keys()].filter((index) => removed.includes(items[index])).reverse();
  if (added.length + removedIndexes.length === 0) return;

  let text = ensureJsonRoot(settings.text);
  for (const index of removedIndexes) text = removeJsonNode(text, [...DISABLED_LIST_PATH, index]);
  for (const name of added) text = appendJsonItem(text, DISABLED_LIST_PATH, name);
  for (const keyPath of [DISABLED_LIST_PATH, DISABLED_LIST_PATH.slice(0, 1)]) {
    const value = getNestedValue(parseJsonc(text), keyPath);
    if ((isRecord(value) || Array.isArray(value)) && Object.keys(value).length === 0)
      text = removeJsonNode(text, keyPath);
  }
  transaction.apply(createSettingsEdit(settings, text));
}
