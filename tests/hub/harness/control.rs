//! A look into a hub's control store.

use std::sync::Arc;

use consign_control::{Collection, Control, FILE_NAME, SqliteStore};

use super::Hub;

impl Hub {
    pub fn control(&self) -> Control {
        Control::new(Arc::new(SqliteStore::open(&self.path("")).unwrap()))
    }

    pub fn records(&self, collection: Collection) -> usize {
        self.control().store().list(collection).unwrap().len()
    }

    /// All that its files hold, deleted records included.
    pub fn control_text(&self) -> String {
        let read = |ending| std::fs::read(self.path(format!("{FILE_NAME}{ending}"))).unwrap();
        String::from_utf8_lossy(&["", "-wal"].map(read).concat()).into()
    }

    pub fn run_on_control(&self, sql: &str) {
        rusqlite::Connection::open(self.path(FILE_NAME)).unwrap().execute_batch(sql).unwrap();
    }
}
