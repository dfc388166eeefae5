//! Joins the main file and the included ones into one tree.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::tree::{Data, Node};
use crate::edit::Section;
use crate::includes;
use crate::problem::{ConfigError, Problem};
use crate::texts::{MAIN_FILE, Texts, path_of};

pub(crate) struct Joined {
    pub root: Rc<Node>,
    /// The files' names, which [`Node::file`] counts.
    pub names: Vec<String>,
    /// What was left out of the tree, and why.
    pub problems: Vec<Problem>,
}

/// Fails if a file is not TOML, since all that refer to its entries would seem wrong too.
pub(crate) fn join(texts: &Texts, path: &Path) -> Result<Joined, ConfigError> {
    let mut joiner = Joiner { path, names: Vec::new(), problems: Vec::new() };
    let mut roots = Vec::new();
    let mut routes = 0;
    for (file, (name, text)) in texts.in_order(path).into_iter().enumerate() {
        joiner.names.push(name.to_owned());
        match super::document(text, &path_of(path, name)) {
            Ok(document) => {
                let root = Node::root_of_file(document.as_table(), text, file, routes);
                routes += root.child(Section::Routes.name()).map_or(0, |it| it.elements().len());
                roots.push(root);
            }
            Err(problem) => joiner.problems.push(problem.within(name)),
        }
    }
    if !joiner.problems.is_empty() {
        return Err(ConfigError { problems: joiner.problems });
    }
    let root = joiner.root(&roots);
    Ok(Joined { root, names: joiner.names, problems: joiner.problems })
}

struct Joiner<'a> {
    path: &'a Path,
    names: Vec<String>,
    problems: Vec<Problem>,
}

impl Joiner<'_> {
    fn root(&mut self, roots: &[Rc<Node>]) -> Rc<Node> {
        let mut entries = Vec::new();
        for (key, node) in roots.iter().flat_map(|root| root.entries()) {
            if key == includes::KEY && self.names[node.file] != MAIN_FILE {
                self.refuse(node, "only the main file can include others; move it there".into());
            } else if !Section::ALL.iter().any(|section| section.name() == key) {
                entries.push((key.clone(), node.clone()));
            }
        }
        for section in Section::ALL {
            let parts: Vec<_> =
                roots.iter().filter_map(|root| root.child(section.name())).collect();
            entries.extend(self.section(section, &parts).map(|it| (section.name().to_owned(), it)));
        }
        Node::top(entries)
    }

    fn section(&mut self, section: Section, parts: &[&Rc<Node>]) -> Option<Rc<Node>> {
        let (first, others) = parts.split_first()?;
        if others.is_empty() || !section.has_entries() {
            for other in others {
                self.refuse_repeat(other, first);
            }
            return Some(Rc::clone(first));
        }
        let mut routes = Vec::new();
        let mut entries = Vec::new();
        let mut firsts: HashMap<&str, &Rc<Node>> = HashMap::new();
        for part in parts {
            match (&part.data, section) {
                (Data::List(more), Section::Routes) => routes.extend(more.iter().cloned()),
                (_, Section::Routes) => {
                    self.refuse(part, "write each route under its own [[routes]] heading".into());
                }
                (Data::Table(more), _) => {
                    for (name, entry) in more {
                        let first = *firsts.entry(name).or_insert(entry);
                        match Rc::ptr_eq(first, entry) {
                            true => entries.push((name.clone(), entry.clone())),
                            false => self.refuse_repeat(entry, first),
                        }
                    }
                }
                _ => {
                    let heading = format!("[{}.NAME]", section.name());
                    self.refuse(part, format!("write each entry under its own {heading} heading"));
                }
            }
        }
        let is_list = section == Section::Routes;
        Some(first.with_data(if is_list { Data::List(routes) } else { Data::Table(entries) }))
    }

    fn refuse_repeat(&mut self, repeat: &Node, first: &Node) {
        let file = path_of(self.path, &self.names[first.file]);
        let place = format!("{}:{}", file.display(), first.line);
        self.refuse(repeat, format!("is also defined at {place}; keep it in one file"));
    }

    fn refuse(&mut self, node: &Node, message: String) {
        self.problems.push(Problem::at(self.path, &self.names[node.file], node, message));
    }
}
