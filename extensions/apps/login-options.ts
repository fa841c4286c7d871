// Separate from login.ts, whose declarations name a bundled package that users do not install.
export interface LoginOptions {
  /** Receives the page that the user must open in a browser. */
  onAuthorizationUrl(url: string): void;
  signal?: AbortSignal | undefined;
}
