// Finding and mending what is stuck, while traffic arrives and a second user acts.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const poster = (name, more = "") => `
[targets.${name}]
type = "http-poster"
url = "SERVER/${name}"
${more}
[[routes]]
name = "${name}"
file_name = "${name}-*"
targets = ["${name}"]
`;
const site = useSite(
  `${poster("erp")}${poster("bank", 'queue = "sequential"')}${poster("slow", "enabled = false")}
[targets.raw]
type = "file-writer"
directory = "raw"
stage = "received"

[[routes]]
file_name = "raw-*"
targets = ["raw"]

[[routes]]
file_name = "ok-*"
targets = ["inbox"]
`,
  { timezoneId: "Asia/Tokyo" },
);
const { answers, api, dialog, fail, field, follow, hasRows, item, post, press, row, see } = site;
const times = (count, make) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const offered = () =>
  site.page
    .getByRole("main")
    .getByRole("button", { name: /^(Redeliver|Redispatch|Move|Discard|Replace)/ })
    .allTextContents();

test("a selected row follows its message, and the action leaves what another has mended", () =>
  site.duringTraffic(async () => {
    answers["/erp"] = 400;
    const [first] = [await fail("erp-1.edi"), await fail("erp-2.edi")];
    await site.page.goto("/messages?status=error");
    await field("Select all on this page").check();
    answers["/erp"] = 200;
    await api("POST", `/messages/${first}/redeliver`);
    await row("erp-1.edi", "Delivered").waitFor();
    await press("Discard");
    await see("This will change 1 of 1 message");
    await press("Discard", dialog());
    await see("Changed 1 message");
    assert.equal((await site.get(`/messages/${first}`)).status, "delivered");
  }));

test("a bulk dialog counts by status, in the console's words, whatever the browser's clock", () =>
  site.duringTraffic(async () => {
    answers["/erp"] = 400;
    const ids = await times(3, (number) => fail(`erp-bulk-${number}.edi`));
    await site.reaches(await post("bulk-unrouted.edi"), "not_routed");
    await site.page.clock.setSystemTime(new Date("2001-02-03"));
    await site.page.goto("/messages?contains=bulk-");
    await press("Discard");
    await see("By status: 3 Error, 1 Not routed.");
    await site.inspect("bulk-dialog");
    const later = await fail("erp-bulk-later.edi");
    await api("POST", `/messages/${ids[0]}/discard`);
    await press("Discard", dialog());
    await see("Changed 3 messages; left 1 alone.", dialog());
    assert.doesNotMatch(await dialog().textContent(), /confirm=|message_id|`/);
    await press("Close");
    assert.ok((await site.get(`/messages/${later}`)).needs_attention);
    await follow("Dashboard");
    await see(/first (now|\d+ s ago)/, item("Message failed"));
    await site.page.clock.setSystemTime(new Date());
  }));

test("each count on the dashboard opens what it counted, and resolved errors are not red", async () => {
  for (const [link, rows] of [
    [() => row("loop").locator("[data-title='Errors in'] a"), 1],
    [() => site.page.getByRole("link", { name: "Error 1" }), 1],
    [() => site.page.getByRole("link", { name: "and 4 resolved" }), 4],
    [() => item("Message failed").getByRole("link", { name: "1 message" }), 1],
    [() => item("Message failed").getByRole("link", { name: "loop: 1" }), 1],
  ]) {
    await site.page.goto("/");
    await link().click();
    await site.page.waitForURL(/messages|alerts/);
    await hasRows(rows);
  }
  await site.page.goto("/");
  await see("Receipt p99");
  await see("Delivery p99");
  answers["/erp"] = 200;
  await press("Redeliver", item("Message failed"));
  await see("This will change 1 of 1 message");
  await press("Redeliver", dialog());
  await see("Nothing needs a person");
  await row("loop", "Healthy").waitFor();
});

test("search finds a part of a name or number and the short ID, and shows every filter", async () => {
  const name = "ok-purchase-order-2026-12-northern-warehouse-4711.edi";
  const content =
    "UNB+UNOA:2+A+B+260101:1200+90817'UNH+1+ORDERS:D:96A:UN'BGM+220+PO-55501+9'FTX+AAI+++it?'s late??'UNT+4+1'UNZ+1+90817'";
  await post(name, { content });
  const search = async (text) => {
    await field("Search").fill(text);
    await press("Find");
    await site.page.waitForURL((url) => url.searchParams.get("contains") === text);
  };
  await site.page.goto("/messages?group=other&ids=" + (await post("ok-other")));
  await search("Warehouse-47");
  await see("No message matches");
  await see("Only: 1 chosen message");
  await site.inspect("filters");
  await press("Drop the filter Only");
  await follow("Search without the other filters.");
  const link = site.page.getByRole("link", { name });
  assert.ok(await link.locator("..").evaluate((cell) => cell.scrollWidth <= cell.clientWidth));
  for (const text of ["5550", "0817", await row(name).locator("[data-title=ID]").textContent()]) {
    await search(text);
    await link.waitFor();
  }
  await hasRows(1);
  await link.click();
  await see("FTX+AAI+++it?'s late??'\nUNT");
  assert.equal(
    (await site.page.getByRole("group", { name: "Preview" }).textContent()).split("\n").length,
    6,
  );

  const wide = Buffer.concat([Buffer.from([0xff, 0xfe]), Buffer.from(content, "utf16le")]);
  await site.page.goto(`/messages/${await post("ok-wide.edi", { content: wide })}`);
  await see("BGM+220+PO-55501+9'");
});

