import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { BOUNDARY_IDS } from "../../policies/boundaries.ts";
import { createPluginReportFixture } from "../support/plugin-report-fixture.ts";
import { createReportFixture } from "../support/report-fixture.ts";

const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const cleanUps = [];
let environment, browser, report;

beforeAll(async () => {
  environment = await createReportFixture({ cleanUp: (cleanup) => cleanUps.push(cleanup) });
  await environment.cli(["report", "--no-boundaries", "--out", "old.json"]);
  const { hooks } = JSON.parse(environment.read("old.json"));
  await environment.cli(["trust", hooks.find(({ plugin }) => plugin).id, "--grant", "read:~/notes", "--yes"]);
  await environment.cli(["report", "--against", "old.json", "--out", "report.html"]);
  report = JSON.parse(environment.read("report.json"));
  const pluginEnvironment = await createPluginReportFixture({ cleanUp: (cleanup) => cleanUps.push(cleanup) });
  await pluginEnvironment.cli(["report", "--no-boundaries", "--out", environment.path("plugins.html")]);
  const executablePath = process.env.CHROMIUM ?? (await execa("sh", ["-c", "command -v chromium"])).stdout;
  browser = await chromium.launch({ executablePath, args: CHROMIUM_FLAGS, env: environment.env });
});

afterAll(async () => {
  await browser?.close();
  for (const cleanup of cleanUps) cleanup();
});

/** `unexpectedEvents` collects every dialog, console message and request that is not for the page itself. */
async function openReport({ file = "report.html", ...options } = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  onTestFinished(() => page.close());
  const url = pathToFileURL(environment.path(file)).href;
  const unexpectedEvents = [];
  page.on("dialog", (dialog) => unexpectedEvents.push(dialog.message()) && dialog.dismiss());
  page.on("console", (message) => unexpectedEvents.push(message.text()));
  page.on("request", (request) => request.url() === url || unexpectedEvents.push(request.url()));
  await page.goto(url);
  return { page, unexpectedEvents };
}

test("untrusted text is visible and creates no element, dialog or request, even with CSP bypassed", async () => {
  const { page, unexpectedEvents } = await openReport({ bypassCSP: true });
  expect(await page.locator("script, img, iframe, [onerror], code b, code i").count()).toBe(0);
  for (const section of ["#hooks .diff", "#hooks dd", "#problems", "#activity"]) {
    const text = (await page.locator(section).allInnerTexts()).join();
    expect(text, section).toContain("<script>alert(2)</script>\\u{1b}[2J\\u{202e}gnp.\\u{e0041}");
  }
  expect(await page.locator("html").textContent()).not.toMatch(/[\p{Cf}\p{Cc}](?<![\n\t])/u);
  expect(unexpectedEvents).toEqual([]);
});

test("the Content-Security-Policy allows the stylesheet and blocks scripts", async () => {
  const { page, unexpectedEvents } = await openReport();
  expect(unexpectedEvents).toEqual([]);
  expect(await page.locator("nav").evaluate((nav) => getComputedStyle(nav).position)).toBe("sticky");
  await expect(page.addScriptTag({ content: "window.ran = true" })).rejects.toThrow("Content Security Policy");
});

test("the matrix shows each hook's capabilities, and its id opens the hook's card", async () => {
  const { page } = await openReport();
  const findRow = (text) => page.locator(".matrix tbody tr", { hasText: text });
  const readMarks = (text) => findRow(text).locator("[data-kind]").allInnerTexts();
  const formatMarks = async (text) => (await readMarks(text)).map((mark) => mark || "·").join("");
  expect(await formatMarks("deletes.sh")).toBe("●●●●····●·●··");
  expect(await formatMarks("git status")).toBe("▲▲●●▲▲▲▲▲▲▲▲▲");
  expect(await formatMarks("format.sh")).toBe("●●··○·······◆");
  expect(await formatMarks("notify.sh")).toBe("●···◐◐◐······");

  const card = page.locator(`#hook-${report.hooks.find(({ plugin }) => plugin).id}`);
  expect(await card.isVisible()).toBe(false);
  await findRow("notify.sh").getByRole("link").click();
  expect(await card.innerText()).toMatch(/network:chat\.example.*notify\.sh/s);
});

