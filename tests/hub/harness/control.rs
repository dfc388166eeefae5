//! A look into a hub's control store.

use std::sync::Arc;

use consign_control::{Collection, Control, FILE_NAME, SqliteStore};

use super::Hub;

impl Hub {
    pub fn control(&self) -> Control {
        match &self.cluster {
            Some(cluster) => Control::new(Arc::new(cluster.control_store())),
            None => Control::new(Arc::new(SqliteStore::open(&self.path("")).unwrap())),
        }
    }

    pub fn records(&self, collection: Collection) -> usize {
        self.control().store().list(collection).unwrap().len()
    }

    /// All that its files hold, deleted records included. Of a cluster, what its records decrypt to.
    pub fn control_text(&self) -> String {
        if self.cluster.is_some() {
            let control = self.control();
            let records = Collection::BACKED_UP.map(|it| control.store().list(it).unwrap());
            let audit =
                format!("{:?}", control.store().audit(None, None, 1000).unwrap()).into_bytes();
            let values = records.into_iter().flatten().map(|it| it.1).chain([audit]);
            return String::from_utf8_lossy(&Vec::from_iter(values.flatten())).into();
        }
        let read = |ending| std::fs::read(self.path(format!("{FILE_NAME}{ending}"))).unwrap();
        String::from_utf8_lossy(&["", "-wal"].map(read).concat()).into()
    }

    pub fn run_on_control(&self, sql: &str) {
        rusqlite::Connection::open(self.path(FILE_NAME)).unwrap().execute_batch(sql).unwrap();
    }
}
