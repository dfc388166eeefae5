#![expect(clippy::unwrap_used, reason = "helpers of tests")]

mod acknowledgements;
mod binary;
mod cutting;
mod documents;
mod faults;
mod forms;
mod limits;
mod starts;
mod trailers;

use consign_edi::{Field, Scanner};

type Found = Vec<(Field, String)>;

fn scan_in_pieces<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Found {
    let mut scanner = Scanner::default();
    pieces.into_iter().for_each(|piece| scanner.push(piece));
    scanner.finish().into_vec()
}

/// Also checks that the size of the pieces does not matter.
fn scan(input: impl AsRef<[u8]>) -> Found {
    let input = input.as_ref();
    let whole = scan_in_pieces([input]);
    for size in [1, 7] {
        assert_eq!(
            scan_in_pieces(input.chunks(size)),
            whole,
            "by {size}: {}",
            input.escape_ascii()
        );
    }
    whole
}

fn values(found: &Found, field: Field) -> Vec<&str> {
    found.iter().filter(|it| it.0 == field).map(|it| it.1.as_str()).collect()
}

fn x12(sender: &str, receiver: &str, function: &str, number: u32, sets: &str) -> String {
    format!(
        "ISA*00*          *00*          *ZZ*{sender:15}*ZZ*{receiver:15}*260101*1200*U*00401*\
         {number:09}*0*P*>~GS*{function}*{sender}*{receiver}*20260101*1200*{number}*X*004010~\
         {sets}GE*1*{number}~IEA*1*{number:09}~"
    )
}

fn order() -> String {
    let set = "ST*850*0001~BEG*00*SA*PO-4711**20260101~REF*DP*12~N1*ST*DOCK~PO1*1*2*EA~SE*6*0001~";
    x12("BUYER", "SELLER", "PO", 42, set)
}

const INVOIC: &str = "UNA:+.? 'UNB+UNOC:3+SELLER:14+BUYER:14+260101:1200+REF7'\
    UNH+M1+INVOIC:D:96A:UN'BGM+380+INV?+1?'?:??+9'FTX+AAI+++IT?'BGM+380+NOT THIS??'RFF+ON:PO-4711:3'\
    RFF+VA:DE1'UNT+6+M1'UNZ+1+REF7'";