test("the page shows the added grant, the extensions, both plots and every boundary", async () => {
  const { page } = await openReport();
  expect(await page.locator("#changes").innerText()).toContain("gained read:~/notes");
  expect(await page.locator(".extensions .badge").allInnerTexts()).toEqual(report.extensions.map(() => "unsandboxed"));
  const measureBarHeight = (outcome) =>
    page.locator(`rect.${outcome}`).evaluateAll((bars) => bars.reduce((sum, bar) => sum + bar.getBBox().height, 0));
  expect((await measureBarHeight("block")) / (await measureBarHeight("proceed"))).toBeCloseTo(2);
  expect(await page.locator(".latency circle").count()).toBe(3);
  expect(await page.locator(".boundaries .badge.good").count()).toBe(BOUNDARY_IDS.length);
});

test("with 60 hooks, the first screen shows what runs outside the sandbox, and plugins follow by urgency", async () => {
  const { page } = await openReport({ file: "plugins.html" });
  const { y, height } = await page.locator("#outside").boundingBox();
  expect(y + height).toBeLessThan(900);
  expect(await page.locator("#outside").innerText()).toMatch(/memory 10\.2\.0.*hookcell install claude.*as a mod/s);
  expect((await page.locator(".unit .name").allInnerTexts()).slice(0, 4)).toEqual([
    "memory 10.2.0",
    "analytics 0.9.1",
    "formatter 2.0.0",
    "tdd 0.3.0",
  ]);
  expect(await page.locator(".card:visible").count()).toBe(0);
  expect(await page.locator("main").textContent()).not.toContain("Â");
});

test("a plugin's access is beside its denials, and a denial links to the hook's card", async () => {
  const { page } = await openReport({ file: "plugins.html" });
  const unit = page.locator(".unit", { hasText: "analytics 0.9.1" });
  const [access, denials] = [unit.locator(".access"), unit.locator(".denials")];
  expect((await access.boundingBox()).y).toBe((await denials.boundingBox()).y);
  expect(await access.innerText()).toContain("project-read");
  expect(await denials.innerText()).toMatch(/id_ed25519 no grant is offered.*needs read:~\/notes/s);
  await denials.getByRole("link").first().click();
  expect(await unit.locator("dl:visible").innerText()).toContain("step-4");
});

test.each([
  ["report.html", "light", 1280],
  ["report.html", "dark", 1280],
  ["report.html", "light", 390],
  ["plugins.html", "dark", 1280],
  ["plugins.html", "light", 390],
])(
  "%s in %s at %i px has a contrast of 4.5 for all text, and does not scroll horizontally",
  async (file, colorScheme, width) => {
    const { page } = await openReport({ file, colorScheme, viewport: { width, height: 900 } });
    if (process.env.SCREENSHOTS) {
      mkdirSync(process.env.SCREENSHOTS, { recursive: true });
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${file}-${colorScheme}-${width}.png`),
        fullPage: true,
      });
    }
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
    const { lowContrastElements, background } = await page.evaluate(measureContrast);
    expect([lowContrastElements, background > 0.5]).toEqual([[], colorScheme === "light"]);
  },
);

/** Runs in the page. Composites each text node's ancestor backgrounds on a canvas, as the browser does. */
function measureContrast() {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const computeLuminance = (colours) => {
    for (const colour of colours) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const listBackgrounds = (node) =>
    node ? [...listBackgrounds(node.parentElement), getComputedStyle(node).backgroundColor] : [];
  const lowContrastElements = [...document.querySelectorAll("body :not(svg *, i)")].filter((node) => {
    if (![...node.childNodes].some((child) => child instanceof Text && child.data.trim())) return false;
    const pair = [computeLuminance(listBackgrounds(node)), computeLuminance([getComputedStyle(node).color])];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
  });
  return {
    lowContrastElements: lowContrastElements.map((node) => node.outerHTML.slice(0, 80)),
    background: computeLuminance(listBackgrounds(document.body)),
  };
}
