// Single sign-on with a real provider, and AS2 and live updates, all through nginx with TLS.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { PROXY_ADDRESS, startNginx } from "./nginx.js";
import { CLIENT, startProvider } from "./provider.js";
import { eventually } from "./site.js";
import { assertAccessible, BINARY, freePort, logIn, openBrowser, start } from "./support.js";

const TOKEN = "test-token";
const LOCAL_USER = { name: "fallback", role: "admin", password: "a password of a test" };
const data = mkdtempSync(join(tmpdir(), "consign-console-"));
const groups = { ann: ["edi-admins"], bo: ["staff", "retail-desk"], cy: ["staff"] };
let url, apiUrl, hub, provider, stopNginx, browser, page;

const see = (text) => page.getByText(text).first().waitFor();
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const row = (...texts) =>
  texts.reduce((rows, hasText) => rows.filter({ hasText }), page.getByRole("row"));

/** As an admin, past the proxy. */
async function api(method, path, body) {
  const isJson = body?.constructor === Object;
  const response = await fetch(apiUrl + path, {
    method,
    headers: {
      Authorization: `Bearer ${TOKEN}`,
      "Content-Type": isJson ? "application/json" : "application/octet-stream",
    },
    body: isJson ? JSON.stringify(body) : body,
  });
  const text = await response.text();
  assert.ok(response.ok, `${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}

/** In a browser that neither the hub nor the provider remembers. */
async function signOn(account, path = "/") {
  await page.goto("about:blank");
  await page.context().clearCookies();
  await page.goto(path);
  await press("Use single sign-on");
  await page.getByLabel("Account").fill(account);
  await press("Continue");
}

before(async () => {
  const ports = { port: await freePort(), apiPort: await freePort(), as2Port: await freePort() };
  // Another site than the provider's, so that the cookies' SameSite counts.
  url = `https://localhost:${ports.port}`;
  apiUrl = `http://127.0.0.1:${ports.apiPort}/api/v1`;
  const run = (command, line) =>
    execFileSync(command, line.split(" "), { cwd: data, stdio: "pipe" });
  run(
    "openssl",
    "req -x509 -newkey rsa:2048 -nodes -keyout tls.key -out tls.crt -days 2 -subj /CN=localhost " +
      "-addext subjectAltName=DNS:localhost,IP:127.0.0.1",
  );
  for (const name of ["hub", "acme"]) run(BINARY, `cert new ${name}`);
  const [key, cert] = ["tls.key", "tls.crt"].map((name) => readFileSync(join(data, name)));
  const redirectUrl = `${url}/api/v1/session/oidc/callback`;
  provider = await startProvider({
    port: await freePort(),
    tls: { key, cert },
    redirectUrl,
    groups,
  });

  const config = readFileSync(join(import.meta.dirname, "hub.toml"), "utf8")
    .replace("[api]", `[api]\ntrusted_proxies = "${PROXY_ADDRESS}"`)
    .replace(
      `"http://127.0.0.1:AS2_PORT/as2"`,
      `"https://127.0.0.1:${ports.port}/as2"\ntls.ca = "tls.crt"`,
    )
    .replace("API_PORT", ports.apiPort)
    .replace("AS2_PORT", ports.as2Port);
  const more = `
    [[routes]]
    direction = "inbound"
    targets = "inbox"
    [partners]
    acme = { as2_id = "ACME", certificates = "acme.crt", tags = "retail", allow_from = "127.0.0.1" }
    zebra = { as2_id = "ZEBRA" }
    [api.oidc]
    issuer = "${provider.issuer}"
    client_id = "${CLIENT.client_id}"
    client_secret = "${CLIENT.client_secret}"
    ca = "tls.crt"
    roles = { admin = "edi-admins", operator = "retail-desk" }
    partners = { retail-desk = "tag:retail" }`;
  writeFileSync(join(data, "consign.toml"), config + more);
  const env = { CONSIGN_ADMIN_TOKEN: TOKEN };
  hub = await start(["serve", "--shards", "2", "--data", data], / is ready at /, env);
  stopNginx = await startNginx(data, ports);
  browser = await openBrowser(url, { ignoreHTTPSErrors: true }, provider.issuer);
  ({ page } = browser);
});

afterEach(() => assert.deepEqual(browser.takeErrors(), []));

after(async () => {
  await browser?.close();
  await Promise.all([hub?.stop(), provider?.stop(), stopNginx?.()]);
  rmSync(data, { recursive: true });
});

test("logs in at the provider, and comes back to the page that was asked for", async () => {
  await signOn("ann", "/messages?from=acme");
  await see("sso:ann");
  assert.equal(page.url(), `${url}/messages?from=acme`);
  const cookies = await page.context().cookies(`${url}/api/v1/session/oidc/callback`);
  assert.deepEqual(
    cookies.map(({ name, secure, httpOnly }) => [name.replace(/_\d+$/, ""), secure, httpOnly]),
    [["consign_session", true, true]],
  );
});

