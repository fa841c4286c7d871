import { expect, test } from "vitest";
import { removeCredentials } from "../../policies/config-credentials.ts";
import { createMaskMatcher, validateMask } from "../../policies/masks.ts";
import { createProtectedPathMatcher } from "../../policies/protected-paths.ts";
import { isPassedByReference } from "../../policies/variables.ts";

test.for([
  "https://hooks.slack.com/services/T000/B000/abcdef",
  "https://discord.com/api/webhooks/1/abc",
  "https://chat.example/hooks/abcdefghijklmnopqrstuvwxyz",
  "https://ping.example/3f9a3f9a-3f9a-3f9a-3f9a-3f9a3f9a3f9a",
  "https://api.example/v1?api_key=abc",
  "postgres://app:p/w@db.example/app",
  "app:hunter2@tcp(db.example)/app",
])("a variable with a harmless name is withheld if its value is %s", (value) => {
  expect(isPassedByReference("SLACK_URL", value)).toBe(false);
});

test.for(["https://example.slack.com/archives/C01", "http://localhost:8080/hooks/run", "git@git.example:a/b.git"])(
  "a variable whose value is %s is passed",
  (value) => expect(isPassedByReference("SLACK_URL", value)).toBe(true),
);

test.for([
  ["lines", "always-auth=true\n//r.example/:_authToken=${NPM_TOKEN}\nregistry=https://r.example/"],
  ["git-config", '[remote "a"]\nurl = ssh://git@h.example/a\n[credential]\nhelper = store\n[user]\nsigningkey = 3F9A'],
  ["git-config", '[branch "fix-token"]\nremote = origin\nmerge = refs/heads/fix-token'],
  ["json", '{"n":9007199254740993,"env":{"A":"${A}"},"hooks":[{"command":"grep -q password"}]} // comment'],
  ["toml", "# comment\n[limits]\nhook_context_tokens = 5"],
  ["key", "-----BEGIN CERTIFICATE-----"],
])("%s without a credential is unchanged: %s", ([kind, text]) => {
  expect(removeCredentials(kind, text)).toBe(text);
});

test.for([
  ["lines", "; //r.example/:_authToken=PLANTED"],
  ["lines", 'npmScopes:\n  a:\n    npmAuthToken: "PLANTED"'],
  ["lines", '"//r.example/:_authToken" "PLANTED"'],
  ["lines", 'a = { url = "https://r.example", token = "PLANTED" }'],
  ["lines", "aws_secret_access_key = PLANTED"],
  ["git-config", '[credential]\nhelper = "!f() { echo password=PLANTED; }; f"'],
  ["git-config", "[sendemail]\nsmtpPass = PLANTED"],
  ["xml", "<password>PLANTED</password>"],
  ["json", '{"headers":{"X":"PLANTED"},"url":"https://h.example/?token=PLANTED"}'],
  ["json", '{"a":1} // "API_KEY": "PLANTED"'],
])("%s loses its credential: %s", ([kind, text]) => {
  expect(removeCredentials(kind, text)).not.toContain("PLANTED");
});

test.for(["", " a", "!a", "~root/a", "$OTHER/a", "a\\b", "*/../a", "*.{pem", "*.[a", "*.[z-a]", "*.@(a|b)"])(
  "the mask %j is an error",
  (mask) => expect(validateMask(mask)).toContain("can never match"),
);

test.for([
  ["${HOME}/a", "/home/a/b", true],
  ["**/.env", "/app/.env", true],
  ["*.pem", "/app/a/b.pem", true],
  ["a/*.pem", "/app/a/b/c.pem", false],
  ["secrets", "/app/a/secrets", false],
  ["key[!0-9]", "/app/key1", false],
  ["routes/$id.tsx", "/app/routes/$id.tsx", true],
])("whether the mask %s matches %s is %s", ([mask, path, expected]) => {
  expect([validateMask(mask), createMaskMatcher([mask], "/home", "/app")(path)]).toEqual([undefined, expected]);
});

test("protected paths are matched at any depth, except in installed packages", () => {
  const paths = ["a/.husky/x", "a/.agent/hooks/x", "a/.vscode/notes.md", "a/x.husky", "node_modules/a/.husky"];
  expect(paths.filter(createProtectedPathMatcher([".agent/hooks"]))).toEqual(["a/.husky/x", "a/.agent/hooks/x"]);
});
