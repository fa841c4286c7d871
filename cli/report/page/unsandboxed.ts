import type { ReportedHook } from "../inventory.ts";
import type { ReportUnit } from "../units.ts";
import type { UnsandboxedCause } from "../unsandboxed.ts";
import { renderEventMatcher, renderHookLink } from "./hooks.ts";
import { type Content, html, type Markup, renderCommand, renderList, renderNote, renderTable } from "./html.ts";
import { renderUnitLink } from "./units.ts";

const MAX_VISIBLE_HOOKS = 3;

const REMEDIES: Readonly<Record<UnsandboxedCause, (hook: ReportedHook) => Content>> = {
  audit: () => html`End the audit: change the mode under <a href="#policy">Policy</a>.`,
  agent: ({ runBareBy }) =>
    html`Run ${renderCommand(`hookcell install ${runBareBy}`)}. If it is still listed here, review its code or remove it.`,
  mod: () => "A mod cannot be sandboxed. Review its code, or disable the plugin in the agent.",
  server: () => "Review it, or declare it in a project or a plugin, where it is sandboxed.",
  grant: ({ source, unitSelector }) =>
    source === "managed"
      ? "Remove the grant from the managed file."
      : html`Remove the grant from its declaration, or withdraw the approval: ${renderCommand(`hookcell revoke ${unitSelector}`)}`,
  policy: () => html`Change the setting under <a href="#policy">Policy</a>.`,
};

export function renderUnsandboxedSection(units: readonly ReportUnit[]): Markup {
  const rows = units.flatMap((unit) =>
    unit.unsandboxed.map(({ cause, reason, hooks }) => [
      renderUnitLink(unit),
      renderList(
        hooks.map((hook) => html`${renderHookLink(hook.id)} ${renderEventMatcher(hook)}`),
        MAX_VISIBLE_HOOKS,
      ),
      reason,
      hooks[0] && REMEDIES[cause](hooks[0]),
    ]),
  );
  if (rows.length === 0) return renderNote("No hook, mod or MCP server runs outside the sandbox.");
  return html`${renderNote("This code has the user's full privileges. Grants do not limit it, and hookcell cannot see what it does.")}
${renderTable("stacked", ["Plugin or file", "Hooks", "Cause", "Remedy"], rows)}`;
}
