//! The configuration file: parsing, checking, keys and editing.
