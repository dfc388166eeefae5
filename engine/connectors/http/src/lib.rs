//! The HTTP poster, and the HTTP client that it shares with the AS2 connectors.

pub mod answer;
mod client;
mod diagnostic;
mod errors;
pub mod mask;
mod poster;
mod settings;

pub use client::{Destination, HttpClient, OutgoingRequest, body_of, identity_of};
pub use diagnostic::{PartnerDiagnostic, try_partner};
pub use errors::check_response;
pub use poster::HttpPosterTarget;
pub use settings::HttpPoster;
