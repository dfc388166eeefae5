// The forms of the SFTP and S3 kinds, and the connection test. The hub's own server is the other side.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";
import { freePort } from "./support.js";

const site = useSite(`
[partners.bolt]
as2_id = "BOLT"

[[routes]]
name = "uploads"
from = "bolt"
targets = ["inbox"]
`);
const { api, dialog, field, follow, press, row, see } = site;
const port = await freePort();

function makeSshKey(name) {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const point = Buffer.from(publicKey.export({ format: "jwk" }).x, "base64url");
  const blob = Buffer.concat([Buffer.from("\0\0\0\x0bssh-ed25519\0\0\0\x20"), point]);
  writeFileSync(site.file(`${name}.pub`), `ssh-ed25519 ${blob.toString("base64")} ${name}\n`);
  writeFileSync(site.file(name), privateKey.export({ format: "pem", type: "pkcs8" }));
}

async function begin(noun, name, type) {
  await site.page.goto(`/${noun}s/.new`);
  await field("Name").fill(name);
  await field("Type").selectOption(type);
}

test("adds an SFTP server, and a partner's key for it", async () => {
  makeSshKey("bolt");
  await begin("source", "sftp", "sftp-server");
  await field("Listen on").fill(`127.0.0.1:${port}`);
  await field("To").selectOption("hub");
  await site.inspect("sftp-server-form");
  await press("Save");
  await see("Source sftp is saved");
  await site.page.getByRole("heading", { name: "Source sftp" }).waitFor();
  await press("Test the connection");
  await see(/partners may be shown .*SHA256:/);
  await site.inspect("sftp-server-test");

  await site.page.goto("/partners/bolt");
  await site.page.locator("details", { hasText: "SSH public key" }).locator("summary").click();
  await field("Upload an SSH public key").setInputFiles(site.file("bolt"));
  await see("holds a private key");
  await field("Upload an SSH public key").setInputFiles(site.file("bolt.pub"));
  await see(/keys\/bolt-\w+\.pub/);
  await site.inspect("partner-ssh-keys");
  await press("Save");
  await see("Partner bolt is saved");
});

test("adds an SFTP writer, accepts the host key in its form, and delivers", async () => {
  await begin("target", "bank", "sftp-writer");
  await field("URL").fill(`sftp://bolt@127.0.0.1:${port}/in`);
  await field("Upload a key").setInputFiles(site.file("bolt"));
  await eventually("the upload", () => field("Private key file").inputValue());
  await press("Test the connection");
  const fingerprint = await dialog().locator("p > code", { hasText: "SHA256:" }).textContent();
  await site.inspect("connection-test-offer");
  await press("Accept this host key");
  await see("No check has failed. The form is not saved yet.");
  await site.inspect("connection-test-passed");
  await press("Close");
  assert.equal(await field("Host key").inputValue(), fingerprint);
  assert.doesNotMatch(site.config(), /bank/);
  await site.inspect("sftp-writer-form");
  await press("Save");
  await see("Target bank is saved");
  await follow("Targets");
  await row("bank", `sftp://bolt@127.0.0.1:${port}/in`).waitFor();

  await api("PUT", "/routes/payments", { from: "loop", targets: ["bank"] });
  await site.reaches(await site.post("payment.edi"), "delivered");
  await site.page.goto("/messages");
  await row("payment.edi", "bolt", "Delivered").waitFor();
});

test("the route tester takes what the SFTP server decides from its settings", async () => {
  await site.change("/sources/sftp", { group: "uploads", content_type: "application/edifact" });
  await site.page.goto("/routes?source=sftp&from=bolt");
  await see("application/edifact");
  await eventually("the receiver's field to go", async () => !(await field("To").count()));
  const { to, group, targets } = await site.get("/route-test?source=sftp&from=bolt");
  assert.deepEqual([to, group, targets.map(({ name }) => name)], ["hub", "uploads", ["inbox"]]);
});

test("an alert about a changed host key leads to accepting the new one", async () => {
  const { host_key } = await site.get("/targets/bank");
  const retry = { interval: "200ms", attempts: 100 };
  await site.change("/targets/bank", { host_key: `SHA256:${"A".repeat(43)}`, retry });
  const id = await site.post("second.edi");
  await site.page.goto("/alerts");
  await press("Test the connection", site.item("cannot work"));
  await press("Accept this host key");
  await see("No check has failed.");
  assert.equal((await site.get("/targets/bank")).host_key, host_key);
  await site.reaches(id, "delivered");
});

test("adds pollers and an S3 writer, whose secrets stay hidden", async () => {
  site.answers = new Proxy({}, { get: () => 403 });
  const endpoint = `http://127.0.0.1:${site.serverPort}`;
  const s3 = { URL: "s3://lake/orders", Endpoint: endpoint, "Access key": "hub" };
  for (const [noun, type, secret, fields] of [
    ["source", "sftp-poller", "Password", { URL: `sftp://bolt@127.0.0.1:${port}/out` }],
    ["source", "s3-poller", "Secret key", s3],
    ["target", "s3-writer", "Secret key", s3],
  ]) {
    await begin(noun, type, type);
    for (const [label, text] of Object.entries(fields)) await field(label).fill(text);
    await field(secret).fill("s3cret");
    if (noun === "source") {
      await field("From").selectOption("loop");
      await field("To").selectOption("hub");
    }
    await site.inspect(`${type}-form`);
    await press("Save");
    await site.page.getByRole("heading", { name: `${noun} ${type}` }).waitFor();
    assert.notEqual(await field(secret).inputValue(), "s3cret");
    await press("Test the connection");
    await see("A check has failed.");
    await site.inspect(`${type}-test`);
    await press("Close");
    await site.page.goto(`/${noun}s`);
    await row(type, fields.URL).waitFor();
  }
  assert.equal(site.config().match(/"s3cret"/g).length, 3);
});
