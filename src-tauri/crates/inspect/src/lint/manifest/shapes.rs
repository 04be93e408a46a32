//! The shapes in which YAML holds variables.

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_edit::yaml::Node;

use crate::lint::lines::SourceLocation;
use crate::lint::scope::{
    ConfigObject, LintVariable, ObjectRef, ProxyVar, RunsOn, VariableSet, VariableValue,
};

/// What a node inherits from the nodes above it.
#[derive(Clone)]
pub(super) struct NodeContext<'p> {
    pub(super) location: &'p SourceLocation,
    pub(super) owner: String,
    pub(super) namespace: Option<String>,
    pub(super) runs_on: RunsOn,
    pub(super) embedding: usize,
}

impl NodeContext<'_> {
    pub(super) fn scope(&self) -> VariableSet {
        let Self { owner, namespace, runs_on, .. } = self.clone();
        VariableSet { owner, namespace, runs_on, ..VariableSet::default() }
    }

    pub(super) fn pod_scope(&self) -> VariableSet {
        let runs_on =
            if self.runs_on == RunsOn::Unknown { RunsOn::POD } else { self.runs_on.clone() };
        VariableSet { runs_on, ..self.scope() }
    }

    pub(super) fn within(&self, key: &str, node: Node) -> Self {
        let mut inner = self.clone();
        if let Some((kind, metadata)) = text_at(node, "kind").zip(node.get("metadata")) {
            inner.owner =
                format!("{kind} {}", text_at(metadata, "name").unwrap_or("without a name"));
            inner.namespace = text_at(metadata, "namespace").map(str::to_owned);
        }
        if node.get("containers").is_some() {
            let all = items(node, "containers").chain(items(node, "initContainers"));
            let ports = all.flat_map(|container| items(container, "ports"));
            let ports = ports.filter_map(|port| text_at(port, "containerPort")?.parse().ok());
            let on_host_network = node.get("hostNetwork").and_then(Node::boolean) == Some(true);
            inner.runs_on = RunsOn::Pod { ports: ports.collect(), on_host_network };
        }
        if let Some(name) = text_at(node, "name").filter(|_| key.ends_with("ontainers")) {
            let comma = if inner.owner.is_empty() { "" } else { ", " };
            inner.owner += &format!("{comma}container {name}");
        }
        inner
    }
}

/// Under any other key, a list holds a command's words or a pipeline's parameters.
pub(super) fn names_variables(key: &str) -> bool {
    key.to_lowercase().contains("env")
}

pub(super) fn listed(key: &str, list: &[Node], context: &NodeContext) -> Option<VariableSet> {
    let is_env = names_variables(key);
    let is_for_a_pod = is_env && list.iter().any(|item| item.is_mapping());
    let mut scope = if is_for_a_pod { context.pod_scope() } else { context.scope() };
    let entries = list.iter().filter(|item| is_env || item.get("value").is_some());
    scope.variables.extend(entries.filter_map(|&item| list_entry(item, context)));
    scope.mentions_a_proxy().then(|| if is_env { scope } else { scope.with_keys_as_variables() })
}

pub(super) fn container(node: Node, context: &NodeContext) -> VariableSet {
    let mut scope = context.pod_scope();
    scope.variables.extend(items(node, "env").filter_map(|item| list_entry(item, context)));
    scope.imports.extend(items(node, "envFrom").filter_map(|source| {
        let (object, _) = reference(source, "configMapRef", "secretRef")?;
        Some((object, text_at(source, "prefix").unwrap_or_default().to_owned()))
    }));
    scope
}

/// `{name, value}` as Kubernetes has it, or `NAME=value` as Compose does.
fn list_entry(item: Node, context: &NodeContext) -> Option<LintVariable> {
    let line = item.text().filter(|text| !text.contains('\n'));
    if let Some((name, value)) = line.and_then(clearway_core::text::assignment) {
        let value = VariableValue::Plain(value.to_owned());
        return Some(context.location.variable(item.line(), name, value));
    }
    let name = item.get("name").filter(|_| item.get("$patch").is_none())?;
    let source =
        item.get("valueFrom").map(|from| reference(from, "configMapKeyRef", "secretKeyRef"));
    let value = match (text_at(item, "value"), source) {
        (Some(text), _) => VariableValue::Plain(text.to_owned()),
        (None, Some(Some((object, node)))) => {
            VariableValue::Key(object, text_at(node, "key")?.to_owned())
        }
        (None, Some(None)) => VariableValue::Unknown,
        (None, None) if item.pairs().iter().all(|(key, _)| ["name", "value"].contains(key)) => {
            VariableValue::Plain(String::new())
        }
        (None, None) => return None,
    };
    Some(context.location.variable(name.line(), name.text()?, value))
}

