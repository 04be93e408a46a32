//! Finds variables in YAML and JSON by their shape, so that it also reads custom resources, Helm values,
//! Compose files, and patches that are embedded as text.

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::problem::Problem;
use clearway_core::secret::mask_text;
use clearway_edit::yaml::{Document, Node};

use super::Reading;
use super::lines::{self, Place};
use super::scope::{Home, Role, Scope, Store, StoreName, Value, Variable};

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
pub(super) fn read(text: &str, place: &Place, reading: &mut Reading) -> Vec<String> {
    let (owner, home) = (String::new(), Home::Unknown);
    documents(text, &Context { place, owner, namespace: None, home, embedding: 0 }, reading)
}

fn documents(text: &str, outer: &Context, reading: &mut Reading) -> Vec<String> {
    let mut named_files = Vec::new();
    for (first_line, text) in split(text) {
        let place = outer.place.inner(first_line, true);
        match Document::parse(text) {
            Ok(document) => {
                let Some(root) = document.root() else { continue };
                named_files.extend(files_named_by(root));
                walk("", root, &Context { place: &place, ..outer.clone() }, reading);
            }
            Err(problem) if outer.embedding == 0 || text.to_lowercase().contains("_proxy") => {
                reading.problems.push(unparsed(problem, text, &place));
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

fn walk(key: &str, node: Node, outer: &Context, reading: &mut Reading) {
    if let Some(text) = node.text() {
        return embedded(key, node, text, outer, reading);
    }
    if let Some(list) = node.items() {
        let list: Vec<_> = list.collect();
        reading.scopes.extend(json_patch(&list, outer));
        if let Some(scope) = listed(key, &list, outer) {
            return reading.scopes.push(scope);
        }
        let rest = list.into_iter().filter(|&item| !patches_variables(item));
        return rest.for_each(|item| walk(key, item, outer, reading));
    }

    let context = outer.within(key, node);
    let mut taken: &[&str] = &[];
    if let Some(store) = store(key, node, &context) {
        reading.stores.push(store);
        taken = &["literals"];
    } else if node.get("envFrom").is_some() || items(node, "env").any(Node::is_mapping) {
        reading.scopes.push(container(node, &context));
        taken = &["env", "envFrom"];
    } else if !matches!(key, "data" | "stringData" | "encryptedData") {
        reading.scopes.extend(keyed(node, &context));
    }
    // A Secret's files may hold passwords, and annotations repeat the object.
    if text_at(node, "kind") != Some("Secret") {
        let skipped = |key: &str| taken.contains(&key) || key == "metadata";
        let pairs = node.pairs().into_iter().filter(|(key, _)| !skipped(key));
        pairs.for_each(|(key, value)| walk(key, value, &context, reading));
    }
}

fn embedded(key: &str, node: Node, text: &str, outer: &Context, reading: &mut Reading) {
    let is_block = node.is_literal_block();
    let place = outer.place.inner(node.line() + usize::from(is_block), is_block);
    let is_yaml = names_variables(key) && text.starts_with("- ")
        || EMBEDDING_KEYS.contains(&key)
        || key.ends_with(".yaml")
        || key.ends_with(".yml");
    if is_yaml && outer.embedding < DEEPEST_EMBEDDING {
        let home = if key.starts_with("patch") { Home::POD } else { Home::Unknown };
        let embedding = outer.embedding + 1;
        documents(text, &Context { place: &place, home, embedding, ..outer.clone() }, reading);
    } else if text.contains('\n') {
        // A script inherits variables that it does not show.
        let scope = lines::read(text, &place, Home::Unknown);
        reading.scopes.push(Scope { owner: outer.owner.clone(), is_partial: true, ..scope });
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

/// Under any other key, a list holds a command's words or a pipeline's parameters.
fn names_variables(key: &str) -> bool {
    key.to_lowercase().contains("env")
}

fn listed(key: &str, list: &[Node], context: &Context) -> Option<Scope> {
    let is_env = names_variables(key);
    let is_for_a_pod = is_env && list.iter().any(|item| item.is_mapping());
    let mut scope = if is_for_a_pod { context.pod_scope() } else { context.scope() };
    let entries = list.iter().filter(|item| is_env || item.get("value").is_some());
    scope.variables.extend(entries.filter_map(|&item| list_entry(item, context)));
    scope.mentions_a_proxy().then(|| if is_env { scope } else { scope.with_keys_as_variables() })
}

fn container(node: Node, context: &Context) -> Scope {
    let mut scope = context.pod_scope();
    scope.variables.extend(items(node, "env").filter_map(|item| list_entry(item, context)));
    scope.imports.extend(items(node, "envFrom").filter_map(|source| {
        let (store, _) = reference(source, "configMapRef", "secretRef")?;
        Some((store, text_at(source, "prefix").unwrap_or_default().to_owned()))
    }));
    scope
}

/// `{name, value}` as Kubernetes has it, or `NAME=value` as Compose does.
fn list_entry(item: Node, context: &Context) -> Option<Variable> {
    if let Some((name, value)) =
        item.text().filter(|text| !text.contains('\n')).and_then(lines::assignment)
    {
        return Some(context.place.variable(item.line(), name, Value::Plain(value.to_owned())));
    }
    let name = item.get("name").filter(|_| item.get("$patch").is_none())?;
    let source =
        item.get("valueFrom").map(|from| reference(from, "configMapKeyRef", "secretKeyRef"));
    let value = match (text_at(item, "value"), source) {
        (Some(text), _) => Value::Plain(text.to_owned()),
        (None, Some(Some((store, node)))) => Value::Key(store, text_at(node, "key")?.to_owned()),
        (None, Some(None)) => Value::Unknown,
        (None, None) if item.pairs().iter().all(|(key, _)| ["name", "value"].contains(key)) => {
            Value::Plain(String::new())
        }
        (None, None) => return None,
    };
    Some(context.place.variable(name.line(), name.text()?, value))
}

fn reference<'d>(node: Node<'d>, plain: &str, secret: &str) -> Option<(StoreName, Node<'d>)> {
    let target = node.get(plain).or_else(|| node.get(secret))?;
    let name = text_at(target, "name")?.to_owned();
    Some((StoreName { is_secret: node.get(plain).is_none(), name }, target))
}

/// The operations of a JSON patch that add to an `env` list, with one scope for each list.
fn json_patch(operations: &[Node], context: &Context) -> Vec<Scope> {
    let mut scopes: Vec<Scope> = Vec::new();
    for &operation in operations.iter().filter(|&&one| patches_variables(one)) {
        let path = text_at(operation, "path").unwrap_or_default();
        let owner = format!("patch of {}", path.rsplit_once('/').map_or(path, |(list, _)| list));
        let variable = operation.get("value").and_then(|value| list_entry(value, context));
        match scopes.iter_mut().find(|scope| scope.owner == owner) {
            Some(scope) => scope.variables.extend(variable),
            None => {
                let variables = variable.into_iter().collect();
                scopes.push(Scope { owner, variables, home: Home::POD, ..context.scope() });
            }
        }
    }
    scopes
}

fn patches_variables(operation: Node) -> bool {
    let path = text_at(operation, "path").filter(|_| operation.get("op").is_some());
    path.and_then(|path| path.rsplit_once('/')).is_some_and(|(list, _)| list.ends_with("/env"))
}

/// A mapping from names to values.
fn keyed(node: Node, context: &Context) -> Option<Scope> {
    let mut scope = context.scope();
    for (key, value) in node.pairs() {
        if Role::of(key).is_none() {
            continue;
        }
        let joined = || Some(value.items()?.filter_map(Node::text).collect::<Vec<_>>().join(","));
        let content =
            match value.get("value").unwrap_or(value).text().map(str::to_owned).or_else(joined) {
                _ if value.is_null() || value.boolean().is_some() => continue,
                Some(text) => Value::Plain(text),
                None if value.get("valueFrom").is_some() => Value::Unknown,
                None => continue,
            };
        scope.variables.push(context.place.variable(value.line(), key, content));
    }
    scope.mentions_a_proxy().then(|| scope.with_keys_as_variables())
}

/// A ConfigMap or Secret, written out or generated by kustomize.
fn store(key: &str, node: Node, context: &Context) -> Option<Store> {
    let (is_secret, named) = match (text_at(node, "kind"), key) {
        (Some(kind @ ("ConfigMap" | "Secret")), _) => (kind == "Secret", node.get("metadata")?),
        (_, "configMapGenerator") => (false, node),
        (_, "secretGenerator") => (true, node),
        _ => return None,
    };
    let mut variables: Vec<_> =
        items(node, "literals").filter_map(|item| list_entry(item, context)).collect();
    for field in ["data", "stringData"] {
        for (name, value) in node.get(field).map(Node::pairs).unwrap_or_default() {
            let text = value.text().filter(|_| !value.is_null()).unwrap_or_default();
            let decoded = || String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
            let text = if is_secret && field == "data" { decoded() } else { Some(text.to_owned()) };
            let content = text.map_or(Value::Unknown, Value::Plain);
            variables.push(context.place.variable(value.line(), name, content));
        }
    }
    for variable in variables.iter_mut().filter(|_| is_secret) {
        if let Value::Plain(text) = &variable.value {
            variable.value = Value::Secret(text.clone());
        }
    }
    let name = StoreName { is_secret, name: text_at(named, "name")?.to_owned() };
    let scope = Scope {
        variables,
        is_partial: node.get("envs").is_some(),
        home: Home::POD,
        ..context.scope()
    };
    Some(Store { name, scope })
}

fn items<'d>(node: Node<'d>, key: &str) -> impl Iterator<Item = Node<'d>> + use<'d> {
    node.get(key).and_then(Node::items).into_iter().flatten()
}

fn text_at<'d>(node: Node<'d>, key: &str) -> Option<&'d str> {
    node.get(key)?.text()
}
