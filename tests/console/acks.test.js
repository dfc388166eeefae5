// Invoices that were rejected or never acknowledged: from the dashboard to a closed alert.
import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, useSite } from "./site.js";

const site = useSite(`
[partners.acme]
as2_id = "ACME"
certificates = ["acme.crt"]
url = "SERVER/as2"
receipt = "none"
expect_ack = { document_type = ["810"], within = "1ms" }

[[routes]]
direction = "inbound"
targets = ["inbox"]
`);
const { dialog, field, follow, hasRows, item, press, row, see } = site;

const x12 = (from, to, kind, number, set) =>
  `ISA*00**00**ZZ*${from}*ZZ*${to}*260101*1200*U*00401*${number}*0*P*>~` +
  `GS*${kind}*${from}*${to}*20260101*1200*${number}*X*004010~${set}GE*1*${number}~IEA*1*${number}~`;
const ackOf = async (id) => (await site.get(`/messages/${id}`)).ack;

test("a rejection is found from the dashboard, read in words, and closed", async () => {
  const ids = [];
  for (const number of [1, 2, 3]) {
    const content = x12("S", "B", "IN", number, `ST*810*0001~BIG*X*INV-${number}~SE*3*0001~`);
    ids.push(await site.post(`invoice-${number}.edi`, { parties: "from=hub&to=acme", content }));
  }
  for (const id of ids) await eventually("overdue", async () => (await ackOf(id)) === "overdue");
  const set = "ST*997*1~AK1*IN*2~AK2*810*0001~AK3*BIG*2**8~AK4*1**8*<b~AK5*R~AK9*R*1*1*0~SE*8*1~";
  await site.post("997", { parties: "from=acme&to=hub", content: x12("B", "S", "FA", 9, set) });
  const fault =
    'INV-2 (810, ST02 0001), segment 2 (BIG), element BIG01: the date is not valid (it is "<b")';

  await site.page.goto("/");
  await see(fault, item("Ack rejected"));
  await see("acme: 2", item("Ack overdue"));
  await site.inspect("acks-dashboard");
  await follow("Ack overdue 2");
  await hasRows(2);

  await site.page.goto("/messages");
  await field("Acknowledgement").selectOption("overdue,rejected");
  await hasRows(3);
  await see("Rejected", row("invoice-2.edi"));
  await site.inspect("acks-list");
  await follow("invoice-2.edi");
  await see(fault, item("Answered by acme"));
  await site.inspect("acks-message");
  await press("Close alert");
  await field("Reason").fill("sent anew");
  await press("Close alert", dialog());
  await see("The alert was closed by admin");

  await site.page.goto("/");
  await press("Close alert", item("Ack overdue"));
  await press("Close alert", dialog());
  await eventually("no alerts", async () => (await site.get("/summary")).acks.overdue === 0);
  assert.deepEqual(await Promise.all(ids.map(ackOf)), ["overdue", "rejected", "overdue"]);
});

test("a partner's form sets what is awaited", async () => {
  await site.page.goto("/partners/acme");
  await field("Acknowledge within").fill("4h");
  await press("Save");
  await eventually("the change", async () => {
    const { within, document_type } = (await site.get("/partners/acme")).expect_ack;
    return within === "4h" && document_type[0] === "810";
  });
});
