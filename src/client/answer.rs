//! A hub's answer, both typed and as it came.

use std::ops::Deref;

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

const NOT_UNDERSTOOD: &str =
    "the hub's answer is not understood; check --url, and use the hub's release of consign";

pub struct Answer<T> {
    pub value: T,
    /// For `--json`, which also prints the fields that this release does not know.
    pub json: Value,
}

impl<T: DeserializeOwned> Answer<T> {
    pub fn parse(json: Value) -> anyhow::Result<Answer<T>> {
        ensure!(json.is_object(), NOT_UNDERSTOOD);
        Ok(Answer { value: T::deserialize(&json).context(NOT_UNDERSTOOD)?, json })
    }
}

impl<T> Deref for Answer<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

#[cfg(test)]
mod tests {
    use consign_answers::Acknowledged;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_field_is_kept_for_json_and_a_missing_one_is_an_error() {
        let json = json!({ "count": 2, "added_later": true });
        let answer = Answer::<Acknowledged>::parse(json.clone()).unwrap();
        assert_eq!((answer.count, answer.json), (2, json));
        for odd in [json!({}), json!([2]), json!(null)] {
            assert!(Answer::<Acknowledged>::parse(odd).is_err());
        }
    }
}