test("takes AS2 and streams events through the proxy, and knows the real client", async () => {
  // The console also reads again now and then, so this listens to the stream itself.
  await page.evaluate(async () => {
    const stream = new EventSource("/api/v1/events");
    globalThis.lines = [];
    stream.onmessage = ({ data }) => globalThis.lines.push(JSON.parse(data).text);
    await new Promise((resolve) => (stream.onopen = resolve));
  });
  // It is larger than nginx takes by default.
  const content = randomBytes(3 << 20);
  const sent = await api("POST", "/messages?from=remote&to=loop&file_name=order.bin", content);
  await row("Delivered", "acme → hub", "order.bin").waitFor();
  assert.deepEqual(readFileSync(join(data, "inbox/order.bin")), content);
  const isDelivered = async () => (await api("GET", `/messages/${sent.id}`)).status === "delivered";
  await eventually("the receipt", isDelivered);
  const line = `received over AS2 from 127.0.0.1 through ${PROXY_ADDRESS}:`;
  await page.waitForFunction((line) => globalThis.lines.some((it) => it.startsWith(line)), line);

  await row("order.bin").getByRole("link").first().click();
  const evidence = page.getByRole("link", { name: /evidence/i });
  await Promise.all([page.waitForEvent("download"), evidence.click()]);
  await page.goto("/system/audit");
  await row("sso:ann", "127.0.0.1", "Logged in", "groups: edi-admins").waitFor();
  await page.getByLabel("Kind").selectOption("read");
  await row("Logged in").waitFor({ state: "hidden" });
  await row("sso:ann", "127.0.0.1", "Evidence read", "from: acme").waitFor();
  await assertAccessible(page, "the audit list");
  const exportLink = page.getByRole("link", { name: "Export CSV" });
  const [file] = await Promise.all([page.waitForEvent("download"), exportLink.click()]);
  const csv = readFileSync(await file.path(), "utf8");
  assert.ok(csv.includes("evidence_read") && !csv.includes("logged_in"), csv);
});

test("makes a token with a scope and an end", async () => {
  await page.goto("/system/users");
  await row("sso:ann", "Admin", "End sessions").waitFor();
  await press("Make a token");
  await page.getByLabel("Name").fill("retail-erp");
  await page.getByLabel("Which partners").selectOption("some");
  await press("Make");
  await see("Choose at least one.");
  assert.match(browser.takeErrors().join("\n"), /^Failed to load .* 422 .*$/);
  await page.getByLabel("Add to the partners").selectOption("tag:retail");
  await page.getByLabel("Expires").selectOption("30");
  await assertAccessible(page, "the token's dialog");
  await press("Make");
  await press("Close");
  await row("retail-erp", "tag:retail", /in (29|30) d/).waitFor();
});

test("logs in after a change of the provider's keys, and shows a scope only its own", async () => {
  await api("POST", "/messages?from=zebra&to=hub&file_name=zebra.edi", "theirs");
  await api("POST", "/messages?from=hub&to=acme&file_name=no-url.edi", "ours");
  provider.changeKeys("ES256");
  await signOn("bo");
  await see("Only tag:retail");
  const links = page.getByRole("navigation").getByRole("link");
  const menu = await links.evaluateAll((all) => all.map((link) => link.pathname));
  assert.equal(
    menu.join(" "),
    "/ /messages /queues /reprocessing /jobs /alerts /reports /partners",
  );
  const failed = (await api("GET", "/messages?to=acme")).items[0].id;
  const below = ["/partners/acme", "/partners/.defaults", "/queues/inbox", "/system/logs"];
  for (const path of [...menu, ...below, `/messages/${failed}`]) {
    await page.goto(path);
    await page.getByRole("heading", { level: 1 }).waitFor();
    await page.waitForFunction(() => !document.body.textContent.includes("Loading…"));
    assert.doesNotMatch(await page.locator("body").textContent(), /zebra|loop/, path);
  }
  await press(/^Move/);
  await page.getByRole("dialog").getByRole("combobox").selectOption("inbox");
  await page.getByRole("dialog").getByRole("button", { name: "Move", exact: true }).click();
  await see("Move: done.");
  // The dialog has first tried the exception target, and there is none.
  assert.deepEqual(
    browser.takeErrors().filter((error) => !error.includes("409")),
    [],
  );
});

test("does not let in a user who is in no listed group", async () => {
  provider.changeKeys("RS256");
  await signOn("cy");
  await see("You are in no group that may use this hub");
  assert.equal(page.url(), `${url}/`);
  await assertAccessible(page, "the login page");
  const [failure] = (await api("GET", "/audit?action=login_failed")).items;
  assert.deepEqual([failure.user, failure.address], ["sso:cy", "127.0.0.1"]);
});

test("lets the hub's own users in while the provider is down", async () => {
  await api("POST", "/users", LOCAL_USER);
  await provider.stop();
  await press("Use single sign-on");
  await see("log in with a user of the hub's own");
  assert.match(browser.takeErrors().join("\n"), /^Failed to load .* 503 .*$/);
  await logIn(page, LOCAL_USER.name, LOCAL_USER.password);
  assert.equal((await page.context().cookies(`${url}/api`))[0].secure, true);
  await provider.start();
});