fn reference<'d>(node: Node<'d>, plain: &str, secret: &str) -> Option<(ObjectRef, Node<'d>)> {
    let target = node.get(plain).or_else(|| node.get(secret))?;
    let name = text_at(target, "name")?.to_owned();
    Some((ObjectRef { is_secret: node.get(plain).is_none(), name }, target))
}

/// The operations of a JSON patch that add to an `env` list, with one scope for each list.
pub(super) fn json_patch(operations: &[Node], context: &NodeContext) -> Vec<VariableSet> {
    let mut scopes: Vec<VariableSet> = Vec::new();
    for &operation in operations.iter().filter(|&&one| patches_variables(one)) {
        let path = text_at(operation, "path").unwrap_or_default();
        let owner = format!("patch of {}", path.rsplit_once('/').map_or(path, |(list, _)| list));
        let variable = operation.get("value").and_then(|value| list_entry(value, context));
        match scopes.iter_mut().find(|scope| scope.owner == owner) {
            Some(scope) => scope.variables.extend(variable),
            None => {
                let variables = variable.into_iter().collect();
                scopes.push(VariableSet {
                    owner,
                    variables,
                    runs_on: RunsOn::POD,
                    ..context.scope()
                });
            }
        }
    }
    scopes
}

pub(super) fn patches_variables(operation: Node) -> bool {
    let path = text_at(operation, "path").filter(|_| operation.get("op").is_some());
    path.and_then(|path| path.rsplit_once('/')).is_some_and(|(list, _)| list.ends_with("/env"))
}

/// A mapping from names to values.
pub(super) fn keyed(node: Node, context: &NodeContext) -> Option<VariableSet> {
    let mut scope = context.scope();
    for (key, value) in node.pairs().into_iter().filter(|(key, _)| ProxyVar::of(key).is_some()) {
        let joined = || Some(value.items()?.filter_map(Node::text).collect::<Vec<_>>().join(","));
        let content =
            match value.get("value").unwrap_or(value).text().map(str::to_owned).or_else(joined) {
                _ if value.is_null() || value.boolean().is_some() => continue,
                Some(text) => VariableValue::Plain(text),
                None if value.get("valueFrom").is_some() => VariableValue::Unknown,
                None => continue,
            };
        scope.variables.push(context.location.variable(value.line(), key, content));
    }
    scope.mentions_a_proxy().then(|| scope.with_keys_as_variables())
}

/// A ConfigMap or Secret, written out or generated by kustomize.
pub(super) fn object(key: &str, node: Node, context: &NodeContext) -> Option<ConfigObject> {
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
            let content = text.map_or(VariableValue::Unknown, VariableValue::Plain);
            variables.push(context.location.variable(value.line(), name, content));
        }
    }
    for variable in variables.iter_mut().filter(|_| is_secret) {
        if let VariableValue::Plain(text) = &variable.value {
            variable.value = VariableValue::Secret(text.clone());
        }
    }
    let name = ObjectRef { is_secret, name: text_at(named, "name")?.to_owned() };
    let is_partial = node.get("envs").is_some();
    let scope = VariableSet { variables, is_partial, runs_on: RunsOn::POD, ..context.scope() };
    Some(ConfigObject { name, scope })
}

pub(super) fn items<'d>(node: Node<'d>, key: &str) -> impl Iterator<Item = Node<'d>> + use<'d> {
    node.get(key).and_then(Node::items).into_iter().flatten()
}

pub(super) fn text_at<'d>(node: Node<'d>, key: &str) -> Option<&'d str> {
    node.get(key)?.text()
}
