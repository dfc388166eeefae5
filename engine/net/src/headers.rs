//! Outgoing headers. Their names go out as they were spelled: some AS2 peers do not find
//! `AS2-From` under `as2-from` or `As2-From`.

use std::borrow::Cow;

use http::{HeaderMap, HeaderName, HeaderValue};

#[derive(Default, Clone)]
pub struct Headers {
    entries: Vec<(Cow<'static, str>, Vec<u8>)>,
}

#[derive(Debug, thiserror::Error)]
#[error("the header {0:?} holds a character that HTTP does not allow")]
pub(crate) struct InvalidHeader(String);

impl Headers {
    pub fn add(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Vec<u8>>) {
        self.entries.push((name.into(), value.into()));
    }

    /// Replaces any earlier value.
    pub fn set(&mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Vec<u8>>) {
        let name = name.into();
        self.entries.retain(|(other, _)| !other.eq_ignore_ascii_case(&name));
        self.add(name, value);
    }

    /// Leaves any earlier value.
    pub fn set_default(&mut self, name: &'static str, value: impl Into<Vec<u8>>) {
        if !self.entries.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
            self.add(name, value);
        }
    }

    pub(crate) fn to_map(&self) -> Result<HeaderMap, InvalidHeader> {
        let mut map = HeaderMap::try_with_capacity(self.entries.len()).unwrap_or_default();
        for (name, value) in &self.entries {
            let invalid = || InvalidHeader(name.to_string());
            let key = HeaderName::from_bytes(name.as_bytes()).map_err(|_| invalid())?;
            let value = HeaderValue::from_bytes(value).map_err(|_| invalid())?;
            map.try_append(key, value).map_err(|_| invalid())?;
        }
        Ok(map)
    }

    /// Gives the names in a serialised head their spelling back. A name without a capital has none
    /// of its own, and keeps hyper's.
    pub(crate) fn restore_case(&self, head: &mut [u8]) {
        for line in head.split_mut(|byte| *byte == b'\n').skip(1) {
            let Some(colon) = memchr::memchr(b':', line) else { continue };
            let written = &mut line[..colon];
            let mut names = self.entries.iter().map(|(name, _)| name.as_bytes());
            if let Some(name) = names.find(|name| name.eq_ignore_ascii_case(written))
                && name.iter().any(u8::is_ascii_uppercase)
            {
                written.copy_from_slice(name);
            }
        }
    }
}

impl<N: Into<Cow<'static, str>>, V: Into<Vec<u8>>> FromIterator<(N, V)> for Headers {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self {
            entries: pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        }
    }
}
