//! Those who only look: a client that reads every message back, and a slow follower of the log.

use std::rc::Rc;

use consign_log::{Follower, Segments};
use consign_model::MessageId;

use super::world::World;
use crate::harness::{Cluster, SimDisk, read_content, secs};

impl World {
    /// All that was acknowledged is there, with its content and history, until retention takes it.
    pub async fn read_back(self: Rc<Self>) {
        let acknowledged = self.model.borrow().acknowledged.clone();
        for id in acknowledged {
            if !self.model.borrow().is_gone(id) {
                self.read_message(id).await;
            }
        }
    }

    async fn read_message(&self, id: MessageId) {
        let (node, lines) = (self.cluster.node(id), self.model.borrow().sent[&id].lines);
        let Some(message) = node.message(id).await.unwrap() else {
            return assert!(self.model.borrow().is_gone(id), "{id} was acknowledged and is lost");
        };
        let lines = lines..=self.model.borrow().sent[&id].lines;
        assert!(lines.contains(&message.history.len()), "{id} has lost or gained history");
        if message.state.verdict == consign_model::Verdict::Failed {
            return;
        }
        let content = &message.facts.parts[0].content;
        match read_content(&node, content).await {
            Ok(bytes) => assert!(bytes == *self.model.borrow().sent[&id].bytes, "{id} has changed"),
            Err(error) => self.model.borrow().check_moved(id, content, &error),
        }
        if content.blob().is_some() {
            self.count("blob read back");
        }
    }

    /// It gets each change once and in order, and misses only what retention has dropped.
    pub async fn follow(self: Rc<Self>, shard: usize) {
        let (disk, cursor) = (&self.cluster.logs[shard], &self.cursors[shard]);
        let (process, segments) = (self.cluster.process(), Cluster::segments(disk.clone(), shard));
        let mut follower = Follower::from_sequence(cursor.get());
        loop {
            let enough = self.executor.pick(&[1, 10, 100]);
            let changes = follower.read(&segments, &process.channels[shard].durable, enough).await;
            for logged in changes.unwrap_or_else(|error| panic!("the follower fails: {error}")) {
                assert!(logged.sequence >= cursor.get(), "the follower got a change twice");
                let entry =
                    |sequence| self.model.borrow().logs[shard].get(sequence as usize).copied();
                let expected = entry(logged.sequence).map(|entry| (entry.id, entry.at));
                assert_eq!(
                    Some((logged.change.id, logged.location.head)),
                    expected,
                    "not a durable change"
                );
                if logged.sequence > cursor.get() {
                    let segment = entry(logged.sequence - 1).unwrap().at.segment;
                    let name = Segments::<SimDisk>::file_name(segment);
                    assert!(!disk.names().contains(&name), "the follower skipped part of {name}");
                    self.count("follower overtaken by retention");
                }
                cursor.set(logged.sequence + 1);
            }
            self.executor.sleep(secs(self.executor.pick(&[1, 20, 200]))).await;
        }
    }
}
