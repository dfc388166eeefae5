// An operator's work, in order, on one hub.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { beforeEach, test } from "node:test";
import { useSite } from "./site.js";
import { assertAccessible, logIn } from "./support.js";

const USER = ["night-shift", "a password of a test"];
const ORDER = "<h1>Order 1</h1><script>console.error('ran')</script> é\r\n";
const site = useSite("", { allowsRefusals: false });
const { api, config, dialog, follow, press, row, see } = site;
let page;
beforeEach(() => void (page = site.page));

const go = (name) => page.getByRole("navigation").getByRole("link", { name }).click();
const fill = (label, text) => site.field(label).fill(text);
const post = (parties, name) => site.post(name, { parties, content: ORDER });
const sendFromAcme = (name) => post("from=remote&to=loop", name);

async function download(link) {
  const [file] = await Promise.all([page.waitForEvent("download"), link.click()]);
  return readFileSync(await file.path());
}

/** Chromium logs each refused request as an error. */
function expectRefusal(status) {
  assert.match(
    site.takeErrors().join("\n"),
    new RegExp(`^Failed to load .* status of ${status} .*$`),
  );
}

test("adds a user, and logs in as that user", async () => {
  await see("Set up your first partner");
  await go("Users");
  await press("Add a user");
  await fill("Name", USER[0]);
  await page.getByLabel("Role").selectOption("admin");
  await fill("Password", USER[1]);
  await assertAccessible(page, "a dialog");
  await press("Save");
  await row(USER[0]).waitFor();
  await press("Log out");
  await logIn(page, ...USER);
});

test("adds a partner; a mistake shows at its field and what was typed stays", async () => {
  await go("Partners");
  await follow("Add a partner");
  await fill("Name", "acme");
  await fill("AS2 ID", "ACME");
  await fill("Receipt time-out", "soon");
  await page.getByLabel("Upload a certificate").setInputFiles(site.file("acme.crt"));
  await see("keys/acme-");
  await press("Save");
  await page
    .getByLabel("Receipt time-out")
    .and(page.locator("[aria-invalid=true]:focus"))
    .waitFor();
  expectRefusal(422);
  await assertAccessible(page, "a form with a mistake");
  assert.equal(await page.getByLabel("AS2 ID").inputValue(), "ACME");
  await fill("Receipt time-out", "4h");
  await press("Save");
  await see("Certificates in force");
  assert.deepEqual(
    await download(page.getByRole("link", { name: "Download" })),
    readFileSync(site.file("acme.crt")),
  );
  assert.match(config(), /\[partners\.acme\][^]*receipt_timeout = "4h"/);
});

test("sees a message arrive without a reload, its name shown as text", async () => {
  await go("Messages");
  await see("No messages yet");
  await page.evaluate("window.isSamePage = true");
  await sendFromAcme("<img src=x>.edi");
  await row("Not routed", "acme → hub", "<img src=x>.edi").waitFor();
  assert.ok(await page.evaluate("window.isSamePage"));
});

test("adds a route, redispatches, and finds its own name in the history", async () => {
  await follow("<img src=x>.edi", row("Not routed"));
  await follow("See why");
  await see("would not be routed");
  await follow("Add a route");
  await fill("Name", "inbound");
  await page.getByLabel("Direction").selectOption("inbound");
  await page.getByRole("group", { name: "To these targets" }).getByLabel("inbox").check();
  await press("Save");
  await see("Route inbound is saved");
  await go("Dashboard");
  await page.getByRole("link", { name: "Not routed 1" }).click();
  await follow("<img src=x>.edi");
  await press("Redispatch");
  await press("Redispatch", dialog());
  await see("Every target has it");
  await see(USER[0], page.getByRole("listitem").filter({ hasText: "to inbox by route inbound" }));
});

