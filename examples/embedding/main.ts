// Usage: node main.ts PROMPT [PROVIDER/NAME [BASE_URL]]. Without a model, a scripted one answers.
import { createSession } from "hookcell";
import { attribution } from "hookcell/attribution";
import { queue } from "hookcell/queue";
import { scriptedModel } from "hookcell/testing";

const [prompt = "Look around.", model, baseUrl] = process.argv.slice(2);

const session = createSession({
  model: model ?? scriptedModel([{ tool: "Bash", input: { command: "ls" } }, "I looked around. (scripted)"]),
  baseUrl,
  extensions: [queue, attribution],
  settings: { attribution: { enabled: true, commit: "Assisted-by: my-agent" } },
  onEvent(event) {
    if (event.type === "item.delta" && event.of === "assistant") process.stdout.write(event.text);
    if (event.type === "item.completed" && event.item.type === "tool") console.log(event.item.name, event.item.outcome);
    if (event.type === "hook.verdict") for (const message of event.messages) console.error(message);
    if (event.type === "notice" || event.type === "warning") console.error(event.message);
  },
});

try {
  const thread = await session.startThread({ ephemeral: true });
  const { status, reason } = await thread.run(prompt);
  console.log(`\n${status} ${reason ?? ""}`);
  process.exitCode = status === "completed" ? 0 : 1;
} finally {
  await session.close();
}
