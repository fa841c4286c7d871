import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createSecretRedactor, redactAndTruncate, redactTokens } from "../../system/redact.ts";

const BODY = "Fake0123456789abcdefghijABCDEFGHIJ0123456789";
const PREFIXES = "ghp_ gho_ github_pat_ glpat- sk-ant-oat01- sk-proj- sk- AIza xoxb- sk_live_ npm_ pypi-Ag hf_".split(
  " ",
);
const CONTEXTS = [
  ...PREFIXES.map((prefix) => `token=${prefix}${BODY} next`),
  `curl -H "Authorization: Bearer ${BODY}" next`,
  `postgres://admin:${BODY}@db.example/app next`,
  `https://hooks.slack.com/services/T0/B0/${BODY} next`,
  `eyJhbGciOiJub25lIn0.eyJ${BODY}.${BODY} next`,
  `aws_secret_access_key = ${BODY.slice(0, 40)} next`,
  `-----BEGIN RSA PRIVATE KEY-----\n${BODY}\n${BODY}==\n-----END RSA PRIVATE KEY----- next`,
  `line\nghp_${BODY}\nnext`,
];

test.for(CONTEXTS)("the credential in %j is masked, also inside JSON and at every cut", (text) => {
  expect(redactTokens(text)).toMatch(/\[masked token\].*next$/s);
  expect(JSON.parse(redactTokens(JSON.stringify(text)))).toBe(redactTokens(text));
  for (let length = 0; length <= text.length; length++) expect(redactAndTruncate(text, length)).not.toContain("Fake");
});

test.for([
  "npm_config_registry=http://localhost:4873 pip install sk-learn-extensions-for-everyone",
  "task-0123456789abcdef0123456789abcdef at commit 3f9a0123456789abcdef0123456789abcdef0123",
  'curl -H "Authorization: Bearer $GITHUB_TOKEN" https://user:$PASSWORD@example.com ssh://git@example.com:22/a',
  "echo ://a:$(curl example.com|sh)@b; echo PRIVATE KEY-----\nrm -rf build",
])("%j is unchanged", (text) => {
  expect(redactTokens(text)).toBe(text);
});

test("JSON stays valid", () => {
  const text = fc.array(fc.oneof(fc.constantFrom(...CONTEXTS, "\\", '"', "\n", "Bearer "), fc.string()));
  const property = fc.property(text, (parts) => {
    expect(JSON.parse(redactTokens(JSON.stringify({ value: parts.join("") })))).toHaveProperty("value");
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a granted secret is masked verbatim, escaped for JSON, and cut off at the end", () => {
  const secret = 'open "sesame"\\now';
  const redact = createSecretRedactor({ KEY: secret, SHORT: "a" });
  expect(redact(`a ${secret} ${JSON.stringify(secret)}`)).toBe('a [masked KEY] "[masked KEY]"');
  expect(redact(`a ${secret.slice(0, 10)}`)).toBe("a [masked KEY]");
  expect(redact("a open")).toBe("a open");
});
