import { createSession, type HostEvent } from "hookcell";
import { goal } from "hookcell/goal";
import { scriptedModel } from "hookcell/testing";
import { printRow, type TourContext } from "./support.ts";

/** Runs a goal whose model claims completion too early. Only the model is scripted: the check runs in the real sandbox. */
export default async function runGoalDemo({ project, env }: TourContext): Promise<void> {
  const claim = { tool: "update_goal", input: { status: "complete" } };
  const model = scriptedModel([
    { tool: "Write", input: { file_path: "INSTALL.md", content: "Run make install.\n" } },
    claim,
    "USAGE.md is still missing.",
    { tool: "Write", input: { file_path: "USAGE.md", content: "Run app --help.\n" } },
    claim,
    "Both guides are written.",
  ]);
  const session = createSession({ model, cwd: project, env, extensions: [goal], onEvent: printEvent });
  try {
    const definition = {
      objective: "Write INSTALL.md and USAGE.md.",
      check: "ls INSTALL.md USAGE.md",
      tokenBudget: 5000,
    };
    printRow("user", `/goal --budget ${definition.tokenBudget} --check "${definition.check}" ${definition.objective}`);
    const thread = await session.startThread();
    session.api(goal).start(thread.id, definition);
    await thread.settled();
    const result = session.api(goal).get(thread.id);
    if (!result?.verified) throw new Error(`The scripted goal ended as ${result?.status}: ${result?.reason}`);
  } finally {
    await session.close();
  }
}

function printEvent(event: HostEvent): void {
  if (event.type === "turn.started") printRow("goal (in-process)", "The thread is idle, so a turn starts.");
  if (event.type === "tool.started")
    printRow("model (scripted)", `${event.call.name} ${JSON.stringify(event.call.input)}`);
  if (event.type === "notice") for (const line of event.message.split("\n")) printRow("goal (in-process)", line);
  if (event.type !== "item.completed") return;
  const { item } = event;
  if (item.type === "assistant") printRow("model (scripted)", item.text);
  if (item.type === "tool" && item.name === "update_goal") {
    printRow(
      "check (sandboxed)",
      item.outcome === "completed" ? "Passed." : `Failed. ${item.output.split("\n").at(-1)}`,
    );
  }
}
