import { defineStateCommand } from "../trust/state-command.ts";

export default defineStateCommand(
  "disable",
  "Disabled",
  "Disables a hook and keeps its approval. Editing or approving the hook does not re-enable it.",
);
