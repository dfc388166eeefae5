// Forms follow the hub's schema, and a download is one request.
import assert from "node:assert/strict";
import { test } from "node:test";
import { useSite } from "./site.js";

const site = useSite("");
const { field, press } = site;

test("a kind that only the schema names gets a form", async () => {
  const document = await site.get("/openapi.json");
  const kinds = document.components.schemas.TargetConfig.oneOf;
  const sender = kinds.find((kind) => kind["x-kind"] === "as2-sender");
  const [type, enabled, , , ...shared] = sender["x-order"];
  kinds.push({
    "x-kind": "locker",
    "x-order": [type, enabled, "door_number", "pin", ...shared],
    required: [type, "door_number"],
    properties: {
      ...sender.properties,
      door_number: { type: "integer", "x-group": "Locker", description: "It is on the door." },
      pin: { type: "string", title: "PIN", "x-secret": true },
    },
  });
  await site.page.route("**/openapi.json", (route) => route.fulfill({ json: document }));
  await site.page.goto("/targets/.new");

  await field("Name").fill("lobby");
  await field("Type").selectOption("locker");
  await site.see("It is on the door.");
  await field("Door number").fill("7");
  await field("PIN").fill("4711");
  assert.equal(await field("PIN").getAttribute("type"), "password");
  assert.equal(await field("Rate").getAttribute("placeholder"), "such as 600/m");
  const [request] = await Promise.all([site.page.waitForRequest("**/lobby"), press("Save")]);
  const expected = { name: "lobby", type: "locker", door_number: 7, pin: "4711" };
  assert.deepEqual(request.postDataJSON(), expected);
  await site.see('"locker" is not known');
});

test("a download is saved from the one answer, under the hub's name for it", async () => {
  for (const name of ["order 1.edi", "Müller.edi"]) {
    await site.page.goto(`/messages/${await site.post(name)}`);
    const [file] = await Promise.all([site.page.waitForEvent("download"), site.follow("Download")]);
    assert.equal(file.suggestedFilename(), name);
    assert.match(file.url(), /^blob:/);
  }
});
