// From an empty hub to a passed test, by the dashboard alone.
import { test } from "node:test";
import { useSite } from "./site.js";

// As the first run writes it, but on loopback.
const site = useSite(`[api]
listen = "127.0.0.1:API_PORT"

[settings]
min_free_space = "16MiB"

[stations.hub]
as2_id = "HUB"
keys = [{ certificate = "hub.crt", private_key = "hub.key" }]

[sources.as2]
type = "as2-receiver"
listen = "127.0.0.1:AS2_PORT"

[targets.partners]
type = "as2-sender"

[[routes]]
direction = "outbound"
targets = ["partners"]
`);
const { api, dialog, field, follow, press, see } = site;

test("an empty hub leads from its AS2 ID to a passed test", async () => {
  await field("Your AS2 ID").fill("NORTHWIND");
  await field("Your public URL").fill("as2.example.com");
  await press("Save and go on");
  await field("Your public URL").and(site.page.locator("[aria-invalid=true]")).waitFor();
  await site.inspect("first-run");
  await field("Your public URL").fill(site.as2Url);
  await press("Save and go on");
  await see("You are NORTHWIND");
  const [profile] = await Promise.all([
    site.page.waitForEvent("download"),
    follow("Download your profile"),
  ]);
  await profile.saveAs(site.file("profile.txt"));

  await field("Name").fill("acme");
  await field("AS2 ID").fill("ACME");
  await field("URL").fill(site.as2Url);
  await field("Upload a certificate").setInputFiles(site.file("acme.crt"));
  await see("CN=acme");
  await press("Save");
  await press("Send a test message");
  await press("Send", dialog());
  await see("ask whether they have added us");

  // The hub also plays the partner, who now takes in the profile.
  const keys = [{ certificate: "acme.crt", private_key: "acme.key" }];
  await api("PUT", "/stations/theirs", { as2_id: "ACME", keys });
  await api("PUT", "/partners/us", { as2_id: "NORTHWIND", certificates: ["profile.txt"] });
  await dialog().getByLabel("From").waitFor();
  await press("Send again");
  await see("the MIC matches");
  await press("Close");
  await see("Pass a test · done");
});
