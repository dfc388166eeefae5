//! A request's named values.

use std::collections::BTreeMap;

use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::problem::Problem;

/// The values of the query, which include those of a JSON object in the body. A handler takes
/// each of its parameter structs from it in turn.
pub(crate) struct Arguments {
    values: BTreeMap<String, String>,
}

impl<S: Send + Sync> FromRequestParts<S> for Arguments {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Arguments, Problem> {
        let query = Query::<BTreeMap<String, String>>::try_from_uri(&request.uri);
        let mut values = query.map_err(|error| Problem::bad_request(error.body_text()))?.0;
        if matches!(request.method, Method::GET | Method::HEAD) {
            // A form sends the fields that were left empty, too.
            values.retain(|_, value| !value.is_empty());
        }
        Ok(Arguments { values })
    }
}

impl Arguments {
    pub fn take<T: DeserializeOwned + IntoParams>(&mut self) -> Result<T, Problem> {
        let mut taken = Vec::new();
        for parameter in T::into_params(|| None) {
            taken.extend(self.values.remove_entry(&parameter.name));
        }
        if let Some((name, _)) = taken.iter().find(|(_, value)| value.is_empty()) {
            return Err(Problem::bad_request(format_args!(
                "`{name}` is empty; give it a value, or leave it out"
            )));
        }
        // Query is the one deserializer here that names the parameter at fault.
        let query = serde_urlencoded::to_string(taken).map_err(Problem::bad_request)?;
        let uri = Uri::try_from(format!("/?{query}"))
            .map_err(|_| Problem::bad_request("the values are too long"))?;
        let parsed = Query::try_from_uri(&uri).map_err(|error| {
            let text = error.body_text();
            Problem::bad_request(text.split_once(": ").map_or(text.as_str(), |(_, cause)| cause))
        });
        Ok(parsed?.0)
    }

    /// The values that no set has taken yet.
    pub fn rest(&self) -> &BTreeMap<String, String> {
        &self.values
    }

    /// Takes the last set of parameters. One that the route declares and no set took is refused,
    /// never ignored.
    pub fn finish<T: DeserializeOwned + IntoParams>(mut self) -> Result<T, Problem> {
        let last = self.take()?;
        match self.values.keys().next() {
            Some(name) => Err(Problem::bad_request(format_args!(
                "`{name}` does not apply to this request; leave it out"
            ))),
            None => Ok(last),
        }
    }
}
