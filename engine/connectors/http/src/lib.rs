//! The HTTP poster, and the HTTP client that it shares with the AS2 connectors.

pub mod answer;
mod client;
mod errors;
pub mod mask;
mod poster;
mod settings;
mod trial;

pub use client::{Destination, HttpClient, OutgoingRequest, body_of, identity_of};
pub use errors::check_response;
pub use poster::HttpPosterTarget;
pub use settings::HttpPoster;
pub use trial::{PartnerTrial, try_partner};
