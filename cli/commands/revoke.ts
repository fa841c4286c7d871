import { defineStateCommand } from "../trust/state-command.ts";

export default defineStateCommand(
  "revoke",
  "Revoked",
  "Revokes every approval of a hook, with its grants. The hook is skipped from the next event on.",
);