test("an impossible date or range is refused at its field", async () => {
  await site.page.goto("/messages");
  await press("More");
  await field("Since").pressSequentially("02302026\t0100A");
  await press("Find");
  await see("is not a date and time that exists");
  await field("Since").fill("2026-05-02T00:00");
  await field("Until").fill("2026-05-01T00:00");
  await press("Find");
  await see("is before Since");
  assert.equal(new URL(site.page.url()).search, "");
});

test("a message offers only what works, and shows its times in one zone", async () => {
  answers["/erp"] = 503;
  const id = await post("erp-retry.edi");
  await site.page.goto(`/messages/${id}`);
  const line = site.page.locator(".history li", { hasText: "next attempt at" });
  const at = await line.locator("p time").getAttribute("datetime");
  const inTokyo = new Date(at).toLocaleTimeString("de", { timeZone: "Asia/Tokyo" });
  assert.match(await line.textContent(), new RegExp(`next attempt at .*${inTokyo}`));
  await press(/^Set next attempt/);
  await field("Time").fill("1926-03-01T08:00");
  await press("Set");
  await see("is in the past", dialog());
  await press("Cancel");
  await press(/^Move/);
  await see("Move the delivery to erp?");
  assert.equal(await field("To").locator("option").first().textContent(), "Choose a target…");
  await press("Cancel");
  await site.inspect("message");

  answers["/erp"] = 200;
  await press("Replace");
  await field("Corrected document").setInputFiles(site.file("hub.crt"));
  await press("Replace", dialog());
  await see("Every target has it");
  await site.page.goto("/messages?contains=erp-retry");
  await hasRows(2);
  assert.equal(new Set(await site.page.locator("[data-title=ID]").allTextContents()).size, 2);
  await site.page.goto(`/messages/${id}`);
  await see("has taken its place");
  assert.deepEqual(await offered(), ["Redeliver"]);
  await press(/^Redeliver/);
  await see("would make a second copy", dialog());

  const target = { type: "file-writer", directory: "gone", enabled: false };
  await api("PUT", "/targets/gone", target);
  await api("PUT", "/routes/gone", { file_name: "gone.edi", targets: ["gone"] });
  await site.page.goto(`/messages/${await post("gone.edi")}`);
  await see("Target gone is stopped");
  await api("DELETE", "/routes/gone");
  await api("DELETE", "/targets/gone?confirm=true");
  await see("Target gone is no longer configured");
  assert.deepEqual(await offered(), ["Replace", "Move", "Discard"]);
  await press(/^Discard/);
  await press("Discard", dialog());
  await see("nothing is left to do");

  const discarded = await post("unrouted.edi");
  await api("POST", `/messages/${discarded}/discard`);
  await site.page.goto(`/messages/${discarded}`);
  await see("A person has discarded it");
  assert.deepEqual(await offered(), []);
});

test("a blocked queue says what it waits for, and its snapshot mends it", () =>
  site.duringTraffic(async () => {
    answers["/bank"] = 400;
    await fail("bank-head.edi");
    await times(2, (number) => post(`bank-${number}.edi`));
    await site.page.goto("/");
    await item("Queue blocked", "2 waiting").waitFor();
    await follow("Queues");
    await see("has failed; redeliver, move or discard that one", row("bank"));
    await site.inspect("queues");
    await follow("2", row("bank"));
    await hasRows(2);
    await press("Drop the filter Counted in");
    await row("bank-head.edi", "Failed", "HTTP 400").waitFor();
    await site.inspect("snapshot");
    answers["/bank"] = 200;
    await press(/^Redeliver/, row("bank-head.edi"));
    await press("Redeliver", dialog());
    await site.page.mouse.move(0, 0);
    await see("Nothing waits");
  }));

