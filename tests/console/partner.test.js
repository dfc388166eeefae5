// A partner's page: the diagnosis with its pin, and the settings that particular partners need.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const site = useSite(`
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]
url = "SERVER/as2"
headers = { X-Api-Key = "first secret" }
`);
const { dialog, field, item, press, see } = site;

function makeKey(name, subject, ...more) {
  const [key, cert] = [site.file(`${name}.key`), site.file(`${name}.crt`)];
  const request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "365"];
  const options = ["-subj", subject, "-keyout", key, "-out", cert, ...more];
  execFileSync("openssl", [...request, ...options], { stdio: "pipe" });
  return { key: readFileSync(key), cert: readFileSync(cert) };
}

test("the diagnosis pins the certificate that it has shown, and no later one", async (context) => {
  const subject = "CN=<img src=x onerror=alert(1)>";
  const [first, second] = [makeKey("first", `/${subject}`), makeKey("second", "/CN=localhost")];
  const fingerprint = ({ cert }) => new X509Certificate(cert).fingerprint256;
  const server = createServer(first, (request, response) => {
    response.writeHead(request.headers["x-api-key"] === "first secret" ? 405 : 401).end();
  });
  context.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `https://127.0.0.1:${server.address().port}/as2`;
  await site.change("/partners/acme", { url, headers: { "X-Api-Key": "first secret" } });

  await site.page.goto("/partners/acme");
  await press("Diagnose");
  for (const text of ["is not trusted", subject, fingerprint(first)]) await see(text, dialog());
  await site.inspect("diagnosis");

  server.setSecureContext(second);
  await press("Pin this certificate");
  await see(fingerprint(second), dialog());
  await see("is not trusted", dialog());
  const [pinned] = (await site.get("/partners/acme")).tls.ca;
  assert.deepEqual(readFileSync(site.file(pinned)), first.cert);

  await press("Pin this certificate");
  await see("No check has failed", dialog());
  await see("the server lets us in", dialog());
  await site.inspect("diagnosis-pinned");
  await press("Close");
});

test("the settings for particular partners are saved, and a header's value stays hidden", async () => {
  await site.page.goto("/partners/acme");
  await site.page.getByText("Compatibility", { exact: true }).waitFor();
  await site.page.evaluate(() => {
    for (const group of globalThis.document.querySelectorAll("details")) group.open = true;
  });
  assert.equal(await field("Headers").inputValue(), "X-Api-Key: ********");
  await field("Headers").fill("X-Api-Key: ********\nX-Routing-Office: north");
  await field("Receipt").selectOption("async");
  await field("Resend after").fill("2h");
  await field("Resend times").fill("3");
  await field("Sign with").fill("hub.crt");
  await field("Digest names").selectOption("rfc3851");
  await field("MIC digest").selectOption("requested");
  await press("Save");
  await see("is saved");

  const { resend, sign_with, digest_names, mic_digest } = await site.get("/partners/acme");
  assert.deepEqual(
    [resend, sign_with, digest_names, mic_digest],
    [{ after: "2h", times: 3 }, "hub.crt", "rfc3851", "requested"],
  );
  assert.match(site.config(), /X-Api-Key = "first secret"/);
  assert.match(site.config(), /X-Routing-Office = "north"/);
  await eventually(
    "the mask",
    async () => !(await field("Headers").inputValue()).includes("north"),
  );
  await site.inspect("partner-settings");
});

test("separate certificates for signing and encryption are each shown with their purpose", async () => {
  makeKey("signer", "/CN=Acme signer", "-addext", "keyUsage=digitalSignature");
  makeKey("recipient", "/CN=Acme recipient", "-addext", "keyUsage=keyEncipherment");
  await site.change("/partners/acme", { certificates: ["recipient.crt", "signer.crt"] });
  const keys = ["recipient", "signer"].map((name) => ({
    certificate: `${name}.crt`,
    private_key: `${name}.key`,
  }));
  await site.change("/stations/remote", { keys });
  for (const address of ["partners/acme", "stations/remote"]) {
    await site.page.goto(`/${address}`);
    await item("Acme signer").getByText("Signing", { exact: true }).waitFor();
    await item("Acme recipient").getByText("Encrypting", { exact: true }).waitFor();
    await site.inspect(`two-certificates-${address.split("/")[0]}`);
  }
});
