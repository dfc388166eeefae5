// Changing the configuration: refusals, a second admin, keys, uploads and tests.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const site = useSite(`
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]

[sources.drop]
type = "file-poller"
directory = "drop"
from = "acme"
to = "hub"
direction = "outbound"
group = "night"
content_type = "application/edi-x12"

[targets.drop]
type = "file-writer"
directory = "night"

[targets.erp]
type = "http-poster"
url = "SERVER/erp"
auth = { username = "hub", password = "first secret" }

[[routes]]
name = "night"
group = "night"
content_type = "application/edi-*"
direction = "outbound"
targets = ["drop"]

[[routes]]
name = "inbound"
direction = "inbound"
targets = ["inbox"]

[[routes]]
name = "archive"
from = "remote"
targets = ["erp"]
`);
const { api, dialog, field, follow, item, press, row, see } = site;

async function exchange(name) {
  await site.reaches(await site.post(name, { parties: "from=remote&to=loop" }), "delivered");
}

test("a refused removal names what uses the entry", async () => {
  for (const [address, text] of [
    ["/targets/inbox", "Target inbox is still needed by route inbound"],
    ["/partners/acme", "Partner acme is still needed by source drop"],
    ["/stations/remote", "Station remote is still needed by route archive"],
  ]) {
    await site.page.goto(address);
    await press("Remove");
    await press("Remove", dialog());
    await see(text, dialog());
  }
  await site.inspect("refused-removal");
});

test("the route tester takes group, direction and content type from the source", async () => {
  await site.page.goto("/routes");
  await field("Source").selectOption("drop");
  await field("File name").fill("order.edi");
  await press("Test");
  await see("It would go to partners, drop, in the group night.");
  await site.inspect("route-tester");
  await field("File name").fill("order.edi.filepart");
  await press("Test");
  await see("is one that source drop leaves alone");
  await field("Source").selectOption("as2");
  await field("From").selectOption("remote");
  await field("To").selectOption("hub");
  await press("Test");
  await see("must be a partner");
});

test("a change of only a secret is a conflict, which loses nobody's change", async () => {
  await site.page.goto("/targets/erp");
  await field("Attempts").fill("4");
  await site.change("/targets/erp", { auth: { username: "hub", password: "second secret" } });
  await press("Save");
  await see("Someone else has changed a secret");
  await site.change("/targets/erp", { concurrency: 3 });
  await press("Save");
  await see("Someone else has changed Deliveries at once to 3");
  await site.inspect("conflict");
  assert.doesNotMatch(site.config(), /attempts = 4/);
  await site.stop();
  await press("Save");
  await see("The hub does not answer");
  await site.start();
  await press("Save");
  await see("Target erp is saved");
  for (const kept of [/second secret/, /concurrency = 3/, /attempts = 4/])
    assert.match(site.config(), kept);
});

test("leaving a changed form asks first, by a link or by going back", async () => {
  await follow("Partners");
  await follow("acme");
  await field("URL").fill("http://half.typed");
  for (const leave of [() => follow("Dashboard"), () => site.page.evaluate("history.back()")]) {
    const asked = site.page.waitForEvent("dialog").then((question) => question.dismiss());
    await Promise.all([asked, leave()]);
    await site.page.waitForURL("/partners/acme");
    assert.equal(await field("URL").inputValue(), "http://half.typed");
  }
  site.page.once("dialog", (question) => question.accept());
  await follow("Users");
  await see("API tokens");
});

test("saving a password keeps the role that another admin has set", async () => {
  await api("POST", "/users", { name: "ann", role: "admin", password: "a first password" });
  await press("Change", row("ann"));
  await field("Password").fill("a second password");
  await api("PATCH", "/users/ann", { role: "viewer" });
  await press("Save");
  await see("Someone else has changed the role to viewer");
  await press("Save");
  await see("ann is saved");
  assert.equal((await site.get("/users")).items[1].role, "viewer");
});

test("a certificate that only outbound messages use shows as in use", async () => {
  await exchange("first.edi");
  await site.page.goto("/partners/loop");
  await see("loop: they sign receipts with it, we encrypt to it");
});

test("a key is rolled in steps, and no message fails on the way", async () => {
  await site.page.goto("/stations/remote");
  await press("Make a new key");
  await see("Step 2 of 4");
  await exchange("with a key on standby.edi");
  await see("loop: they accept our signature", item("Signing", "CN=acme"));
  await site.inspect("key-roll");

  const [download] = await Promise.all([
    site.page.waitForEvent("download"),
    follow("Download", item("Standby", "CN=remote")),
  ]);
  await download.saveAs(site.file("new.crt"));
  await site.change("/partners/acme", { certificates: ["acme.crt", "new.crt"] });
  await press("Switch signing to it");
  await field("From").fill("1926-03-01T08:00");
  await press("Switch", dialog());
  await see("is in the past", dialog());
  await field("From").fill("");
  await press("Switch", dialog());
  await see("have not been seen to have its certificate: loop", dialog());
  await press("Switch anyway");
  await see("Step 4 of 4");
  await exchange("with the new key.edi");
  await see("loop: they accept our signature", item("Signing", "CN=remote"));

  await press("Retire");
  await press("Retire", dialog());
  await see("is retired");
  await exchange("without the old key.edi");
  assert.doesNotMatch(site.config(), /acme\.key/);
});

test("an upload that is a private key, a repeat or expired is not taken in silence", async () => {
  const upload = (name) => field("Upload a certificate").setInputFiles(site.file(name));
  const openssl = (...args) => execFileSync("openssl", args, { cwd: site.file("") });
  openssl("req", "-new", "-key", "acme.key", "-subj", "/CN=old", "-out", "old.csr");
  writeFileSync(site.file("index"), "");
  writeFileSync(site.file("serial"), "01");
  writeFileSync(
    site.file("ca.cnf"),
    "[ca]\ndefault_ca=own\n[own]\ndatabase=index\nserial=serial\nnew_certs_dir=.\ndefault_md=sha256\npolicy=any\n[any]\ncommonName=supplied\n",
  );
  const dates = ["-startdate", "20200101000000Z", "-enddate", "20210101000000Z"];
  const files = ["-config", "ca.cnf", "-keyfile", "acme.key", "-in", "old.csr", "-out", "old.crt"];
  openssl("ca", "-batch", "-selfsign", "-notext", ...files, ...dates);
  openssl("x509", "-in", "hub.crt", "-outform", "der", "-out", "hub.der");

  await site.page.goto("/partners/loop");
  await see("CN=hub, until");
  const stored = readdirSync(site.file("keys"));
  await upload("hub.key");
  await see("holds a private key");
  assert.deepEqual(readdirSync(site.file("keys")), stored);
  await upload("hub.der");
  await see("is in the list already");
  await upload("old.crt");
  await see("expired on 2021-01-01");
  await site.inspect("uploads");
  await press("Drop my changes");
});

test("a test names an unknown AS2 ID and a silent server, and goes nowhere else", async () => {
  const sendTest = async () => {
    await site.page.goto("/partners/loop");
    await press("Send a test message");
    await dialog().getByLabel("From").selectOption("remote");
    await press("Send", dialog());
  };
  const result = (step) => dialog().locator(`dt:text-is("${step}") + dd`).textContent();
  await site.change("/partners/loop", { as2_id: "Hub" });
  await sendTest();
  await see("does not know the AS2 IDs ACME (ours) and Hub (theirs)");
  assert.equal(await result("Their receipt's signature"), "Not used");
  await site.inspect("test-message");

  site.answers["/as2"] = "silence";
  await site.change("/partners/loop", { url: `http://127.0.0.1:${site.serverPort}/as2` });
  await sendTest();
  await see("took the connection and did not answer");
  assert.deepEqual(
    [await result("Connection"), await result("Their HTTP answer")],
    ["Passed", "Failed"],
  );

  const { items } = await site.get("/messages?group=consign-test");
  assert.deepEqual(
    items.map(({ targets }) => targets),
    [["partners"], ["partners"]],
  );
  await site.page.goto("/");
  await see("Nothing needs a person");
  await row("loop", "Healthy").waitFor();
  await site.page.getByRole("link", { name: "Error 0" }).waitFor();
});

