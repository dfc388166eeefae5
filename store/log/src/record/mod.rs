//! The stored types.
//!
//! rkyv decodes a wrong schema silently, so these are frozen by golden bytes: to change one, raise the
//! format version and keep the old layout in a module such as `format_1`. [`Attributes`] take new
//! facts without that.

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

mod change;
mod content;
mod delivery;
mod facts;
pub(crate) mod format_1;
mod state;

pub use change::{Change, ChangeKind, Line, Message};
pub use content::{Blob, Content};
pub use delivery::{
    Delivery, DeliveryState, Fault, FaultKind, Posting, Progress, Request, Resolution, StagedFile,
};
pub use facts::{Attributes, Direction, Facts, Part, Stage};
pub use state::{Alert, AlertKind, Links, Recipient, State, Status, Verdict};
