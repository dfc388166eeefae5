// One hub with a browser logged in to it, a server to deliver to, and a second user.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import {
  assertAccessible,
  BINARY,
  freePort,
  logIn,
  openBrowser,
  PATIENCE_MS,
  start,
} from "./support.js";

const TOKEN = "test-token";

export async function eventually(what, probe) {
  for (const started = Date.now(); Date.now() - started < PATIENCE_MS; await sleep(50)) {
    const value = await probe();
    if (value) return value;
  }
  assert.fail(`gave up waiting for ${what}`);
}

/**
 * Runs a hub for the tests of one file, on `hub.toml` followed by `more`. In that text, SERVER stands
 * for a server that answers a path with `site.answers[path]`: a status, or "silence".
 * Without `allowsRefusals`, a test must take each refused request from `site.takeErrors()`.
 */
export function useSite(more, { allowsRefusals = true, ...browserOptions } = {}) {
  const data = mkdtempSync(join(tmpdir(), "consign-console-"));
  let hub, browser, server;
  const site = {
    answers: {},
    file: (name) => join(data, name),
    config: () => readFileSync(site.file("consign.toml"), "utf8"),
    async start() {
      const env = { CONSIGN_ADMIN_TOKEN: TOKEN };
      hub = await start(["serve", "--shards", "2", "--data", data], / is ready at /, env);
    },
    stop: () => hub.stop(),
    takeErrors: () => browser.takeErrors(),

    /** The second user. It fails the test if it is refused. */
    async api(method, path, body) {
      const isJson = body?.constructor === Object;
      const response = await fetch(`${site.url}/api/v1${path}`, {
        method,
        headers: {
          Authorization: `Bearer ${TOKEN}`,
          "Content-Type": isJson ? "application/json" : "text/plain",
        },
        body: isJson ? JSON.stringify(body) : body,
      });
      const text = await response.text();
      assert.ok(response.ok, `${method} ${path}: ${text}`);
      return text && JSON.parse(text);
    },
    get: (path) => site.api("GET", path),
    async change(path, keys) {
      await site.api("PUT", path, { ...(await site.get(path)), ...keys });
    },
    /** Returns its ID. */
    async post(name, { parties = "from=loop&to=hub", content = name } = {}) {
      const query = `${parties}&file_name=${encodeURIComponent(name)}`;
      return (await site.api("POST", `/messages?${query}`, content)).id;
    },
    reaches: (id, status) =>
      eventually(status, async () => (await site.get(`/messages/${id}`)).status === status),
    async fail(name, options) {
      const id = await site.post(name, options);
      await site.reaches(id, "error");
      return id;
    },
    /** Runs `work` while healthy messages keep arriving. */
    async duringTraffic(work) {
      let isOver = false;
      const traffic = (async () => {
        for (let number = 0; !isOver; number++, await sleep(100)) await site.post(`ok-${number}`);
      })();
      await work().finally(() => ((isOver = true), traffic));
    },

    press: (name, within = site.page) =>
      within.getByRole("button", { name, exact: typeof name === "string" }).click(),
    follow: (name, within = site.page) =>
      within
        .getByRole("link", { name, exact: typeof name === "string" })
        .first()
        .click(),
    field: (label) => site.page.getByLabel(label, { exact: true }),
    see: (text, within = site.page) => within.getByText(text).first().waitFor(),
    row: (...texts) =>
      texts.reduce((rows, hasText) => rows.filter({ hasText }), site.page.getByRole("row")),
    item: (...texts) =>
      texts.reduce((items, hasText) => items.filter({ hasText }), site.page.locator(".items > li")),
    dialog: () => site.page.getByRole("dialog"),
    hasRows: (count) =>
      eventually(
        `${count} rows`,
        async () => (await site.page.locator("tbody tr").count()) === count,
      ),
    /** Checks the page as it stands. With SCREENSHOTS, it also saves its picture in each look. */
    async inspect(name) {
      await assertAccessible(site.page, name);
      if (!process.env.SCREENSHOTS) return;
      for (const [look, colorScheme, width] of [
        ["narrow", "light", 390],
        ["dark", "dark", 1360],
        ["light", "light", 1360],
      ]) {
        await site.page.emulateMedia({ colorScheme });
        await site.page.setViewportSize({ width, height: 860 });
        await site.page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.${look}.png` });
      }
    },
  };

  before(async () => {
    server = createServer((request, response) => {
      const answer = site.answers[request.url] ?? 200;
      request.resume().on("end", () => answer === "silence" || response.writeHead(answer).end());
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    site.serverPort = server.address().port;
    const [apiPort, as2Port] = [await freePort(), await freePort()];
    site.url = `http://127.0.0.1:${apiPort}`;
    site.as2Url = `http://127.0.0.1:${as2Port}/as2`;
    for (const name of ["hub", "acme"]) execFileSync(BINARY, ["cert", "new", name], { cwd: data });
    const text = more.startsWith("[api]")
      ? more
      : readFileSync(join(import.meta.dirname, "hub.toml"), "utf8") + more;
    writeFileSync(
      site.file("consign.toml"),
      text
        .replace("API_PORT", apiPort)
        .replaceAll("AS2_PORT", as2Port)
        .replaceAll("SERVER", `http://127.0.0.1:${site.serverPort}`),
    );
    await site.start();
    browser = await openBrowser(site.url, browserOptions);
    site.page = browser.page;
    await site.page.goto("/");

    const printed = hub.output().match(/with the password (\w+)/)[1];
    await logIn(site.page, "admin", printed, "the password of a test");
  });

  afterEach(async (context) => {
    if (!context.passed && process.env.SCREENSHOTS) {
      const path = `${process.env.SCREENSHOTS}/failed ${context.name.slice(0, 30)}.png`;
      await site.page.screenshot({ path });
    }
    // Chromium logs each refused request as an error, and most tests provoke some.
    const isAllowed = (error) => allowsRefusals && error.startsWith("Failed to load");
    const errors = browser.takeErrors().filter((error) => !isAllowed(error));
    assert.deepEqual(errors, []);
  });

  after(async () => {
    server?.closeAllConnections();
    server?.close();
    await Promise.all([browser?.close(), hub?.stop()]);
    rmSync(data, { recursive: true });
  });
  return site;
}