test("previews and downloads each stage", async () => {
  assert.equal(await page.getByRole("group", { name: "Preview" }).textContent(), ORDER);
  const stages = {};
  for (const button of await page.getByRole("group", { name: "Stage" }).getByRole("button").all()) {
    await button.click();
    await button.and(page.locator("[aria-pressed=true]")).waitFor();
    stages[await button.textContent()] = await download(
      page.getByRole("link", { name: "Download" }),
    );
  }
  const { Unpacked, Received, Headers, Message, Receipt } = stages;
  assert.equal(Unpacked.toString(), ORDER);
  assert.match(Headers.toString(), /^AS2-From: ACME\r$/im);
  assert.equal(Received.length, Number(Headers.toString().match(/^Content-Length: (\d+)/im)[1]));
  assert.deepEqual(Message, Buffer.concat([Headers, Buffer.from("\r\n"), Received]));
  assert.match(Receipt.toString(), /Disposition: .*processed/);
});

test("stops a target, sees Stalled, starts it, and sees Delivered", async () => {
  await go("Services");
  await page.getByText(/Consign [\d.]+ has run since .* on (io-uring|epoll)\./).waitFor();
  await press("Stop", row("inbox"));
  await press("Stop", dialog());
  await row("inbox", "Stopped").waitFor();
  await go("Messages");
  await sendFromAcme("second.edi");
  await follow("second.edi", row("Stalled"));
  await press("Start inbox");
  await see("Every target has it");
  assert.equal(readFileSync(site.file("inbox/second.edi"), "utf8"), ORDER);
});

