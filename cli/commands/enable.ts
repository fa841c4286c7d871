import { defineStateCommand } from "../trust/state-command.ts";

export default defineStateCommand("enable", "Enabled", "Re-enables a disabled hook.");
