// Partners in included files, and the defaults that they inherit.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { useSite } from "./site.js";

const site = useSite("");
const { field, press, see } = site;
const read = (name) => readFileSync(site.file(name), "utf8");

test("a partner shows what it inherits, and only its own keys are saved in its file", async () => {
  await site.api("PUT", "/config", `include = ["partners/*.toml"]\n${site.config()}`);
  await site.page.goto("/partners");
  await site.follow("Defaults");
  await field("Tags").fill("retail");
  await field("Signature").selectOption("sha512");
  await site.page.getByLabel("Refuse unsigned messages").uncheck();
  await press("Save");
  await see("The partner defaults are saved");
  await site.inspect("partner-defaults");

  await site.page.goto("/partners/.new");
  await field("Name").fill("bolt");
  await field("File").fill("elsewhere.toml");
  await field("AS2 ID").fill("BOLT");
  await press("Save");
  await see("does not take in");
  await field("File").fill("partners/bolt.toml");
  await press("Save");
  await see("This is in the file");
  assert.equal(await field("Tags").getAttribute("placeholder"), "retail (inherited)");
  const unsigned = site.page.getByLabel("Refuse unsigned messages (inherited)");
  assert.equal(await unsigned.isChecked(), false);
  assert.equal(read("partners/bolt.toml"), '[partners.bolt]\nas2_id = "BOLT"\n');
  await site.inspect("partner-inheriting");

  await site.page.getByRole("checkbox", { name: "tags" }).check();
  assert.equal(await field("Tags").getAttribute("placeholder"), "such as retail");
  await Promise.all([
    site.page.waitForResponse((it) => it.request().method() === "PUT"),
    press("Save"),
  ]);
  assert.match(read("partners/bolt.toml"), /"BOLT"\nwithout_defaults = \["tags"\]\n$/);
  await site.page.goto("/partners");
  await site.row("bolt", "sha512", "partners/bolt.toml").waitFor();
});

test("a spreadsheet's new partners go into the file that is named", async () => {
  await site.page.goto("/partners");
  await press("Import a spreadsheet");
  await field("File for new partners").fill("partners/{name}.toml");
  const buffer = Buffer.from("name,as2_id\ncog,COG\n");
  await field("Choose the spreadsheet").setInputFiles({
    name: "a.csv",
    mimeType: "text/csv",
    buffer,
  });
  await see("1 added", site.dialog());
  await press("Import", site.dialog());
  await site.row("cog", "partners/cog.toml").waitFor();
  assert.match(read("partners/cog.toml"), /as2_id = "COG"/);
});

test("the file editor opens each file, and removes one that is left blank", async () => {
  await site.page.goto("/partners/bolt");
  await site.follow("partners/bolt.toml");
  const text = field("The configuration file");
  await text.fill("\n[partners.bolt]\n");
  await press("Save");
  await see("partners/bolt.toml: Line 2: partners.bolt.as2_id");
  await site.inspect("included-file");
  await press("Drop my changes");
  await field("File").selectOption("consign.toml");
  await site.page.waitForFunction(() =>
    document.querySelector("textarea")?.value.includes("[api]"),
  );
  await field("File").selectOption("partners/bolt.toml");
  await site.page.waitForFunction(() => document.querySelector("textarea")?.value.includes("BOLT"));
  await text.fill("");
  await press("Save");
  await see("The file is saved");
  assert.equal(existsSync(site.file("partners/bolt.toml")), false);
});
