// Restricts `ErrorCode` to the registered codes. The compiler does not emit a .d.ts input, so users never load this file.
export {};

declare module "./error-codes.ts" {
  interface ErrorCodeOptions {
    strict: true;
  }
}
