//! A parsed document whose nodes know where they are in the text.

use std::borrow::Cow;
use std::collections::HashMap;

use clearway_core::problem::Problem;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Span};

use super::Step;

/// Both limits count aliases as expanded. A kubeconfig has about 30 nodes a cluster, 8 levels deep.
const MOST_NODES: usize = 1_000_000;
const DEEPEST: usize = 100;
/// A text counts as one more node for each such number of bytes, since an alias copies all of it.
const NODE_BYTES: usize = 64;
const MERGE_KEY: &str = "<<";

pub struct Document<'t> {
    pub(super) text: &'t str,
    nodes: Vec<Stored<'t>>,
}

#[derive(Clone, Copy)]
pub struct Node<'d> {
    pub(super) document: &'d Document<'d>,
    index: usize,
}

struct Stored<'t> {
    kind: Kind<'t>,
    span: Span,
    /// For a mapping, keys and values by turns.
    children: Vec<usize>,
    size: usize,
    depth: usize,
}

pub(super) enum Kind<'t> {
    Scalar(Cow<'t, str>, ScalarStyle),
    List,
    Mapping,
    Alias(usize),
}

impl<'t> Document<'t> {
    /// Reads the first document, and like Go ignores any others.
    pub fn parse(text: &'t str) -> Result<Self, Problem> {
        let mut document = Self { text, nodes: Vec::new() };
        let mut anchors = HashMap::new();
        let mut open: Vec<(usize, usize)> = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| problem(error.info(), *error.marker()))?;
            let (index, anchor) = match event {
                Event::DocumentEnd => break,
                Event::Scalar(value, style, anchor, _) => {
                    (document.add(Kind::Scalar(value, style), span), anchor)
                }
                Event::Alias(anchor) => {
                    let target = anchors.get(&anchor).copied();
                    let circular = || problem("this alias is inside its own anchor", span.start);
                    (document.add(Kind::Alias(target.ok_or_else(circular)?), span), 0)
                }
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == DEEPEST => {
                    return Err(too_deep(span.start));
                }
                Event::SequenceStart(anchor, _) => {
                    open.push((document.add(Kind::List, span), anchor));
                    continue;
                }
                Event::MappingStart(anchor, _) => {
                    open.push((document.add(Kind::Mapping, span), anchor));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some((index, anchor)) = open.pop() else { continue };
                    document.nodes[index].span.end = span.start;
                    (index, anchor)
                }
                _ => continue,
            };
            if anchor != 0 {
                anchors.insert(anchor, index);
            }
            if let Some(&(parent, _)) = open.last() {
                document.adopt(parent, index)?;
            }
        }
        Ok(document)
    }

    /// `None` if the document is empty.
    pub fn root(&self) -> Option<Node<'_>> {
        self.nodes().next().filter(|root| !root.is_null())
    }

    pub(super) fn find(&self, steps: &[Step]) -> Option<Node<'_>> {
        self.root()?.find(steps)
    }

    /// Every node, in the order of the text.
    pub(super) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).map(|index| Node { document: self, index })
    }

    fn add(&mut self, kind: Kind<'t>, span: Span) -> usize {
        let (size, depth) = match &kind {
            &Kind::Alias(target) => (self.nodes[target].size, self.nodes[target].depth),
            Kind::Scalar(text, _) => (1 + text.len() / NODE_BYTES, 1),
            _ => (1, 1),
        };
        self.nodes.push(Stored { kind, span, children: Vec::new(), size, depth });
        self.nodes.len() - 1
    }

    fn adopt(&mut self, parent: usize, child: usize) -> Result<(), Problem> {
        let Stored { size, depth, span, .. } = self.nodes[child];
        let parent = &mut self.nodes[parent];
        parent.children.push(child);
        parent.size += size;
        parent.depth = parent.depth.max(depth + 1);
        if parent.size > MOST_NODES {
            let message = format!("this holds more than {MOST_NODES} values, aliases included");
            return Err(problem(&message, span.start));
        }
        if parent.depth > DEEPEST { Err(too_deep(span.start)) } else { Ok(()) }
    }
}

impl<'d> Node<'d> {
    pub fn line(self) -> usize {
        self.span().start.line()
    }

    /// The value of a key, unless that is null. As in Go's reader, the last mention wins, even where
    /// that is a merge key.
    pub fn get(self, key: &str) -> Option<Self> {
        self.lookup(key).filter(|value| !value.is_null())
    }

    /// A scalar's text.
    pub fn text(self) -> Option<&'d str> {
        match self.resolved().kind() {
            Kind::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// A truth value, in any spelling of YAML 1.1.
    pub fn boolean(self) -> Option<bool> {
        boolean(self.plain()?)
    }

    /// A list's items.
    pub fn items(self) -> Option<impl Iterator<Item = Self>> {
        matches!(self.resolved().kind(), Kind::List).then(|| self.resolved().children())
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
        matches!(self.kind(), Kind::Scalar(_, ScalarStyle::Literal))
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.resolved().kind(), Kind::Mapping)
    }

    pub fn is_null(self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub(super) fn find(self, steps: &[Step]) -> Option<Self> {
        steps.iter().try_fold(self, |node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Named(name) => node.items()?.find(|item| item.name() == Some(name)),
        })
    }

    pub(super) fn name(self) -> Option<&'d str> {
        self.get("name")?.text()
    }

    /// The keys and values that are written in this very mapping.
    pub(super) fn entries(self) -> impl DoubleEndedIterator<Item = (Self, Self)> {
        let children =
            if let Kind::Mapping = self.kind() { &self.stored().children[..] } else { &[] };
        children.chunks_exact(2).map(move |pair| (self.at(pair[0]), self.at(pair[1])))
    }

    /// The mappings that an entry merges in, strongest first.
    pub(super) fn merged((key, value): (Self, Self)) -> Option<Vec<Self>> {
        (key.plain() == Some(MERGE_KEY))
            .then(|| value.items().map_or_else(|| vec![value], Iterator::collect))
    }

    pub(super) fn children(self) -> impl Iterator<Item = Self> {
        self.stored().children.iter().map(move |&index| self.at(index))
    }

    pub(super) fn resolved(self) -> Self {
        if let Kind::Alias(target) = self.kind() { self.at(*target) } else { self }
    }

    pub(super) fn kind(self) -> &'d Kind<'d> {
        &self.stored().kind
    }

    /// A collection's span ends before its closing bracket, or at whatever follows a block.
    pub(super) fn span(self) -> Span {
        self.stored().span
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

    fn plain(self) -> Option<&'d str> {
        match self.resolved().kind() {
            Kind::Scalar(text, ScalarStyle::Plain) => Some(text),
            _ => None,
        }
    }

    fn stored(self) -> &'d Stored<'d> {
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

fn too_deep(at: Marker) -> Problem {
    problem(&format!("this is nested more than {DEEPEST} levels deep"), at)
}

fn problem(message: &str, at: Marker) -> Problem {
    Problem { column: Some(at.col() + 1), ..Problem::new(message).at_line(at.line()) }
}
