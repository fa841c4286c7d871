/** The back end that the current Vitest project tests. */
export const BACKEND = process.env.HOOKCELL_TEST_BACKEND ?? "bubblewrap";

/** Returns the user's policy `text`, with the setting that `BACKEND` needs unless `text` turns the sandbox off. */
export function selectBackend(text) {
  if (BACKEND !== "landlock" || text.includes('sandbox = "off"')) return text;
  return `sandbox = "landlock"\n${text.replace(/^sandbox = .*/m, "")}`;
}
