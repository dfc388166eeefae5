// One source for many partners: a folder for each, and a file that is split by its EDI receivers.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const site = useSite(`
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]

[sources.tree]
type = "file-poller"
directory = "outbox/{to}"
from = "remote"
min_age = "0s"

[sources.mixed]
type = "file-poller"
directory = "mixed"
from = "remote"
to = "loop"
min_age = "0s"
`);
const { dialog, field, press, row, see } = site;

test("a poller is set to split, and an unknown receiver is repaired once it is known", async () => {
  await site.page.goto("/sources/mixed");
  await field("To").selectOption("{edi_receiver}");
  await press("Save");
  await eventually("the change", () => site.config().includes('to = "{edi_receiver}"'));
  writeFileSync(site.file("mixed/a.edi"), "UNB+UNOC:3+HUB+NEW:14+260101:1200+1'UNZ+0+1'");
  const { id } = await eventually("the error", async () => (await site.get("/messages")).items[0]);

  await site.page.goto("/routes?source=mixed&edi_receiver=14:NEW");
  await see("It would be an error.");
  await see('has the EDI ID "14:NEW"');
  await site.page.goto(`/messages/${id}`);
  await see("interchange 1 of 1");
  await site.inspect("unknown-receiver");
  await site.page.goto("/reconciliation");
  await see('has the EDI ID "14:NEW"');
  assert.equal(await site.page.getByRole("button", { name: "Repair" }).count(), 0);
  await site.inspect("unknown-receiver-finding");

  await site.change("/partners/loop", { edi_ids: ["NEW"] });
  await site.page.reload();
  await press("Repair");
  await press(/^Repair/, dialog());
  await site.reaches(id, "delivered");
});

test("a poller with a folder for each partner is saved without To, and holds a stray file", async () => {
  await site.page.goto("/sources/tree");
  await field("Least age").fill("10ms");
  await press("Save");
  await eventually("the change", () => site.config().includes("10ms"));
  await site.page.goto("/routes");
  await field("Source").selectOption("tree");
  await field("To").selectOption("loop");
  await press("Test");
  await see("It would go to partners → loop");

  mkdirSync(site.file("outbox/stranger"));
  writeFileSync(site.file("outbox/stranger/a.edi"), "x");
  await eventually("the hold", async () => (await site.get("/held-files")).items.length === 1);
  await site.page.goto("/system/services");
  await row("no partner is named stranger").waitFor();
  assert.equal(await site.page.getByRole("button", { name: "Release" }).count(), 0);
});
