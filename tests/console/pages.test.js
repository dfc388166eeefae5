// Every page, with the traffic of `consign demo`: in both themes, and on a narrow screen.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { assertAccessible, freePort, logIn, openBrowser, start } from "./support.js";

// After the first, only the rules that a look can affect run again.
const LOOKS = [
  { name: "light", colorScheme: "light", width: 1360 },
  {
    name: "dark",
    colorScheme: "dark",
    width: 1360,
    axe: { runOnly: ["color-contrast", "link-in-text-block"] },
  },
  {
    name: "narrow",
    colorScheme: "light",
    width: 390,
    axe: { rules: { "color-contrast": { enabled: false } } },
  },
];
const BELOW_THE_MENU = [
  "/queues/partners",
  "/alerts?state=all",
  "/reconciliation/messages_waiting",
  "/partners/acme",
  "/stations/hub",
  "/routes/shipments",
  "/sources/as2",
  "/targets/partners",
  "/routes?from=acme&to=hub&file_name=ack-1",
  "/system/settings?tab=mail",
  "/system/settings?tab=storage",
  "/system/settings?tab=file",
];
let demo, browser, page;

async function inspect(name) {
  await page.getByRole("heading", { level: 1 }).waitFor();
  await page.waitForFunction(() => !document.body.textContent.includes("Loading…"));
  for (const { name: look, colorScheme, width, axe } of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 860 });
    await assertAccessible(page, `${name}, ${look}`, axe);
    assert.equal(
      await page.evaluate("document.documentElement.scrollWidth"),
      width,
      `${name} is too wide`,
    );
    if (process.env.SCREENSHOTS) {
      const file = `${name.replace(/\W+/g, " ").trim().replaceAll(" ", "-") || "dashboard"}.${look}.png`;
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${file}`, fullPage: true });
    }
  }
  assert.deepEqual(browser.takeErrors(), [], name);
}

before(async () => {
  const port = await freePort();
  demo = await start(["demo", "--port", String(port)], /Orders keep flowing/);
  browser = await openBrowser(`http://127.0.0.1:${port}`);
  ({ page } = browser);
});

after(() => Promise.all([browser?.close(), demo?.stop()]));

test("every page passes axe, fits the screen and logs no error", async (context) => {
  await page.goto("/");
  await context.test("login", () => inspect("login"));
  await logIn(page, "admin", demo.output().match(/Password +(\w+)/)[1]);
  const menu = await page
    .locator("nav a")
    .evaluateAll((links) => links.map((link) => link.pathname));
  assert.equal(menu.length, 19);
  const places = [...BELOW_THE_MENU, ...menu.toReversed()].map((path) => [path, path]);
  for (const status of ["delivered", "retrying", "error", "refused"]) {
    const { items } = await (await page.request.get(`/api/v1/messages?status=${status}`)).json();
    places.unshift([`message ${status}`, `/messages/${items[0].id}`]);
  }
  for (const [name, path] of places) {
    await context.test(name, async () => {
      await page.goto(path);
      if (path === "/") await page.locator("canvas").nth(1).waitFor();
      if (path === "/system/cluster") await page.getByText("not part of a cluster").waitFor();
      if (path === "/system/logs") {
        // axe needs a minute for 500 lines.
        await page.getByRole("listitem").first().waitFor();
        await page.getByLabel("Filter the lines").fill("ack-100");
      }
      await inspect(name);
    });
  }
});
