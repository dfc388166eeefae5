//! The REST API, live events, metrics and the console.
