import { createSession, type HostEvent } from "hookcell";
import { attribution } from "hookcell/attribution";
import { scriptedModel } from "hookcell/testing";
import { printRow, type TourContext } from "./support.ts";

/** Runs one turn that triggers a hook and an extension. Only the model is scripted. */
export default async function runTurnDemo({ project, env }: TourContext): Promise<void> {
  const model = scriptedModel([
    { tool: "Bash", input: { command: "rm -rf build" } },
    { tool: "Write", input: { file_path: "TODO.md", content: "- Remove build/ by hand.\n" } },
    "A hook refused the deletion, so I left a note in TODO.md.",
  ]);
  const settings = { attribution: { enabled: true } };
  const session = createSession({ model, cwd: project, env, extensions: [attribution], settings, onEvent: printEvent });
  try {
    const prompt = "Clean up the build directory.";
    printRow("user", prompt);
    const { status, reason } = await (await session.startThread()).run(prompt);
    if (status !== "completed") throw new Error(`The scripted turn ended as ${status}: ${reason}`);
  } finally {
    await session.close();
  }
}

function printEvent(event: HostEvent): void {
  if (event.type === "tool.started")
    printRow("model (scripted)", `${event.call.name} ${JSON.stringify(event.call.input)}`);
  if (event.type === "notice") printRow("extension (in-process)", event.message);
  if (event.type === "hook.verdict" && event.outcome !== "proceed") {
    printRow("hook (sandboxed)", `${event.event}: ${event.outcome}. ${event.reason}`);
  }
  if (event.type !== "item.completed") return;
  if (event.item.type === "tool") printRow("host", `${event.item.name} ${event.item.outcome}`);
  if (event.item.type === "assistant") printRow("model (scripted)", event.item.text);
}
