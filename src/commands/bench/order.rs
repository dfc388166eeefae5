//! X12 purchase orders of an exact size, each with its own numbers and line items.

use std::fmt::Write;

/// The envelope, the heading, one line item and the trailer fit in this.
pub const BYTES_MIN: u64 = 512;
/// More than a line item, the note that fills up, and the trailer take together.
const ENDING_BYTES_MAX: u64 = 200;
const CHUNK_BYTES: usize = 64 << 10;
const HEADING_SEGMENTS: u64 = 5;

/// Hands order `number` to `emit` in pieces, so that a large one is never in memory twice.
pub fn write<E>(
    number: u32,
    size: u64,
    mut emit: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut random = fastrand::Rng::with_seed(number.into());
    let mut text = heading(number);
    let mut emitted = 0;
    let mut items = 0;
    while emitted + text.len() as u64 + ENDING_BYTES_MAX < size {
        items += 1;
        let quantity = random.u32(1..500);
        let cents = random.u32(50..100_000);
        let product = random.u64(..1_000_000_000_000);
        let part = random.u32(..1_000_000);
        let (whole, cents) = (cents / 100, cents % 100);
        // Writing to a string cannot fail.
        let _ = write!(
            text,
            "PO1*{items}*{quantity}*EA*{whole}.{cents:02}**UP*{product:012}*VP*A{part:06}~"
        );
        if text.len() >= CHUNK_BYTES {
            emit(text.as_bytes())?;
            emitted += text.len() as u64;
            text.clear();
        }
    }
    let segments = HEADING_SEGMENTS + items + 3;
    let trailer = format!("~CTT*{items}~SE*{segments}*0001~GE*1*{number}~IEA*1*{number:09}~");
    text.push_str("MSG*");
    let room = size.saturating_sub(emitted + (text.len() + trailer.len()) as u64);
    text.extend("DELIVER TO THE REAR DOCK. ".chars().cycle().take(room as usize));
    emit((text + &trailer).as_bytes())
}

fn heading(number: u32) -> String {
    format!(
        "ISA*00*          *00*          *ZZ*BUYER          *ZZ*SELLER         *260101*1200*U*00401*\
         {number:09}*0*T*>~GS*PO*BUYER*SELLER*20260101*1200*{number}*X*004010~\
         ST*850*0001~BEG*00*SA*PO{number:08}**20260101~DTM*002*20260115~\
         N1*ST*WAREHOUSE*92*{:04}~N4*SPRINGFIELD*IL*62701*US~",
        number % 10_000
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_has_the_size_asked_for_and_counts_its_segments() {
        for size in (BYTES_MIN..700).chain([4096, 200_000]) {
            let mut bytes = Vec::new();
            write(123_456_789, size, |piece| std::io::Write::write_all(&mut bytes, piece)).unwrap();
            assert_eq!(bytes.len() as u64, size);
            let text = String::from_utf8(bytes).unwrap();
            let segments: Vec<&str> = text.split_terminator('~').collect();
            assert_eq!(segments[0].len(), 105);
            assert!(text.contains("~PO1*1*"));
            assert_eq!(segments[segments.len() - 3], format!("SE*{}*0001", segments.len() - 4));
        }
    }
}
