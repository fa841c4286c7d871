import { rmSync } from "node:fs";
import type { Statement } from "better-sqlite3";
import { getErrorMessage } from "../../system/errors.ts";
import { type Capabilities, type Database, HookcellError } from "../api/index.ts";
import type { GoalState } from "./state.ts";

const MIGRATIONS = [
  `create table thread_goals (
     thread_id text primary key, goal_id text not null, objective text not null, objective_file text,
     status text not null check (status in ('active', 'paused', 'blocked', 'usage_limited', 'budget_limited', 'complete')),
     reason text, check_command text, claimed integer not null, verified integer not null,
     token_budget integer check (token_budget > 0), tokens_used integer not null, cached_tokens integer not null,
     time_used_seconds real not null, turns integer not null, turns_at_resume integer not null,
     seconds_at_resume real not null, pattern text, streak integer not null, wake_at_ms real, news text,
     created_at_ms real not null, updated_at_ms real not null) strict`,
  "alter table thread_goals add column pending_review text",
];

const COLUMNS: Record<keyof GoalState, string> = {
  threadId: "thread_id",
  goalId: "goal_id",
  objective: "objective",
  objectiveFile: "objective_file",
  status: "status",
  reason: "reason",
  check: "check_command",
  claimed: "claimed",
  verified: "verified",
  tokenBudget: "token_budget",
  tokensUsed: "tokens_used",
  cachedTokens: "cached_tokens",
  timeUsedSeconds: "time_used_seconds",
  turns: "turns",
  turnsAtResume: "turns_at_resume",
  secondsAtResume: "seconds_at_resume",
  turnSignature: "pattern",
  repeatCount: "streak",
  wakeAt: "wake_at_ms",
  wakeMessage: "news",
  pendingReview: "pending_review",
  createdAt: "created_at_ms",
  updatedAt: "updated_at_ms",
};

type GoalRow = Omit<GoalState, "claimed" | "verified" | "pendingReview"> & {
  claimed: number;
  verified: number;
  pendingReview: string | null;
};

interface PreparedStatements {
  database: Database;
  select: Statement<[string], GoalRow>;
  write: Statement<[GoalRow]>;
  remove: Statement<[string]>;
}

/** The `thread_goals` table, with one row per thread. Other processes may change it at any time. */
export class GoalStore {
  readonly #host: Pick<Capabilities, "storage" | "clock">;
  #statements: PreparedStatements | undefined;

  constructor(host: Pick<Capabilities, "storage" | "clock">) {
    this.#host = host;
  }

  read(threadId: string): GoalState | undefined {
    const row = this.#runStatements(({ select }) => select.get(threadId));
    return row && decodeRow(row);
  }

  /** Takes the write lock, reads the goal, and stores the result of `computeNext`. `undefined` deletes the row. */
  update<Next extends GoalState | undefined>(
    threadId: string,
    computeNext: (goal: GoalState | undefined) => Next,
  ): Next {
    const writeGoal = ({ write, remove }: PreparedStatements): Next => {
      const goal = this.read(threadId);
      const computed = computeNext(goal);
      if (computed === goal) return computed;
      const next = computed && { ...computed, updatedAt: this.#host.clock.now() };
      if (next) write.run(encodeRow(next));
      else remove.run(threadId);
      return next;
    };
    return this.#runStatements((statements) => statements.database.transaction(writeGoal).immediate(statements));
  }

  /** Earlier releases wrote an objective's file outside the thread's directory, and shared it between equal goals. */
  deleteObjectiveFile(threadId: string): void {
    const query = `select objective_file from thread_goals where objective_file is not null
      group by objective_file having count(*) = 1 and thread_id = ?`;
    const file = this.#runStatements(({ database }) => database.prepare<[string], string>(query).pluck().get(threadId));
    if (file) rmSync(file, { force: true });
  }

  #runStatements<T>(operation: (statements: PreparedStatements) => T): T {
    try {
      if (!this.#statements?.database.open)
        this.#statements = prepareStatements(this.#host.storage.database({ migrations: MIGRATIONS }));
      return operation(this.#statements);
    } catch (cause) {
      if (cause instanceof HookcellError) throw cause;
      const message = `The goal's database failed: ${getErrorMessage(cause)}.`;
      throw new HookcellError("goal-store", message, "Nothing was saved.", { cause });
    }
  }
}

function decodeRow(row: GoalRow): GoalState {
  const pendingReview = JSON.parse(row.pendingReview ?? "null");
  return { ...row, claimed: row.claimed === 1, verified: row.verified === 1, pendingReview };
}

function encodeRow(goal: GoalState): GoalRow {
  const pendingReview = goal.pendingReview && JSON.stringify(goal.pendingReview);
  return { ...goal, claimed: Number(goal.claimed), verified: Number(goal.verified), pendingReview };
}

function prepareStatements(database: Database): PreparedStatements {
  const joinColumns = (formatColumn: (field: string, column: string) => string): string =>
    Object.entries(COLUMNS)
      .map(([field, column]) => formatColumn(field, column))
      .join(", ");
  return {
    database,
    select: database.prepare(
      `select ${joinColumns((field, column) => `${column} as "${field}"`)} from thread_goals where thread_id = ?`,
    ),
    write: database.prepare(
      `insert into thread_goals (${joinColumns((_, column) => column)}) values (${joinColumns((field) => `:${field}`)})
       on conflict (thread_id) do update set ${joinColumns((field, column) => `${column} = :${field}`)}`,
    ),
    remove: database.prepare("delete from thread_goals where thread_id = ?"),
  };
}
