//! Finds variables in YAML and JSON by their shape, so that it also reads custom resources, Helm values,
//! Compose files, and patches that are embedded as text.

mod shapes;

use std::borrow::Cow;
use std::sync::LazyLock;

use clearway_core::problem::Problem;
use clearway_core::redact::mask_text;
use clearway_edit::yaml::{Document, Node};
use regex::Regex;

use self::shapes::{
    container, items, json_patch, keyed, listed, names_variables, patches_variables, store, text_at,
};
use super::Linter;
use super::lines::{self, Place};
use super::scope::{Home, Scope};

/// The keys whose text is itself YAML, besides those named like a YAML file.
const EMBEDDING_KEYS: [&str; 5] =
    ["patch", "patchesStrategicMerge", "values", "valuesContent", "valuesYaml"];
/// Real files embed twice at most: a patch of a HelmRelease that has a patch.
const DEEPEST_EMBEDDING: usize = 4;

/// What is known of a node from the way to it.
#[derive(Clone)]
struct Context<'p> {
    place: &'p Place,
    owner: String,
    namespace: Option<String>,
    home: Home,
    embedding: usize,
}

/// Reads every document of `text`. Returns the files that a kustomization among them names.
pub(super) fn read(text: &str, place: &Place, linter: &mut Linter) -> Vec<String> {
    let (owner, home) = (String::new(), Home::Unknown);
    documents(
        &as_yaml(text),
        &Context { place, owner, namespace: None, home, embedding: 0 },
        linter,
    )
}

/// Drops what YAML cannot read and no variable needs: the fence that pasted text brings along, and the
/// surrogates in which JSON spells an emoji.
fn as_yaml(text: &str) -> Cow<'_, str> {
    static FOREIGN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?m)^```[a-z]*$|\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}").ok()
    });
    FOREIGN.as_ref().map_or(text.into(), |foreign| foreign.replace_all(text, ""))
}

fn documents(text: &str, outer: &Context, linter: &mut Linter) -> Vec<String> {
    let mut named_files = Vec::new();
    for (first_line, text) in split(text) {
        let place = outer.place.inner(first_line, true);
        match Document::parse(text) {
            Ok(document) => {
                let Some(root) = document.root() else { continue };
                named_files.extend(files_named_by(root));
                walk("", root, &Context { place: &place, ..outer.clone() }, linter);
            }
            Err(problem) if outer.embedding == 0 || text.to_lowercase().contains("_proxy") => {
                linter.problems.push(unparsed(problem, text, &place));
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

fn unparsed(problem: Problem, text: &str, place: &Place) -> Problem {
    let advice = match text.contains("{{") {
        true => "if it is a template, lint what it renders: helm template . | clearway lint -",
        false => "this document was not linted",
    };
    let last_line = text.lines().count();
    Problem {
        file: Some(place.file.to_string()),
        line: place.line(problem.line.unwrap_or(1).min(last_line)),
        column: None,
        message: format!("{}; {advice}", mask_text(&problem.message)),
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

fn walk(key: &str, node: Node, outer: &Context, linter: &mut Linter) {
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
    if let Some(store) = store(key, node, &context) {
        linter.stores.push(store);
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

fn embedded(key: &str, node: Node, text: &str, outer: &Context, linter: &mut Linter) {
    let is_block = node.is_literal_block();
    let place = outer.place.inner(node.line() + usize::from(is_block), is_block);
    let is_yaml = names_variables(key) && text.starts_with("- ")
        || EMBEDDING_KEYS.contains(&key)
        || key.ends_with(".yaml")
        || key.ends_with(".yml");
    if is_yaml && outer.embedding < DEEPEST_EMBEDDING {
        let home = if key.starts_with("patch") { Home::POD } else { Home::Unknown };
        let embedding = outer.embedding + 1;
        documents(text, &Context { place: &place, home, embedding, ..outer.clone() }, linter);
    } else if text.contains('\n') {
        // A script inherits variables that it does not show.
        let scope = lines::read(text, &place, Home::Unknown);
        linter.scopes.push(Scope { owner: outer.owner.clone(), is_partial: true, ..scope });
    }
}

impl Context<'_> {
    fn scope(&self) -> Scope {
        Scope { namespace: self.namespace.clone(), ..Scope::new(&self.owner, self.home.clone()) }
    }

    fn pod_scope(&self) -> Scope {
        let home = if self.home == Home::Unknown { Home::POD } else { self.home.clone() };
        Scope { home, ..self.scope() }
    }

    fn within(&self, key: &str, node: Node) -> Self {
        let mut inner = self.clone();
        if let Some((kind, metadata)) = text_at(node, "kind").zip(node.get("metadata")) {
            inner.owner =
                format!("{kind} {}", text_at(metadata, "name").unwrap_or("without a name"));
            inner.namespace = text_at(metadata, "namespace").map(str::to_owned);
        }
        if node.get("containers").is_some() {
            let all = items(node, "containers").chain(items(node, "initContainers"));
            let ports = all.flat_map(|container| items(container, "ports"));
            inner.home = Home::Pod {
                ports: ports
                    .filter_map(|port| text_at(port, "containerPort")?.parse().ok())
                    .collect(),
                on_host_network: node.get("hostNetwork").and_then(Node::boolean) == Some(true),
            };
        }
        if let Some(name) = text_at(node, "name").filter(|_| key.ends_with("ontainers")) {
            let comma = if inner.owner.is_empty() { "" } else { ", " };
            inner.owner += &format!("{comma}container {name}");
        }
        inner
    }
}
