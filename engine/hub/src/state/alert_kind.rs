//! The kinds of alert about the hub itself.

use serde::{Deserialize, Serialize};

/// Declares the enum together with its list and names, so that no kind can be left out of them.
macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $name:literal, $headline:literal;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum SystemAlertKind {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl SystemAlertKind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The subject of its mail.
            pub fn headline(self) -> &'static str {
                match self {
                    $(Self::$variant => $headline,)*
                }
            }
        }
    };
}

kinds! {
    CertificateExpiring = "certificate_expiring", "a certificate needs replacing";
    ConfigRefused = "config_refused", "the configuration file was refused";
    DiskLow = "disk_low", "the disk is nearly full";
    FileHeld = "file_held", "a file is held back";
    NodeLost = "node_lost", "a node of the cluster is lost";
    NoticeFailed = "notice_failed", "notices are not getting through";
    PartnerDown = "partner_down", "a partner is down";
    PartnerRefused = "partner_refused", "a partner's messages are refused";
    RestoreHeld = "restore_held", "a restored hub holds its work";
    RetentionBlocked = "retention_blocked", "old messages cannot be removed";
    SourceFailed = "source_failed", "a source does not work";
    TargetFailed = "target_failed", "a target does not work";
    TokenExpiring = "token_expiring", "an API token needs replacing";
}

impl SystemAlertKind {
    pub(crate) fn is_about_a_service(self) -> bool {
        matches!(self, Self::SourceFailed | Self::TargetFailed)
    }
}
