/** The temporary project that a step of the tour runs in. */
export interface TourContext {
  project: string;
  env: Record<string, string | undefined>;
}

export function printRow(label: string, text: string): void {
  console.log(`  ${label.padEnd(24)}${text}`);
}
