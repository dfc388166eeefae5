//! Small, well-formed X12 and EDIFACT documents. `number` is the order's and the control number.

use jiff::Timestamp;

pub const HUB: &str = "hub";

pub struct Document {
    pub from: &'static str,
    pub to: &'static str,
    /// In words, such as `X12 850 order`.
    pub kind: &'static str,
    pub file_name: String,
    pub content_type: &'static str,
    pub text: String,
}

/// A transaction set's name in words, the start of its file's name, its group and its number.
struct Set(&'static str, &'static str, &'static str, u16);

fn now(format: &str) -> String {
    Timestamp::now().strftime(format).to_string()
}

pub fn x12_order(supplier: &'static str, number: u32) -> Document {
    let lines = 1 + number % 7;
    let mut body = format!("BEG*00*SA*PO{number}**{}~N1*ST*MAIN WAREHOUSE*92*1~", now("%Y%m%d"));
    for line in 1..=lines {
        body += &format!("PO1*{line}*{}*EA*{line}.95**VP*A{}~", 12 * line, number + line);
    }
    body += &format!("CTT*{lines}~");
    x12(Set("X12 850 order", "order", "PO", 850), [HUB, supplier], number, &body)
}

pub fn x12_order_change(supplier: &'static str, number: u32, order: u32) -> Document {
    let body = format!("BCH*04*SA*PO{order}***{}~POC*1*QI*24*12*EA~CTT*1~", now("%Y%m%d"));
    x12(Set("X12 860 order change", "change", "PC", 860), [HUB, supplier], number, &body)
}

pub fn x12_acknowledgement(supplier: &'static str, number: u32) -> Document {
    let body = format!("AK1*PO*{number}~AK2*850*0001~AK5*A~AK9*A*1*1*1~");
    x12(Set("X12 997 acknowledgement", "ack", "FA", 997), [supplier, HUB], number, &body)
}

pub fn x12_invoice(supplier: &'static str, number: u32) -> Document {
    let body = format!("BIG*{}*INV{number}~IT1*1*12*EA*1.95~TDS*2340~CTT*1~", now("%Y%m%d"));
    x12(Set("X12 810 invoice", "invoice", "IN", 810), [supplier, HUB], number, &body)
}

pub fn x12_ship_notice(supplier: &'static str, number: u32) -> Document {
    let body = format!("BSN*00*SH{number}*{}~HL*1**S~TD1*CTN*2~CTT*1~", now("%Y%m%d*%H%M"));
    x12(Set("X12 856 ship notice", "shipment", "SH", 856), [supplier, HUB], number, &body)
}

fn x12(set: Set, [from, to]: [&'static str; 2], number: u32, body: &str) -> Document {
    let Set(kind, name, group, set) = set;
    let (sender, receiver) = (from.to_uppercase(), to.to_uppercase());
    let (short_time, time) = (now("%y%m%d*%H%M"), now("%Y%m%d*%H%M"));
    let segments = body.matches('~').count() + 2;
    let text = format!(
        "ISA*00*          *00*          *ZZ*{sender:<15}*ZZ*{receiver:<15}*{short_time}*U*00401*\
         {number:09}*0*T*>~GS*{group}*{sender}*{receiver}*{time}*{number}*X*004010~\
         ST*{set}*0001~{body}SE*{segments}*0001~GE*1*{number}~IEA*1*{number:09}~"
    );
    let file_name = format!("{name}-{number}.x12");
    let text = text.replace('~', "~\n");
    Document { from, to, kind, file_name, content_type: "application/edi-x12", text }
}

pub fn edifact_order(supplier: &'static str, number: u32) -> Document {
    let mut body = format!("ORDERS:D:96A:UN'BGM+220+PO{number}+9'DTM+137:{}:102'", now("%Y%m%d"));
    for line in 1..=1 + number % 7 {
        body += &format!("LIN+{line}++B{}:SA'QTY+21:{}'", number + line, 10 * line);
    }
    edifact("EDIFACT ORDERS order", "order", [HUB, supplier], number, &(body + "UNS+S'"))
}

pub fn edifact_acknowledgement(supplier: &'static str, number: u32) -> Document {
    let body = format!("CONTRL:D:3:UN'UCI+{number}+HUB:ZZZ+{}:ZZZ+7'", supplier.to_uppercase());
    edifact("EDIFACT CONTRL acknowledgement", "ack", [supplier, HUB], number, &body)
}

/// `body` starts with the message identifier that ends the UNH segment.
fn edifact(
    kind: &'static str,
    name: &str,
    [from, to]: [&'static str; 2],
    number: u32,
    body: &str,
) -> Document {
    let sender = from.to_uppercase();
    let receiver = to.to_uppercase();
    let time = now("%y%m%d:%H%M");
    let segments = body.matches('\'').count() + 1;
    let text = format!(
        "UNA:+.? 'UNB+UNOC:3+{sender}:ZZZ+{receiver}:ZZZ+{time}+{number}'\
         UNH+1+{body}UNT+{segments}+1'UNZ+1+{number}'"
    );
    let file_name = format!("{name}-{number}.edifact");
    let text = text.replace('\'', "'\n");
    Document { from, to, kind, file_name, content_type: "application/edifact", text }
}
