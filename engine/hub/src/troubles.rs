//! What is wrong with the sources and targets, on this hub and on the other nodes of its cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use consign_model::{QueueKey, SmolStr};
use serde::{Deserialize, Serialize};

use crate::hub::Hub;
use crate::state::{ServiceFault, ServiceRole, Sharing};

/// Those of one node.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Troubles {
    pub(crate) faults: Vec<Fault>,
    /// What the latest work of each running source ran into.
    sources: BTreeMap<SmolStr, String>,
    queues: Vec<QueueTrouble>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fault {
    pub role: ServiceRole,
    pub name: SmolStr,
    pub kind: FaultKind,
    text: String,
    /// For showing only, so it need not be exact where the path is not UTF-8.
    pub missing_mount: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FaultKind {
    CannotStart,
    /// Its folder is not known to be the cluster's.
    Unshared,
    CannotWork,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct QueueTrouble {
    target: Option<SmolStr>,
    /// As it is shown.
    queue: String,
    text: String,
}

impl Troubles {
    /// The gravest.
    fn fault(&self, role: ServiceRole, name: &str) -> Option<&Fault> {
        self.faults.iter().find(|fault| fault.role == role && fault.name == name)
    }
}

/// Those of every live node, by its name. A hub that is no node has no name.
pub(crate) struct AllTroubles(BTreeMap<Option<SmolStr>, Troubles>);

impl Hub {
    pub(crate) fn own_troubles(&self) -> Troubles {
        let health = self.health();
        let fault = |role, name: &SmolStr, kind, fault: &ServiceFault| Fault {
            role,
            name: name.clone(),
            kind,
            text: fault.text.clone(),
            missing_mount: fault.missing_mount.as_ref().map(|path| path.display().to_string()),
        };
        let mut faults = Vec::new();
        for (name, text) in &health.failed_sources {
            let cause = ServiceFault { text: text.clone(), missing_mount: None };
            faults.push(fault(ServiceRole::Source, name, FaultKind::CannotStart, &cause));
        }
        for ((role, name), folder) in &health.folders {
            if let Sharing::Unconfirmed(cause) = &folder.sharing {
                faults.push(fault(*role, name, FaultKind::Unshared, cause));
            }
        }
        for ((role, name), cause) in &health.faults {
            faults.push(fault(*role, name, FaultKind::CannotWork, cause));
        }
        let queue = |(queue, text): (&QueueKey, &String)| QueueTrouble {
            target: queue.target().cloned(),
            queue: queue.to_string(),
            text: text.clone(),
        };
        let queues = health.troubled_queues.iter().map(queue).collect();
        Troubles { faults, sources: health.troubled_sources.clone(), queues }
    }

    pub(crate) fn all_troubles(&self) -> AllTroubles {
        let reports = self.cluster().map(|cluster| cluster.reports()).unwrap_or_default();
        let mut all: BTreeMap<_, _> =
            reports.into_iter().map(|(node, it)| (Some(node), it.troubles.clone())).collect();
        all.insert(self.cluster().map(|cluster| cluster.node().into()), self.own_troubles());
        AllTroubles(all)
    }
}

/// What ends the text of a fault that one node has.
pub(crate) fn node_suffix(node: &str) -> String {
    format!(" (on node {node})")
}

impl AllTroubles {
    /// Each with its node.
    pub fn faults(&self) -> impl Iterator<Item = (&str, &Fault)> {
        self.0.iter().flat_map(|(node, troubles)| {
            troubles.faults.iter().map(|fault| (node.as_deref().unwrap_or_default(), fault))
        })
    }

    /// Its text names the nodes that have it.
    pub fn service_fault(&self, role: ServiceRole, name: &str) -> Option<ServiceFault> {
        let text = self.describe(|troubles| Some(troubles.fault(role, name)?.text.clone()))?;
        let mut faults =
            self.faults().map(|(_, it)| it).filter(|it| it.role == role && it.name == name);
        let missing_mount =
            faults.find_map(|fault| fault.missing_mount.as_ref()).map(PathBuf::from);
        Some(ServiceFault { text, missing_mount })
    }

    pub fn of_source(&self, name: &str) -> Option<String> {
        self.describe(|troubles| troubles.sources.get(name).cloned())
    }

    pub fn of_target(&self, name: &str) -> Option<String> {
        self.describe(|troubles| {
            let trouble = troubles.queues.iter().find(|it| it.target.as_deref() == Some(name))?;
            Some(format!("{}: {}", trouble.queue, trouble.text))
        })
    }

    /// What an attempt in the queue that is shown so has last run into, on any node.
    pub fn of_queue(&self, queue: &str) -> Option<String> {
        let mut all = self.0.values().flat_map(|troubles| &troubles.queues);
        all.find(|trouble| trouble.queue == queue).map(|trouble| trouble.text.clone())
    }

    /// Gives each distinct text once.
    fn describe(&self, text_of: impl Fn(&Troubles) -> Option<String>) -> Option<String> {
        let mut nodes_by_text = BTreeMap::<_, Vec<_>>::new();
        for (node, troubles) in &self.0 {
            if let Some(text) = text_of(troubles) {
                nodes_by_text.entry(text).or_default().extend(node.as_deref());
            }
        }
        let with_nodes = |(text, nodes): (String, Vec<&str>)| match nodes[..] {
            [] => text,
            [node] => text + &node_suffix(node),
            _ => format!("{text} (on nodes {})", nodes.join(", ")),
        };
        let texts: Vec<_> = nodes_by_text.into_iter().map(with_nodes).collect();
        (!texts.is_empty()).then(|| texts.join(". "))
    }
}
