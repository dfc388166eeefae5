//! Finds a user's groups among the claims that the standard does not define.

use openidconnect::AdditionalClaims;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Deserialize, Serialize)]
pub(crate) struct OtherClaims {
    #[serde(flatten)]
    claims: Map<String, Value>,
}

impl AdditionalClaims for OtherClaims {}

impl OtherClaims {
    /// `None` if the claim is missing. A name with dots is tried whole first, since it may be a URL.
    pub fn groups(&self, claim: &str) -> Option<Vec<String>> {
        let nested = || {
            let mut names = claim.split('.');
            let outermost = self.claims.get(names.next()?)?;
            names.try_fold(outermost, |object, name| object.get(name))
        };
        match self.claims.get(claim).or_else(nested)? {
            Value::String(group) => Some(vec![group.clone()]),
            Value::Array(groups) => {
                Some(groups.iter().filter_map(Value::as_str).map(str::to_owned).collect())
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn groups_are_a_list_or_one_name_at_any_depth() {
        let claims: OtherClaims = serde_json::from_value(serde_json::json!({
            "groups": ["edi", 7, "ops"],
            "role": "edi",
            "realm_access": { "roles": ["ops"] },
            "https://example.com/groups": [],
        }))
        .unwrap();
        for (claim, expected) in [
            ("groups", Some("edi ops")),
            ("role", Some("edi")),
            ("realm_access.roles", Some("ops")),
            ("https://example.com/groups", Some("")),
            ("realm_access", None),
            ("teams", None),
        ] {
            assert_eq!(claims.groups(claim).map(|it| it.join(" ")).as_deref(), expected, "{claim}");
        }
    }
}
