//! A parsed document whose nodes know where they are in the text.

use std::collections::HashMap;
use std::ops::Range;

use clearway_core::Problem;

use super::PathSegment;
use super::events::{EventKind, Events, ParseEvent, ScalarStyle};
use super::go_syntax::Substituted;

/// Both limits count aliases as expanded. A kubeconfig has about 30 nodes a cluster, 8 levels deep.
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 100;
/// A text counts as one more node for each such number of bytes, since an alias copies all of it.
const NODE_BYTES: usize = 64;
const MERGE_KEY: &str = "<<";
const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// A parsed YAML or JSON document.
pub struct Document<'t> {
    pub(super) text: &'t str,
    nodes: Vec<NodeData>,
}

/// A scalar, list, mapping or alias in a [`Document`].
#[derive(Clone, Copy)]
pub struct Node<'d> {
    pub(super) document: &'d Document<'d>,
    index: usize,
}

struct NodeData {
    kind: NodeKind,
    range: Range<usize>,
    line: usize,
    is_flow: bool,
    /// For a mapping, keys and values by turns.
    children: Vec<usize>,
    size: usize,
    depth: usize,
}

pub(super) enum NodeKind {
    Scalar(String, ScalarStyle),
    List,
    Mapping,
    Alias(usize),
}

impl<'t> Document<'t> {
    /// Reads the first document, and like Go ignores any others.
    pub fn parse(text: &'t str) -> Result<Self, Problem> {
        let mut document = Self { text, nodes: Vec::new() };
        let (mut anchors, mut open) = (HashMap::new(), Vec::new());
        let input = Substituted::new(text);
        for event in Events::new(&input.text) {
            let ParseEvent { data, anchor, range, line } = event.map_err(|error| {
                Problem::new(error.message).at_offset(text, input.offset(error.offset))
            })?;
            let range = input.offset(range.start)..input.offset(range.end);
            let problem = |message| Problem::new(message).at_offset(text, range.start);
            let (kind, is_flow) = match data {
                EventKind::DocumentEnd => break,
                EventKind::Other => continue,
                EventKind::CollectionEnd => {
                    if let Some(index) = open.pop() {
                        document.close(index, range.end);
                        document.add_child(open.last(), index)?;
                    }
                    continue;
                }
                EventKind::Scalar(value, style) => {
                    (NodeKind::Scalar(input.value(value, style), style), false)
                }
                EventKind::Alias(name) => match anchors.get(&name) {
                    None => return Err(problem("this alias has no anchor before it")),
                    Some(target) if open.contains(target) => {
                        return Err(problem("this alias is inside its own anchor"));
                    }
                    Some(&target) => (NodeKind::Alias(target), false),
                },
                EventKind::ListStart { is_flow } => (NodeKind::List, is_flow),
                EventKind::MappingStart { is_flow } => (NodeKind::Mapping, is_flow),
            };
            let is_collection = matches!(kind, NodeKind::List | NodeKind::Mapping);
            let index = document.add(kind, range, line, is_flow);
            anchors.extend(anchor.map(|name| (name, index)));
            if !is_collection {
                document.add_child(open.last(), index)?;
            } else if open.len() < MAX_DEPTH {
                open.push(index);
            } else {
                return Err(document.too_deep(index));
            }
        }
        Ok(document)
    }

    /// `None` if the document is empty.
    pub fn root(&self) -> Option<Node<'_>> {
        self.nodes().next().filter(|root| !root.is_null())
    }

    pub(super) fn find(&self, segments: &[PathSegment]) -> Option<Node<'_>> {
        self.root()?.find(segments)
    }

    /// Every node, in the order of the text.
    pub(super) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).map(|index| Node { document: self, index })
    }

    fn add(&mut self, kind: NodeKind, whole: Range<usize>, line: usize, is_flow: bool) -> usize {
        let (size, depth) = match &kind {
            &NodeKind::Alias(target) => (self.nodes[target].size, self.nodes[target].depth),
            NodeKind::Scalar(text, _) => (1 + text.len() / NODE_BYTES, 1),
            _ => (1, 1),
        };
        let written = self.text.get(whole.clone()).unwrap_or_default();
        let content = without_properties(written);
        let properties = &written[..written.len() - content.len()];
        let start = whole.start + properties.len();
        let range = start..start + content.trim_end_matches(is_blank).len();
        let line = line + properties.matches('\n').count();
        self.nodes.push(NodeData { kind, range, line, is_flow, children: Vec::new(), size, depth });
        self.nodes.len() - 1
    }

    /// For a block, the parser's `end` is where the next token begins.
    fn close(&mut self, index: usize, end: usize) {
        let NodeData { children, is_flow, range, .. } = &self.nodes[index];
        let last = children.last().filter(|_| !is_flow);
        let end = last.map_or(end, |&last| self.nodes[last].range.end).max(range.start);
        self.nodes[index].range.end = end;
    }

    fn add_child(&mut self, parent: Option<&usize>, child: usize) -> Result<(), Problem> {
        let Some(&parent) = parent else { return Ok(()) };
        let NodeData { size, depth, .. } = self.nodes[child];
        let parent = &mut self.nodes[parent];
        parent.children.push(child);
        parent.size += size;
        parent.depth = parent.depth.max(depth + 1);
        if parent.size > MAX_NODES {
            let message = format!("this holds more than {MAX_NODES} values, aliases included");
            return Err(self.problem(child, message));
        }
        if parent.depth > MAX_DEPTH { Err(self.too_deep(child)) } else { Ok(()) }
    }

    fn too_deep(&self, index: usize) -> Problem {
        self.problem(index, format!("this is nested more than {MAX_DEPTH} levels deep"))
    }

    fn problem(&self, index: usize, message: String) -> Problem {
        Problem::new(message).at_offset(self.text, self.nodes[index].range.start)
    }
}

