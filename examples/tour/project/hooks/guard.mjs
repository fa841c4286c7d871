import { readFileSync } from "node:fs";

const { command } = JSON.parse(readFileSync(0, "utf8")).tool_input;
if (/\brm\s+-\w*(rf|fr)/.test(command)) {
  console.error("Recursive deletes must be run by the user.");
  process.exit(2);
}
