// Pausing a partner, and importing partners from a spreadsheet.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { useSite } from "./site.js";

const site = useSite(`
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]
url = "SERVER/as2"
receipt = "none"
rate = "30/m"
retry = { attempts = 30 }
`);
const { dialog, field, press, row, see } = site;

test("a partner is paused on its page, shows so everywhere, and is resumed", async () => {
  site.answers["/as2"] = 200;
  await site.page.goto("/partners/acme");
  await press("Pause");
  await press("Pause", dialog());
  await see("until resumed");
  await press("Change the end");
  await field("Until").fill("2099-01-31T08:00");
  await site.inspect("pause-dialog");
  await press("Pause", dialog());
  await see("2099-01-31 08:00");
  await site.inspect("paused-partner");
  const id = await site.post("invoice", { parties: "from=hub&to=acme" });

  await site.page.goto("/partners");
  await row("acme", "Paused").waitFor();
  await site.page.goto("/queues");
  await row("acme", "30/min, 30 attempts", "paused by admin until 2099-01-31").waitFor();
  await site.inspect("paused-queue");
  await site.page.goto(`/messages/${id}`);
  await site.page.getByRole("button", { name: "Resume acme" }).waitFor();
  await site.page.goto("/");
  await row("acme", "until 2099-01-31").waitFor();
  await site.inspect("paused-dashboard");
  await press("Resume");
  await site.reaches(id, "delivered");
  assert.deepEqual((await site.get("/partner-pauses")).items, []);
});

test("a spreadsheet shows its mistakes, then its changes, and is imported", async () => {
  const choose = (label, name, content) =>
    field(label).setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
  const sheet = "Name;AS2 ID;Certificates;Tags\nacme;;;retail\n<b>bolt;BOLT;certs\\bölt.crt;\n";
  await site.page.goto("/partners");
  await press("Import a spreadsheet");
  await choose("Choose the spreadsheet", "partners.csv", `${sheet}cog;1,23E+11\n`);
  await row("3", "Certificates", "add the file").waitFor();
  await row("4", "AS2 ID", "rewritten as a number").waitFor();
  assert.ok(await dialog().getByRole("button", { name: "Import", exact: true }).isDisabled());
  await site.inspect("import-mistakes");

  await choose("Choose the spreadsheet", "partners.csv", sheet);
  await choose(
    "Add the certificates that it names",
    "bölt.crt",
    readFileSync(site.file("hub.crt")),
  );
  await see("1 added, 1 changed, 0 unchanged", dialog());
  await row("acme", "Changed", "tags").waitFor();
  await site.inspect("import-preview");
  assert.doesNotMatch(site.config(), /BOLT/);
  await press("Import", dialog());
  await see("The partners are imported");
  await row("<b>bolt", "BOLT").waitFor();
  assert.match(site.config(), /certificates = \["keys\/blt-/);
});
