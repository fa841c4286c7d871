import type { Origin, PolicyDescription } from "../../policies/description.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { escapeLine } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";

/** Formats one line for each of `settings` and for each entry of `lists`. */
export function formatPolicy({ settings, lists }: PolicyDescription, lockedAgents: readonly Agent[]): string {
  const formatRow = (key: string, value: string, { source, file }: Origin): string => {
    const originText =
      file === null ? colorizeText("dim", source) : `${colorizeText("cyan", source)} ${escapeLine(file)}`;
    return `${key.padEnd(28)} ${escapeLine(value).padEnd(16)}  ${originText}`;
  };
  const entries = Object.entries(lists).flatMap(([key, items]) =>
    items.length === 0
      ? formatRow(key, "empty", { source: "default", file: null })
      : items.map((item) => {
          const note =
            "implied" in item
              ? " (implied)"
              : "grants" in item
                ? ` ${JSON.stringify(item.grants)}`
                : "agents" in item
                  ? ` ${JSON.stringify(item.agents)}`
                  : "";
          return formatRow(key, `${JSON.stringify(item.value)}${note}`, item);
        }),
  );
  return [
    ...settings.map((setting) =>
      formatRow(setting.key, setting.value === null ? "unset" : JSON.stringify(setting.value), setting),
    ),
    ...entries,
    ...lockedAgents.map((agent) => `\nThe managed settings of ${DIALECTS[agent].title} allow only managed hooks.`),
  ].join("\n");
}
