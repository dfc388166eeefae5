// A hub's process, and a browser that remembers every error that its console shows.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** Only a failing test waits this long. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

export const BINARY = process.env.CONSIGN_BIN;

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** Runs `consign` until it has printed what `ready` matches. */
export async function start(args, ready, env = {}) {
  const child = spawn(BINARY, args, { env: { ...process.env, RUST_LOG: "info", ...env } });
  const exited = once(child, "exit");
  let output = "";
  await new Promise((resolve, reject) => {
    setTimeout(() => child.kill("SIGKILL"), 900_000).unref();
    exited.then(() => reject(new Error(`consign ${args[0]} has ended:\n${output}`)));
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (chunk) => ready.test((output += chunk)) && resolve());
    }
  });
  return { output: () => output, stop: () => (child.kill(), exited) };
}

/** A request to anywhere but `baseURL` and `otherURL` counts as an error. */
export async function openBrowser(baseURL, options = {}, otherURL = baseURL) {
  const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const context = await browser.newContext({
    baseURL,
    viewport: { width: 1360, height: 860 },
    ...options,
  });
  context.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  context.on("console", (line) => line.type() === "error" && errors.push(line.text()));
  context.on("weberror", (error) => errors.push(String(error.error())));
  context.on("request", (request) => {
    const isExpected = [baseURL, otherURL].some((start) => request.url().startsWith(start));
    if (!isExpected) errors.push(`asked for ${request.url()}`);
  });
  return {
    page: await context.newPage(),
    takeErrors: () => errors.splice(0),
    close: () => browser.close(),
  };
}

/** With `newPassword`, for the one that a first start prints. */
export async function logIn(page, user, password, newPassword) {
  await page.getByLabel("User", { exact: true }).fill(user);
  await page.getByLabel("Password").fill(password);
  await page.keyboard.press("Enter");
  if (newPassword) {
    await page.getByLabel("Current password").fill(password);
    await page.getByLabel("New password").fill(newPassword);
    await page.keyboard.press("Enter");
  }
  await page
    .getByRole("button", { name: "Log out", includeHidden: true })
    .waitFor({ state: "attached" });
}

/** `options` are those of `axe.run`. */
export async function assertAccessible(page, what, options = {}) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate(
    (options) => globalThis.axe.run({ preload: false, resultTypes: ["violations"], ...options }),
    options,
  );
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const found = serious.map(
    ({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`,
  );
  assert.deepEqual(found, [], what);
  assert.ok(passes.length > 0);
}
