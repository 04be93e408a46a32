//! Finds variables in YAML and JSON by their shape, so that it also reads custom resources, Helm values,
//! Compose files, and patches that are embedded as text.

mod shapes;

use std::borrow::Cow;
use std::sync::LazyLock;

use clearway_core::Problem;
use clearway_core::redact::mask_text;
use clearway_edit::yaml::{Document, Node};
use regex::Regex;

use self::shapes::{
    NodeContext, container, items, json_patch, keyed, listed, names_variables, object,
    patches_variables, text_at,
};
use super::Linter;
use super::lines::{self, SourceLocation};
use super::scope::{RunsOn, VariableSet};
use crate::explain::pattern;

/// The keys whose text is itself YAML, besides those named like a YAML file.
const EMBEDDING_KEYS: [&str; 5] =
    ["patch", "patchesStrategicMerge", "values", "valuesContent", "valuesYaml"];
/// Real files embed twice at most: a patch of a HelmRelease that has a patch.
const MAX_EMBEDDING_DEPTH: usize = 4;

/// Reads every document of `text`. Returns the files that a kustomization among them names.
pub(super) fn read(text: &str, location: &SourceLocation, linter: &mut Linter) -> Vec<String> {
    let (owner, runs_on) = (String::new(), RunsOn::Unknown);
    let context = NodeContext { location, owner, namespace: None, runs_on, embedding: 0 };
    documents(&as_yaml(text), &context, linter)
}

/// Drops what YAML cannot read and no variable needs: the fence that pasted text brings along, and the
/// surrogates in which JSON spells an emoji.
fn as_yaml(text: &str) -> Cow<'_, str> {
    static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?m)^```[a-z]*$|\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}")
    });
    FOREIGN.replace_all(text, "")
}

fn documents(text: &str, outer: &NodeContext, linter: &mut Linter) -> Vec<String> {
    let mut named_files = Vec::new();
    for (first_line, text) in split(text) {
        let location = outer.location.inner(first_line, true);
        match Document::parse(text) {
            Ok(document) => {
                let Some(root) = document.root() else { continue };
                named_files.extend(files_named_by(root));
                walk("", root, &NodeContext { location: &location, ..outer.clone() }, linter);
            }
            Err(problem) if outer.embedding == 0 || text.to_lowercase().contains("_proxy") => {
                linter.problems.push(unparsed(problem, text, &location));
            }
            Err(_) => {}
        }
    }
    named_files
}

/// Cuts at each `---`, so that one broken document does not take the later ones with it.
fn split(text: &str) -> Vec<(usize, &str)> {
    let (mut parts, mut start, mut first_line, mut offset) = (Vec::new(), 0, 1, 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        let after_marker = line.strip_prefix("---");
        let is_marker =
            after_marker.is_some_and(|rest| rest.chars().take(1).all(char::is_whitespace));
        let earlier = &text[start..offset];
        if is_marker && !earlier.lines().all(|line| line.is_empty() || line.starts_with(['%', '#']))
        {
            parts.push((first_line, earlier));
            (start, first_line) = (offset, number);
        }
        offset += line.len();
    }
    parts.push((first_line, &text[start..]));
    parts
}

fn unparsed(problem: Problem, text: &str, location: &SourceLocation) -> Problem {
    let advice = if text.contains("{{") {
        "If it is a template, lint its output: helm template . | clearway lint -"
    } else {
        "This document was not linted."
    };
    let last_line = text.lines().count();
    Problem {
        file: Some(location.file.to_string()),
        line: location.line(problem.line.unwrap_or(1).min(last_line)),
        column: None,
        message: format!("{}. {advice}", mask_text(problem.message.trim_end_matches('.'))),
    }
}

fn files_named_by(root: Node) -> Vec<String> {
    let patches = ["patches", "patchesJson6902"].into_iter().flat_map(|key| items(root, key));
    let paths = patches.filter_map(|patch| text_at(patch, "path"));
    let merged = items(root, "patchesStrategicMerge").filter_map(Node::text);
    let generated = items(root, "configMapGenerator").flat_map(|one| items(one, "envs"));
    let all = paths.chain(merged).chain(generated.filter_map(Node::text));
    let is_kustomization =
        text_at(root, "apiVersion").is_none_or(|api| api.starts_with("kustomize.c"));
    all.filter(|path| is_kustomization && !path.contains(['\n', '{'])).map(str::to_owned).collect()
}

fn walk(key: &str, node: Node, outer: &NodeContext, linter: &mut Linter) {
    if let Some(text) = node.text() {
        return embedded(key, node, text, outer, linter);
    }
    if let Some(list) = node.items() {
        let list: Vec<_> = list.collect();
        linter.scopes.extend(json_patch(&list, outer));
        if let Some(scope) = listed(key, &list, outer) {
            return linter.scopes.push(scope);
        }
        let rest = list.into_iter().filter(|&item| !patches_variables(item));
        return rest.for_each(|item| walk(key, item, outer, linter));
    }

    let context = outer.within(key, node);
    let mut taken: &[&str] = &[];
    if let Some(object) = object(key, node, &context) {
        linter.objects.push(object);
        taken = &["literals"];
    } else if node.get("envFrom").is_some() || items(node, "env").any(Node::is_mapping) {
        linter.scopes.push(container(node, &context));
        taken = &["env", "envFrom"];
    } else if !matches!(key, "data" | "stringData" | "encryptedData") {
        linter.scopes.extend(keyed(node, &context));
    }
    // A Secret's files may hold passwords, and annotations repeat the object.
    if text_at(node, "kind") != Some("Secret") {
        let skipped = |key: &str| taken.contains(&key) || key == "metadata";
        let pairs = node.pairs().into_iter().filter(|(key, _)| !skipped(key));
        pairs.for_each(|(key, value)| walk(key, value, &context, linter));
    }
}

fn embedded(key: &str, node: Node, text: &str, outer: &NodeContext, linter: &mut Linter) {
    let is_block = node.is_literal_block();
    let location = outer.location.inner(node.line() + usize::from(is_block), is_block);
    let is_yaml = names_variables(key) && text.starts_with("- ")
        || EMBEDDING_KEYS.contains(&key)
        || key.ends_with(".yaml")
        || key.ends_with(".yml");
    if is_yaml && outer.embedding < MAX_EMBEDDING_DEPTH {
        let runs_on = if key.starts_with("patch") { RunsOn::POD } else { RunsOn::Unknown };
        let embedding = outer.embedding + 1;
        let context = NodeContext { location: &location, runs_on, embedding, ..outer.clone() };
        documents(text, &context, linter);
    } else if text.contains('\n') {
        // A script inherits variables that it does not show.
        let scope = lines::read(text, &location, RunsOn::Unknown);
        linter.scopes.push(VariableSet { owner: outer.owner.clone(), is_partial: true, ..scope });
    }
}
