// A mailbox target: its form, and who holds its deliveries.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useSite } from "./site.js";

const site = useSite("", { allowsRefusals: false });
const { api, field, follow, press, row, see } = site;

test("adds a mailbox, and shows who holds each delivery", async () => {
  await site.page.goto("/targets");
  await follow("Add a target");
  await field("Name").fill("erp");
  await field("Type").selectOption("mailbox");
  await field("Lease").fill("1h");
  await site.inspect("mailbox-form");
  await press("Save");
  await see("Target erp");
  await follow("Targets");
  await row("erp", "the application that claims it").waitFor();
  assert.match(site.config(), /type = "mailbox"\nlease = "1h"/);

  await api("PUT", "/routes/orders", { direction: "inbound", targets: ["erp"] });
  const id = await site.post("first.edi");
  await site.post("second.edi");
  const { items } = await api("POST", "/mailboxes/erp/claim?limit=1&wait=50s");
  await site.page.goto("/queues/erp");
  await row("first.edi", "admin, which has claimed it").waitFor();
  await row("second.edi", "an application to claim it").waitFor();
  await site.inspect("mailbox-snapshot");

  await follow("first.edi");
  await see("Claimed by");
  await site.inspect("mailbox-message");
  await api("POST", "/mailboxes/erp/acknowledge", { leases: [items[0].lease] });
  await site.reaches(id, "delivered");
  await see("acknowledged by admin");
});