impl<'d> Node<'d> {
    pub fn line(self) -> usize {
        self.data().line
    }

    /// The value of a key, unless that is null. As in Go's reader, the last mention wins, even where
    /// that is a merge key.
    pub fn get(self, key: &str) -> Option<Self> {
        self.lookup(key).filter(|value| !value.is_null())
    }

    /// A scalar's text.
    pub fn text(self) -> Option<&'d str> {
        match self.resolved().kind() {
            NodeKind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// A truth value, in any spelling of YAML 1.1.
    pub fn boolean(self) -> Option<bool> {
        boolean(self.plain()?)
    }

    /// A list's items.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        matches!(self.resolved().kind(), NodeKind::List).then(|| self.resolved().children())
    }

    /// A mapping's keys and values, merged ones included, in the order of the text.
    pub fn pairs(self) -> Vec<(&'d str, Self)> {
        let mut pairs = Vec::new();
        for entry in self.resolved().entries() {
            match Self::merged(entry) {
                Some(mappings) => pairs.extend(mappings.into_iter().rev().flat_map(Self::pairs)),
                None => pairs.extend(entry.0.text().map(|key| (key, entry.1))),
            }
        }
        pairs
    }

    /// Whether this is a `|` block, whose text has the same lines as the file after [`Self::line`].
    pub fn is_literal_block(self) -> bool {
        matches!(self.kind(), NodeKind::Scalar(_, ScalarStyle::Literal))
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.resolved().kind(), NodeKind::Mapping)
    }

    pub fn is_null(self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub(super) fn find(self, segments: &[PathSegment]) -> Option<Self> {
        segments.iter().try_fold(self, |node, segment| match segment {
            PathSegment::Key(key) => node.get(key),
            PathSegment::Named(name) => node.items()?.find(|item| item.name() == Some(name)),
        })
    }

    pub(super) fn name(self) -> Option<&'d str> {
        self.get("name")?.text()
    }

    /// The keys and values that are written in this very mapping.
    pub(super) fn entries(self) -> impl DoubleEndedIterator<Item = (Self, Self)> {
        let children =
            if let NodeKind::Mapping = self.kind() { &self.data().children[..] } else { &[] };
        children.chunks_exact(2).map(move |pair| (self.at(pair[0]), self.at(pair[1])))
    }

    /// The mappings that an entry merges in, strongest first.
    pub(super) fn merged((key, value): (Self, Self)) -> Option<Vec<Self>> {
        (key.plain() == Some(MERGE_KEY))
            .then(|| value.items().map_or_else(|| vec![value], Iterator::collect))
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.data().children.iter().map(move |&index| self.at(index))
    }

    pub(super) fn resolved(self) -> Self {
        if let NodeKind::Alias(target) = self.kind() { self.at(*target) } else { self }
    }

    pub(super) fn kind(self) -> &'d NodeKind {
        &self.data().kind
    }

    /// Its own text, with its quotes or brackets, and without its anchor and tag.
    pub(super) fn range(self) -> Range<usize> {
        self.data().range.clone()
    }

    /// Whether this is a `|` or `>` block, whose value may take in the line ends after it.
    pub(super) fn is_block_scalar(self) -> bool {
        matches!(self.kind(), NodeKind::Scalar(_, ScalarStyle::Literal | ScalarStyle::Folded))
    }

    /// Whether this is a collection in brackets.
    pub(super) fn is_flow(self) -> bool {
        self.data().is_flow
    }

    /// Whether this is a value that is left out, and so has no place of its own in the text.
    pub(super) fn is_blank(self) -> bool {
        matches!(self.kind(), NodeKind::Scalar(text, ScalarStyle::Plain) if text.is_empty())
    }

    pub(super) fn index(self) -> usize {
        self.index
    }

    fn lookup(self, wanted: &str) -> Option<Self> {
        self.resolved().entries().rev().find_map(|(key, value)| match Self::merged((key, value)) {
            Some(mappings) => mappings.into_iter().find_map(|mapping| mapping.lookup(wanted)),
            None => (key.text() == Some(wanted)).then_some(value),
        })
    }

    pub(super) fn plain(self) -> Option<&'d str> {
        match self.resolved().kind() {
            NodeKind::Scalar(text, ScalarStyle::Plain) => Some(text),
            _ => None,
        }
    }

    fn data(self) -> &'d NodeData {
        &self.document.nodes[self.index]
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }
}

pub(super) fn boolean(plain: &str) -> Option<bool> {
    match plain.to_ascii_lowercase().as_str() {
        "true" | "yes" | "y" | "on" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        _ => None,
    }
}

/// A node's text without the anchor and tag at its start, and the comments after those.
fn without_properties(mut text: &str) -> &str {
    loop {
        let rest = match text.as_bytes().first() {
            Some(b'&') => text[1..]
                .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c)),
            Some(b'!') => text.trim_start_matches(|c| !is_blank(c)),
            Some(b'#') => text.trim_start_matches(|c| !LINE_BREAKS.contains(&c)),
            _ => return text,
        };
        text = rest.trim_start_matches(is_blank);
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t') || LINE_BREAKS.contains(&c)
}
