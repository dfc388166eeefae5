// The report on partners: its periods, its order, its links and its CSV.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const site = useSite(
  `
[partners.zenith]
as2_id = "ZENITH"
certificates = ["acme.crt"]
tags = ["retail"]

[[routes]]
name = "orders"
direction = "inbound"
file_name = "order-*"
targets = ["inbox"]
`,
  { timezoneId: "Pacific/Auckland" },
);
const { field, follow, press, row, see } = site;

const hasPartners = (...names) =>
  eventually(names.join(), async () => {
    const cells = await site.page.locator("td[data-title=Partner]").allInnerTexts();
    return cells.map((text) => text.trim()).join() === names.join();
  });

test("a report sorts, links to what it counted, and has the viewer's days", async () => {
  await site.reaches(await site.post("order-1"), "delivered");
  for (const name of ["order-2", "stray-1", "stray-2"]) {
    const id = await site.post(name, { parties: "from=zenith&to=hub" });
    await site.reaches(id, name === "order-2" ? "delivered" : "not_routed");
  }
  const answer = site.page.waitForResponse(/reports\/partners\?/);
  await follow("Reports");
  const { points } = await (await answer).json();
  const options = { timeZone: "Pacific/Auckland", timeStyle: "short" };
  const starts = points.map(({ at }) => new Date(at).toLocaleString("en-GB", options));
  assert.deepEqual(starts, Array(30).fill("00:00"));
  await site.page.locator("canvas").waitFor();
  await hasPartners("Total", "loop", "zenith");
  await press("Messages");
  await hasPartners("Total", "zenith", "loop");
  await site.inspect("reports");
  await press("Messages ↓");
  await hasPartners("Total", "loop", "zenith");

  await follow("2", row("zenith").locator("[data-title='Not routed']"));
  await see("stray-1");
  await site.hasRows(2);
  await site.page.goBack();

  await field("Partner").selectOption("tag:retail");
  await hasPartners("zenith");
  const download = site.page.waitForEvent("download");
  await follow("Export CSV");
  const lines = readFileSync(await (await download).path(), "utf8")
    .trim()
    .split("\r\n");
  assert.deepEqual(
    lines.map((line) => line.split(",")[0]),
    ["partner", '"zenith"'],
  );

  await field("Period").selectOption("last_month");
  await see("No messages in this period.");
  await field("Since").fill("2020-01-01T00:00");
  await field("Until").fill("2019-01-01T00:00");
  await press("Show");
  await see("swap the two");
  await field("Until").fill("2999-01-01T00:00");
  await press("Show");
  await see("Retention may have removed");
  await see("by month");
});

test("a hub that does not know the viewer's zone is asked by its offset", async () => {
  await site.page.route(/time_zone=Pacific/, (route) =>
    route.continue({ url: route.request().url().replace("Pacific", "Nowhere") }),
  );
  const answer = site.page.waitForResponse(/time_zone=%2B1[23]%3A00/);
  await site.page.goto("/reports");
  assert.equal((await answer).status(), 200);
  await hasPartners("Total", "loop", "zenith");
});
