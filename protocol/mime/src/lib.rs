//! Streaming MIME entities and multiparts.
