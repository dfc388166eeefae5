//! The algorithms that a partner's profile can choose.

use std::fmt::Display;
use std::str::FromStr;

use consign_cms::{Cipher, Digest, GcmWrapping, KeyTransport, SignatureScheme};
use serde_json::{Value as Json, json};

use crate::define_formats;
use crate::read::Setting;

define_formats! {
    pub(super) Signing: Option<Digest> = |it| layer(it, &Digest::ALL, Digest::is_weak),
        written as String { "anyOf": spellings(&layer_names(&Digest::ALL, Digest::is_weak)) };
    pub(super) Encryption: Option<Cipher> = |it| layer(it, &Cipher::ALL, Cipher::is_weak),
        written as String { "anyOf": spellings(&layer_names(&Cipher::ALL, Cipher::is_weak)) };
    pub(super) Scheme: SignatureScheme = algorithm,
        written as String { "anyOf": spellings(&SignatureScheme::ALL) };
    pub(super) Transport: KeyTransport = algorithm,
        written as String { "anyOf": spellings(&KeyTransport::ALL) };
    pub(super) Wrapping: GcmWrapping = algorithm,
        written as String { "anyOf": spellings(&GcmWrapping::ALL) };
}

/// Editors offer the usual names. Each has too many other spellings to list, so any text passes.
fn spellings(names: &[impl Display]) -> Json {
    let names: Vec<_> = names.iter().map(ToString::to_string).collect();
    json!([{ "enum": names }, { "type": "string" }])
}

fn algorithm<T: FromStr<Err: Display>>(setting: &Setting) -> Option<T> {
    setting.accept(setting.text()?.parse())
}

fn layer_names<T: Display + Copy>(all: &[T], is_weak: fn(T) -> bool) -> Vec<String> {
    let strong = all.iter().filter(|algorithm| !is_weak(**algorithm)).map(T::to_string);
    ["none".to_owned()].into_iter().chain(strong).collect()
}

/// The algorithm of a layer that `none` switches off.
fn layer<T: FromStr + Display + Copy>(
    setting: &Setting,
    all: &[T],
    is_weak: fn(T) -> bool,
) -> Option<Option<T>> {
    let choices = || format!("one of: {}", layer_names(all, is_weak).join(", "));
    let Some(name) = setting.node.text() else { return setting.mistyped(&choices()) };
    match name.parse() {
        _ if name.trim().eq_ignore_ascii_case("none") => Some(None),
        Ok(weak) if is_weak(weak) => {
            setting.refuse(format!("{weak} is too weak to send with; use {}", choices()))
        }
        Ok(algorithm) => Some(Some(algorithm)),
        Err(_) => setting.refuse(format!("{name:?} is not known; use {}", choices())),
    }
}
