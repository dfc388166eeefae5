//! What a message is: its facts, its deliveries, its status and its history.
//!
//! Nothing here does I/O or knows where an engine keeps a message. Engines store these types with
//! rkyv, which decodes a wrong layout silently. So golden bytes in `store/log` freeze them: to
//! change one, raise the format version and keep the old layout there. [`Attributes`] and
//! [`Resume`] take new data without that.

/// Declares a stored enum together with the names it has in the API.
macro_rules! named {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $text:literal,)+ }) => {
        $(#[$doc])*
        #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)+
        }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)+];

            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)+
                }
            }

            pub fn from_name(name: &str) -> Option<$name> {
                Self::ALL.iter().copied().find(|value| value.name() == name)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

mod ack;
mod alert;
mod change;
mod claim;
mod content;
mod delivery;
mod facts;
mod fault;
mod history;
mod id;
mod queue;
mod state;
mod text;
mod time;

pub use ack::{Ack, AckAnswer, AckStatus};
pub use alert::{Alert, AlertKind};
pub use change::{Change, ChangeKind, Message};
pub use claim::{Claim, ClaimEnd, LeaseId};
pub use content::{Blob, Content, ContentKey, INLINE_BYTES_MAX};
pub use delivery::{
    Delivery, DeliveryState, Posting, Progress, RECEIPT_DUE_AT, Request, Resolution, Resume,
};
pub use facts::{Attributes, Direction, Facts, Part, Stage, UNKNOWN_TYPE};
pub use fault::{Fault, FaultKind};
pub use history::{Event, Line};
pub use id::{BadId, DeliveryId, MessageId, SLOTS};
pub use queue::{QueueKey, Ticket};
pub use smol_str::SmolStr;
pub use state::{DEFAULT_GROUP, Links, State, Status, Verdict};
pub use text::Text;
pub use time::Time;