test("a receiver whose port is taken is not called running, and a stop keeps to its role", async () => {
  await site.page.goto("/sources/.new");
  await field("Name").fill("second");
  await field("Type").selectOption("as2-receiver");
  await field("Listen on").fill(`127.0.0.1:${site.serverPort}`);
  await press("Save");
  await see("Source second is saved, but does not run");
  await press("Start");
  await see("It does not run", dialog());
  await site.inspect("port-taken");
  await site.page.goto("/system/audit");
  await row("Service start failed", "second").waitFor();
  await api("DELETE", "/sources/second");

  await follow("Services");
  await press("Stop", row("drop", "file-writer"));
  await press("Stop", dialog());
  await row("drop", "file-writer", "Stopped").waitFor();
  await site.stop();
  await site.start();
  const states = (await site.get("/services")).items.filter(({ name }) => name === "drop");
  assert.deepEqual(
    states.map(({ state }) => state),
    ["running", "stopped"],
  );
  assert.equal((await api("POST", "/services/drop/stop")).also.role, "target");
});

test("the file editor mends a file that is not TOML, and merges another admin's change", async () => {
  appendFileSync(
    site.file("consign.toml"),
    '[targets.late\ntype = "file-writer"\ndirectory = "late"\n',
  );
  await site.page.goto("/system/settings?tab=file");
  const editor = field("The configuration file");
  await see("It is not TOML");
  await press(/^Go to line/);
  assert.equal(await site.page.evaluate("getSelection().toString()"), "[targets.late");
  await site.inspect("broken-file");
  assert.doesNotMatch(await editor.inputValue(), /second secret/);
  await editor.fill((await editor.inputValue()).replace("[targets.late", "[targets.late]"));
  await press("Save");
  await see("The file is saved");
  await eventually(
    "the saved text",
    async () => !(await editor.inputValue()).includes("hides line"),
  );

  await editor.fill(
    (await editor.inputValue()).replace('directory = "late"', 'directory = "later"'),
  );
  await site.change("/settings", { reminders: 4 });
  await press("Save");
  await see("Someone else has changed the file");
  await press("Save");
  await eventually("both changes", () =>
    /reminders = 4[^]*second secret[^]*"later"/.test(site.config()),
  );
});
