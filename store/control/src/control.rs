//! Typed access to the records.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::store::{Collection, ControlError, ControlStore, Write};

#[derive(Clone)]
pub struct Control(Arc<dyn ControlStore>);

impl Control {
    pub fn new(store: Arc<dyn ControlStore>) -> Control {
        Control(store)
    }

    /// For what needs no type: versions, lists, several writes at once, and the audit list.
    pub fn store(&self) -> &dyn ControlStore {
        &*self.0
    }

    pub fn get<T: DeserializeOwned>(
        &self,
        collection: Collection,
        key: &str,
    ) -> Result<Option<T>, ControlError> {
        self.0.get(collection, key)?.map(|bytes| decode(collection, &bytes)).transpose()
    }

    pub fn put(
        &self,
        collection: Collection,
        key: &str,
        value: &impl Serialize,
    ) -> Result<(), ControlError> {
        self.0.write(&[Write { collection, key, value: Some(encode(value)?) }])
    }

    pub fn remove(&self, collection: Collection, key: &str) -> Result<(), ControlError> {
        self.0.write(&[Write { collection, key, value: None }])
    }

    /// A record that is missing starts as its default. Nothing is stored if `change` fails.
    pub fn update<T, R, E>(
        &self,
        collection: Collection,
        key: &str,
        change: impl FnOnce(&mut T) -> Result<R, E>,
    ) -> Result<R, E>
    where
        T: Default + Serialize + DeserializeOwned,
        E: From<ControlError>,
    {
        let mut change = Some(change);
        let mut outcome = None;
        self.0.update(collection, key, &mut |stored| {
            let change = change.take()?;
            let changed = || {
                let mut value =
                    stored.map_or(Ok(T::default()), |bytes| decode(collection, &bytes))?;
                let result = change(&mut value)?;
                Ok((result, encode(&value)?))
            };
            let (result, bytes) = match changed() {
                Ok((result, bytes)) => (Ok(result), Some(bytes)),
                Err(error) => (Err(error), None),
            };
            outcome = Some(result);
            bytes
        })?;
        outcome.expect("a store that succeeds has called the update")
    }
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>, ControlError> {
    serde_json::to_vec(value)
        .map_err(|error| ControlError(format!("cannot store a record: {error}")))
}

pub fn decode<T: DeserializeOwned>(
    collection: Collection,
    bytes: &[u8],
) -> Result<T, ControlError> {
    serde_json::from_slice(bytes).map_err(|error| {
        let name = collection.name();
        ControlError(format!("a record of the hub's {name} is damaged ({error}); restore a backup"))
    })
}
