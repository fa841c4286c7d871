import { runInNewContext } from "node:vm";
import { getErrorMessage } from "../../system/errors.ts";
import { HookcellError } from "../api/index.ts";
import type { Page } from "./fetch-page.ts";

/** The parser's time is quadratic in the depth of unclosed elements, and it blocks the event loop. */
const CONVERSION_TIMEOUT_MS = 10_000;
/** Conversion is recursive. */
const MAX_ELEMENT_DEPTH = 1000;

/** Decodes the body of `page`, and converts HTML to plain text with absolute links. */
export async function extractText({ url, contentType, body }: Page): Promise<string> {
  const isHtml = /^(text\/html|application\/xhtml)/i.test(contentType);
  const text = decodeText(body, `${contentType} ${isHtml ? body.toString("latin1", 0, 1024) : ""}`);
  if (!/^(text\/|application\/[\w.+-]*(json|xml|javascript|yaml|toml)\b|$)/i.test(contentType) || text.includes("\0"))
    throw new HookcellError("fetch-not-text", `The response is ${contentType || "binary"}, not text or an image.`, "");
  return isHtml ? convertHtml(text, url) : text;
}

/** Uses the first `charset=` in `declarations` if it names a known encoding, and otherwise UTF-8. */
function decodeText(body: Buffer, declarations: string): string {
  try {
    return new TextDecoder(/charset=["']?([\w-]+)/i.exec(declarations)?.[1]).decode(body);
  } catch {
    return body.toString();
  }
}

async function convertHtml(html: string, url: URL): Promise<string> {
  const { compile } = await import("html-to-text");
  const pathRewrite = (path: string): string => URL.parse(path, url.href)?.href ?? path;
  const convert = compile({
    wordwrap: false,
    limits: { maxDepth: MAX_ELEMENT_DEPTH },
    selectors: [
      { selector: "a", options: { pathRewrite, hideLinkHrefIfSameAsText: true } },
      { selector: "a[href^='#']", format: "inline" },
      { selector: "img", options: { pathRewrite } },
      { selector: "img[src^='data:']", format: "skip" },
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
      ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
      ...["svg", "template"].map((selector) => ({ selector, format: "skip" })),
    ],
  });
  try {
    return runInNewContext("convert(html)", { convert, html }, { timeout: CONVERSION_TIMEOUT_MS });
  } catch (error) {
    throw new HookcellError("fetch-not-text", `The HTML could not be converted: ${getErrorMessage(error)}`, "");
  }
}
