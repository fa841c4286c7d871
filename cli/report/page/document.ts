import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolvePackagePath } from "../../../system/package.ts";
import { type ColorVariant, type Content, html, Markup } from "./html.ts";

/** A section with an empty `body` is omitted. */
type Section = [id: string, title: string, body: Content];

/** Renders a self-contained page. Its Content-Security-Policy blocks scripts and requests even if escaping fails. */
export function renderDocument(title: string, header: Markup, allSections: readonly Section[]): string {
  const style = readFileSync(resolvePackagePath("templates/report/style.css"), "utf8");
  const digest = hash("sha256", style, "base64");
  const sections = allSections.filter(([, , body]) => body);
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${digest}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(style)}</style>
</head>
<body>
<nav><b>hookcell</b>${sections.map(([id, heading]) => html`<a href="#${id}">${heading}</a>`)}</nav>
<main>
${header}
${sections.map(([id, heading, body]) => html`<section id="${id}"><h2>${heading}</h2>\n${body}</section>\n`)}
</main>
</body>
</html>
`.text;
}

export type Tile = [label: string, value: Content, variant: ColorVariant];

export function renderTiles(tiles: readonly Tile[]): Markup {
  return html`<dl class="tiles">${tiles.map(([label, value, variant]) => html`<div class="${variant}"><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>`;
}
