//! The AS2 receiver and sender, and the posting of asynchronous receipts that we owe.

mod coding;
mod message_id;
mod owed_receipt;
mod receipt;
mod receiver;
mod sender;
mod trace;

pub use coding::CONTENT_ENCODING;
pub use owed_receipt::{URL as RECEIPT_URL, post as post_receipt};
pub use receipt::apply_stored_receipt;
pub use receiver::As2ReceiverSource;
pub use receiver::settings::As2Receiver;
pub use sender::settings::As2Sender;
pub use sender::{As2SenderTarget, TEST_TIMEOUT};
