//! The paging that all lists share.

use std::str::FromStr;

use serde::Deserialize;
use utoipa::IntoParams;

use crate::error::Error;

const LIMIT_DEFAULT: usize = 50;
const LIMIT_MAX: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    #[param(minimum = 1, maximum = 1000, default = 50)]
    pub limit: Option<i64>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl Paging {
    pub(crate) fn limit(&self) -> Result<usize, Error> {
        let limit = self.limit.map_or(Some(LIMIT_DEFAULT), |limit| usize::try_from(limit).ok());
        limit
            .filter(|limit| (1..=LIMIT_MAX).contains(limit))
            .ok_or_else(|| Error::malformed(format_args!("`limit` must be from 1 to {LIMIT_MAX}")))
    }

    pub(crate) fn cursor<T: FromStr>(&self) -> Result<Option<T>, Error> {
        self.cursor.as_deref().map(str::parse).transpose().map_err(|_| {
            Error::malformed("`cursor` must be the `next_cursor` of an earlier page of this list, or be left out")
        })
    }
}