test("changes the reminders, and nothing else in the file", async () => {
  const before = config();
  await go("Settings");
  await fill("Reminders", "7");
  await press("Save");
  await see("The settings are saved");
  assert.equal(config(), before.replace("reminders = 2 # and so", "reminders = 7 # and so"));
  assert.match(config(), /^# This comment must survive[^]*reminders = 7 # and so must this one/);
  await go("Audit");
  await row(USER[0], "settings.reminders").waitFor();
});

test("an edit conflicts with another's and does not overwrite it", async () => {
  await go("Settings");
  await fill("Reminders", "8");
  await api("PUT", "/settings", { reminders: 9, min_free_space: "16MiB" });
  await press("Save");
  await see("Someone else has changed Reminders to 9");
  assert.match(config(), /reminders = 9/);
  assert.equal(await page.getByLabel("Reminders", { exact: true }).inputValue(), "8");
  expectRefusal(409);
  await press("Drop my changes");
});

test("sends a test message and shows each step", async () => {
  await go("Partners");
  await follow("loop");
  await press("Send a test message");
  await dialog().getByLabel("From").selectOption("remote");
  await press("Send", dialog());
  await see("the MIC matches", dialog());
  assert.equal(await dialog().getByText("Passed").count(), 5);
  await page.keyboard.press("Escape");
});

test("finds by keyboard, holds rows under the pointer, and acts on a selection", async () => {
  await dialog().waitFor({ state: "hidden" });
  await page.keyboard.press("/");
  await page.locator("[role=search] input:focus").fill("stray.edi");
  await page.keyboard.press("Enter");
  await page.waitForURL("/messages?contains=stray.edi");
  await post("from=hub&to=acme", "stray.edi");
  await row("Error", "stray.edi").hover();
  await post("from=hub&to=acme", "stray.edi");
  await see("there are changes");
  assert.equal(await row("stray.edi").count(), 1);
  await page.mouse.move(0, 0);
  await row("Error").nth(1).getByRole("checkbox").check();
  await press("Discard");
  await see("This will change 1 of 1 message");
  await press("Discard", dialog());
  await see("Changed 1 message");
  const csv = await download(page.getByRole("link", { name: "Export CSV" }));
  assert.equal(csv.toString().trim().split("\r\n").length, 3);
  await go("Reprocessing");
  await row("stray.edi").waitFor();
  assert.equal(await row("stray.edi").count(), 1);
});

test("keeps a time filter in the address", async () => {
  await page.goto("/messages?from=hub");
  await press("More");
  await fill("Until", "2001-02-03T04:05");
  await press("Find");
  await see("No message matches");
  await page.reload();
  assert.equal(await page.getByLabel("Until", { exact: true }).inputValue(), "2001-02-03T04:05");
});

test("adds a station with a new key and a target, and moves a failed delivery there", async () => {
  await page.goto("/stations/.new");
  await fill("Name", "east coast");
  await fill("AS2 ID", "HUB");
  await press("Make a key");
  await see("keys/eastcoast-");
  await press("Save");
  await page.getByLabel("AS2 ID").and(page.locator("[aria-invalid=true]")).waitFor();
  expectRefusal(422);
  await fill("AS2 ID", "EAST");
  await press("Save");
  await see("Station east coast is saved");
  await see("Signing");

  await page.goto("/targets/.new");
  await fill("Name", "aside");
  await page.getByLabel("Type").selectOption("http-poster");
  await fill("URL", "dropped with its type");
  await page.getByLabel("Type").selectOption("file-writer");
  await fill("Directory", "aside");
  await fill("Attempts", "3");
  await press("Save");
  await see("Target aside is saved");

  await go("Reconciliation");
  await press("Repair", row("Incomplete"));
  await page.getByLabel("What to do").selectOption("Move them to another target");
  await dialog().getByLabel("Target", { exact: true }).selectOption("aside");
  await press("Next");
  await see("This will change 1 of 1 message");
  await press("Repair", dialog());
  await see("Changed 1 message");
  await page.goto("/messages?target=aside");
  await row("stray.edi").waitFor();
});

test("makes a token that works until it is revoked", async () => {
  await go("Users");
  await press("Make a token");
  await fill("Name", "erp");
  await press("Make");
  const headers = {
    Authorization: `Bearer ${await dialog().getByLabel("Token", { exact: true }).inputValue()}`,
  };
  const status = async () => (await fetch(`${site.url}/api/v1/summary`, { headers })).status;
  assert.equal(await status(), 200);
  await press("Close");
  await press("Revoke");
  await press("Revoke", dialog());
  await see("erp is revoked");
  assert.equal(await status(), 401);
});

test("shows a viewer every page of the menu, and no way to change anything", async () => {
  // The page of users reads again by itself, and would be refused.
  await page.goto("about:blank");
  await api("PATCH", `/users/${USER[0]}`, { role: "viewer" });
  await page.goto("/partners/acme");
  await see("Only an admin can change this");
  const changes = page.getByRole("main").getByRole("button", {
    name: /^(Save|Stop|Repair|Acknowledge|Remove|Discard)$/,
    disabled: false,
  });
  for (const link of await page.getByRole("navigation").getByRole("link").all()) {
    await link.click();
    await link.and(page.locator("[aria-current]")).waitFor();
    await page.getByText("Loading…").first().waitFor({ state: "hidden" });
    assert.equal(await changes.count(), 0, page.url());
  }
});

test("reads the list no more often for a flood of messages", async () => {
  await page.goto("/messages?from=hub");
  await row("stray.edi").first().waitFor();
  const started = Date.now();
  let reads = 0;
  page.on("request", (request) => (reads += request.url().includes("/api/v1/messages?")));
  for (let batch = 0; batch < 10; batch++) {
    await Promise.all(Array.from({ length: 50 }, () => post("from=hub&to=remote", "flood.edi")));
  }
  await post("from=hub&to=remote", "last.edi");
  await row("last.edi").waitFor();
  assert.ok(reads <= (Date.now() - started) / 1000 + 2, `${reads} reads`);
});

test("reconnects by itself after the hub restarts", async () => {
  await go("Messages");
  await row("last.edi").first().waitFor();
  await site.stop();
  await see("Reconnecting");
  await site.start();
  await sendFromAcme("third.edi");
  await row("Delivered", "acme → hub", "third.edi").waitFor();
  await page.getByText("Reconnecting").waitFor({ state: "hidden" });
  assert.deepEqual(
    site.takeErrors().filter((error) => !error.includes("net::ERR_")),
    [],
  );
});