test("300 stalls are one row that names the target, and are acknowledged at once", () =>
  site.duringTraffic(async () => {
    for (let batch = 0; batch < 6; batch++)
      await times(50, (number) => post(`slow-${batch}-${number}`));
    answers["/erp"] = 503;
    await times(8, (number) => post(`erp-down-${number}`));
    await site.page.goto("/alerts");
    const stalls = item("Delivery stalled", "300 messages", "target slow is stopped");
    await stalls.waitFor();
    await site.page.locator(".items > li:first-child", { hasText: "Partner down" }).waitFor();
    await site.inspect("alerts");
    await follow("Dashboard");
    await stalls.waitFor();
    await site.inspect("morning");
    await follow("Alerts");
    await field("Target").selectOption("slow");
    await see("1 open cause");
    const { items } = await site.get("/alerts?target=slow&limit=1");
    await api("POST", `/alerts/${items[0].id}/acknowledge`);
    await press(/^Acknowledge all/);
    await see("Acknowledged 299 alerts");
    await press("Start slow");
    await see("No alert matches");
    await press("Closed");
    await row("slow", "seen by admin").first().waitFor();
    answers["/erp"] = 200;
    await api("POST", "/messages/redeliver?target=erp&status=retrying");
  }));

test("a finding lists all its members, and is tried again without touching other targets", () =>
  site.duringTraffic(async () => {
    await site.change("/routes/erp", { file_name: ["erp-*", "raw-both"] });
    answers["/erp"] = 400;
    const both = await fail("raw-both");
    await times(129, (number) => post(`raw-${number}`));
    await site.page.goto("/reconciliation");
    await follow("130", row("Incomplete"));
    for (const rows of [50, 50, 30]) {
      await hasRows(rows);
      const first = await site.page.locator("tbody tr a").first().textContent();
      if (rows === 30) break;
      await press("Next page");
      await site.page.getByRole("link", { name: first, exact: true }).waitFor({ state: "hidden" });
    }
    await site.inspect("members");
    await press("Repair");
    assert.equal(await field("What to do").locator("option").count(), 2);
    await site.change("/targets/raw", { stage: "unpacked" });
    await press("Next");
    await see("This will change 130 of 130 messages");
    await press("Repair", dialog());
    await see("Changed 130 messages");
    const states = async () =>
      (await site.get(`/messages/${both}`)).deliveries
        .map((it) => `${it.state} ${it.attempts}`)
        .join();
    await eventually("one delivery alone", async () => (await states()) === "failed 1,delivered 2");
  }));

test("the keyboard keeps its place when a row is resolved", async () => {
  await fail("erp-focus.edi");
  await site.page.goto("/reprocessing");
  await row("erp-focus.edi")
    .getByRole("button", { name: /^Discard/ })
    .press("Enter");
  await eventually("the dry run", () =>
    dialog().getByRole("button", { name: "Discard" }).isEnabled(),
  );
  await site.page.keyboard.press("Enter");
  await hasRows(1);
  await row("raw-both").locator(":focus").waitFor();
});

test("storage counts discarded errors among what would expire", async () => {
  await api("POST", "/messages/discard?needs_attention=true");
  await eventually(
    "all to be finished",
    async () => (await site.get("/reconciliation")).counts.messages_waiting === 0,
  );
  await site.page.goto("/system/settings?tab=storage");
  await site.page.getByLabel("With a retention").fill("0");
  await press("Count");
  const cell = (title) => row("loop").locator(`[data-title="${title}"]`).textContent();
  assert.equal(await cell("Would expire"), await cell("Messages"));
  await site.page.getByLabel("With a retention").fill("40");
  await press("Count");
  await press("Keep messages for 40 days");
  await press("Keep messages for 40 days", dialog());
  await see("now kept for 40 days");
  assert.match(site.config(), /retention = "40d"/);
});

test("the log says when it is not live, and keeps its lines across a restart", async () => {
  await site.page.goto("/system/logs");
  await field("Filter the lines").fill("user=admin");
  await see("config changed");
  await site.stop();
  await see("Not connected");
  await site.start();
  await see(/^Live$/);
  await api("POST", "/services/raw/stop");
  await see("service stopped");
  await see("config changed");
});

test("a changed role and a removed user are noticed, and what was typed survives a new login", async () => {
  const user = { name: "bo", role: "admin", password: "a long password" };
  const logIn = async () => {
    await field("User").fill(user.name);
    await site.page.locator("[autocomplete=current-password]").fill(user.password);
    await press("Log in");
  };
  await api("POST", "/users", user);
  await press("Log out");
  await logIn();
  await follow("Settings");
  await field("Reminders").fill("6");
  await api("DELETE", "/users/bo");
  await see("Your session has ended");
  await site.inspect("session-ended");
  await api("POST", "/users", user);
  await logIn();
  await press("Save");
  await see("The settings are saved");
  assert.match(site.config(), /reminders = 6/);
  await api("PATCH", "/users/bo", { role: "viewer" });
  await see("Your role is now viewer");
  await see("Only an admin can change this");
});
