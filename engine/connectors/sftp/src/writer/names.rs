//! Finds a free name for a file.
//!
//! Some servers let a rename replace a file. So the writer looks first, and no two of its deliveries
//! aim for one name at the same time.

use std::path::Path;

use consign_connector::name_candidates;

use super::job::{Job, unless_refused};
use super::resume::Remark;
use crate::client::{Cause, SftpError};

/// The folder with its final slash, and the name.
pub fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

impl Job<'_, '_> {
    /// Sets the file's path to the first name that is free, or with `after` the first after that one.
    pub async fn choose_name(&mut self, part: usize, after: Option<&str>) -> Result<(), SftpError> {
        self.reservations[part] = None;
        // The file stays in its folder, even if the settings have changed since it was staged.
        let folder = split(&self.file(part).path).0.to_owned();
        let wanted = self.wanted_path(part);
        let names =
            name_candidates(Path::new(split(&wanted).1), self.attempt.lease.delivery.message);
        let mut paths = names.map(|name| format!("{folder}{}", name.display()));
        if let Some(after) = after {
            paths.find(|path| path == after);
        }
        for path in paths {
            let Some(reservation) = self.target.reserved_names.reserve(&path) else { continue };
            match unless_refused(self.connection.lstat(&path).await)? {
                Some(Some(_)) => continue,
                Some(None) => {}
                None if self.file(part).remarks.contains(&Remark::NameNotChecked) => {}
                None => self.file(part).remarks.push(Remark::NameNotChecked),
            }
            self.reservations[part] = Some(reservation);
            self.file(part).path = path;
            return Ok(());
        }
        let text = format!("{wanted} is taken, and so are its other names; clear the folder");
        Err(SftpError::new(Cause::Failed, text))
    }

    /// Whether another name may help, after the server has refused the present one `refusals` times.
    pub async fn may_be_taken(&mut self, part: usize, refusals: u32) -> Result<bool, SftpError> {
        /// Other writers would have to take each name in the moment after it was found free.
        const REFUSALS_MAX: u32 = 5;
        let found = unless_refused(self.connection.lstat(&self.file(part).path).await)?;
        // A server that hides its files gets one more name, which has the message's ID.
        Ok(found.map_or(refusals == 1, |found| found.is_some() && refusals < REFUSALS_MAX))
    }
}
