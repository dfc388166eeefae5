//! Lists that are longer than one of the API's pages.

use consign_answers::List;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Answer, Call, progress};

const PAGE_ITEMS_MAX: usize = 1000;
/// All are held, since a table's columns are as wide as their widest cell.
const ITEMS_MAX: i64 = 100_000;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct Paging {
    /// Show at most so many, up to 100000
    #[arg(long, value_name = "N", default_value_t = 50)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=ITEMS_MAX))]
    limit: u32,
    /// Go on where an earlier list ended
    #[arg(long, value_name = "TEXT")]
    cursor: Option<String>,
}

impl Paging {
    /// As many pages as the limit takes, as one.
    pub fn fetch<T: DeserializeOwned>(&self, call: Call) -> anyhow::Result<Answer<List<T>>> {
        let mut all = Vec::new();
        let mut cursor = self.cursor.clone();
        let limit = self.limit as usize;
        let _spinner = (limit > PAGE_ITEMS_MAX).then(|| progress::spinner("listing"));
        loop {
            let wanted = PAGE_ITEMS_MAX.min(limit - all.len());
            let call = call.clone().query("limit", Some(wanted)).query("cursor", cursor);
            let page: List<Value> = call.json()?.value;
            all.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() || all.len() >= limit {
                return Answer::parse(json!({ "items": all, "next_cursor": cursor }));
            }
        }
    }
}
