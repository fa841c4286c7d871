import { hash } from "node:crypto";
import { type Database, HookcellError } from "../api/index.ts";

export interface Note {
  readonly id: number;
  /** The root of the project whose threads see the note, or `null` for a note about the user, which all threads see. */
  readonly project: string | null;
  readonly text: string;
  /** The thread that the note was learned from. */
  readonly threadId: string;
  readonly updatedAt: number;
}

/** A note that the model proposed. `replaces` is the id of the note that it corrects. */
export type ProposedNote = Omit<Note, "id"> & { readonly replaces: number | null };

export const MAX_NOTE_CHARACTERS = 500;

/** Returns the notes that threads in `project` see, or all notes. Notes about the user come first, then the latest. */
export function listNotes(database: Database, project: string | undefined): Note[] {
  const query = `select id, project, text, thread_id as threadId, updated_at as updatedAt from notes
    where project is null or project = coalesce(?, project) order by project is not null, updated_at desc, id desc`;
  return database.prepare<[string | null], Note>(query).all(project ?? null);
}

/**
 * Stores `note`, learned in `sourceProject`, unless that project already sees it or the user deleted it there. Returns
 * whether `note` was stored. A note that the user edited, or of another scope, is never replaced.
 */
export function addNote(database: Database, note: ProposedNote, sourceProject: string): boolean {
  const values = { ...note, digest: computeDigest(note.text), sourceProject };
  const duplicateQuery = `select 1 from (select digest, project from notes union all select digest, project from deleted_notes)
    where digest = :digest and (project is null or project = :sourceProject)`;
  if (database.prepare(duplicateQuery).get(values)) return false;
  database.prepare("delete from notes where id = :replaces and project is :project and not edited").run(values);
  database.prepare("insert into notes values (null, :project, :text, :digest, :threadId, 0, :updatedAt)").run(values);
  return true;
}

export function editNote(database: Database, id: number, text: string, updatedAt: number): void {
  if (!isValidLength(text)) {
    const problem = `Expected a note of 1 to ${MAX_NOTE_CHARACTERS} characters, got ${text.length}.`;
    throw new HookcellError("memory-invalid", problem, "");
  }
  recordDeletion(database, id);
  database
    .prepare("update notes set text = ?, digest = ?, edited = 1, updated_at = ? where id = ?")
    .run(text, computeDigest(text), updatedAt, id);
}

export function deleteNote(database: Database, id: number): void {
  recordDeletion(database, id);
  database.prepare("delete from notes where id = ?").run(id);
}

export function isValidLength(text: string): boolean {
  return text.length > 0 && text.length <= MAX_NOTE_CHARACTERS;
}

/** Puts `text` on one line, so that a note cannot imitate the list that contains it. */
export function collapseWhitespace(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}

/** Keeps the digest of note `id`, and not its text, so that `addNote` refuses the same text. */
function recordDeletion(database: Database, id: number): void {
  const { changes } = database
    .prepare("insert into deleted_notes select digest, project from notes where id = ?")
    .run(id);
  if (changes === 0)
    throw new HookcellError("memory-unknown", `There is no note ${id}.`, "See: hookcell memories list --all");
}

/** Ignores case, spacing and the punctuation of a sentence. */
function computeDigest(text: string): string {
  return hash(
    "sha256",
    text
      .normalize("NFKC")
      .toLowerCase()
      .replace(/[\s.,;:!?"'`‘’“”]/gu, ""),
  );
}
