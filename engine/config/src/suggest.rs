//! Finds the name that a misspelt one was meant to be.

/// Below this Jaro-Winkler similarity, a suggestion would mislead more often than help.
const SIMILARITY_MIN: f64 = 0.8;
/// A remedy lists at most this many names, which is enough for all keys of a partner.
const LISTED_MAX: usize = 60;

/// "did you mean …?" if a name is close, else the names to choose from.
pub(crate) fn remedy<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    if let Some(name) = nearest(given, &known) {
        return format!("did you mean `{name}`?");
    }
    match known.split_at_checked(LISTED_MAX) {
        _ if known.is_empty() => "none is defined yet, so add it first".to_owned(),
        Some((listed, [_, ..])) => format!("use one of: {}, …", listed.join(", ")),
        _ => format!("use one of: {}", known.join(", ")),
    }
}

pub(crate) fn nearest<'a>(given: &str, known: &[&'a str]) -> Option<&'a str> {
    let given = given.to_lowercase().replace('-', "_");
    let similarity = |name: &str| {
        let name = name.to_lowercase().replace('-', "_");
        // Jaro-Winkler undervalues one slip in a short name, such as `ot` for `to`.
        let one_slip = strsim::damerau_levenshtein(&given, &name) <= 1;
        strsim::jaro_winkler(&given, &name) + f64::from(u8::from(one_slip))
    };
    let scored = known.iter().map(|name| (similarity(name), *name));
    let (score, name) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= SIMILARITY_MIN).then_some(name)
}
