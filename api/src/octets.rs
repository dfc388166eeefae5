//! The schema of a binary body.

/// Any bytes.
#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
pub(crate) struct Octets(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);
