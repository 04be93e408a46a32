//! The variables that one program will be started with, whatever file they were read from.

use std::sync::Arc;

use clearway_core::proxy::vars::{ALL_PROXY, HTTP_PROXY, HTTPS_PROXY, NO_PROXY};

#[derive(Clone)]
pub(super) struct Scope {
    pub(super) owner: String,
    pub(super) home: Home,
    pub(super) namespace: Option<String>,
    /// In order, so that the last of a name wins.
    pub(super) variables: Vec<Variable>,
    /// The stores that `envFrom` names, each with its prefix.
    pub(super) imports: Vec<(StoreName, String)>,
    /// Whether more variables may come from somewhere that was not read.
    pub(super) is_partial: bool,
}

/// Where the program runs, which decides what `localhost` means and whether it talks to a cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Home {
    /// `ports` are those on which something else in the pod listens.
    Pod {
        ports: Vec<u16>,
        on_host_network: bool,
    },
    ThisComputer,
    Unknown,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub(super) name: String,
    pub(super) value: Value,
    pub(super) file: Arc<str>,
    pub(super) line: Option<usize>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Value {
    Plain(String),
    /// From a Secret, where a password belongs.
    Secret(String),
    /// Text in which systemd finds a `%` specifier that it does not know.
    Dropped(String),
    Key(StoreName, String),
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct StoreName {
    pub(super) is_secret: bool,
    pub(super) name: String,
}

/// A ConfigMap or a Secret.
pub(super) struct Store {
    pub(super) name: StoreName,
    pub(super) scope: Scope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Https,
    Http,
    All,
    Bypass,
}

impl Role {
    pub(crate) const ALL: [Self; 4] = [Self::Https, Self::Http, Self::All, Self::Bypass];

    /// What a name was meant as, however it is capitalised or joined.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let letters = |name: &str| name.replace(['_', '-', ' '], "").to_ascii_lowercase();
        let given = letters(name);
        Self::ALL.into_iter().find(|role| letters(role.names()[0]) == given)
    }

    /// In lower case, then in upper case.
    pub(crate) fn names(self) -> [&'static str; 2] {
        match self {
            Self::Https => HTTPS_PROXY,
            Self::Http => HTTP_PROXY,
            Self::All => ALL_PROXY,
            Self::Bypass => NO_PROXY,
        }
    }
}

impl Scope {
    pub(super) fn new(owner: impl Into<String>, home: Home) -> Self {
        Self {
            owner: owner.into(),
            home,
            namespace: None,
            variables: Vec::new(),
            imports: Vec::new(),
            is_partial: false,
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().rfind(|variable| variable.name == name)
    }

    pub(super) fn mentions_a_proxy(&self) -> bool {
        self.variables.iter().any(|variable| Role::of(&variable.name).is_some())
    }

    /// The stores whose content could change the proxy variables.
    pub(super) fn wanted_stores(&self) -> impl Iterator<Item = &StoreName> {
        let keys = self.variables.iter().filter_map(|variable| match &variable.value {
            Value::Key(store, _) if Role::of(&variable.name).is_some() => Some(store),
            _ => None,
        });
        self.imports.iter().map(|(store, _)| store).chain(keys)
    }

    /// As keys, `httpsProxy` and `https-proxy` are no misspellings but a chart's or a tool's own.
    pub(super) fn with_keys_as_variables(mut self) -> Self {
        for variable in self.variables.iter_mut().filter(|one| !one.name.contains('_')) {
            if let Some(role) = Role::of(&variable.name) {
                variable.name = role.names()[1].to_owned();
                // Whatever reads such keys often adds the cluster's own addresses.
                self.is_partial = true;
            }
        }
        self
    }

    fn filled_from(mut self, stores: &[Store]) -> Self {
        let own = std::mem::take(&mut self.variables);
        let find = |name: &StoreName| {
            stores.iter().rfind(|store| store.is_called(name, self.namespace.as_deref()))
        };
        let mut variables = Vec::new();
        for (name, prefix) in &self.imports {
            self.is_partial |= find(name).is_none_or(|store| store.scope.is_partial);
            let imported = find(name).into_iter().flat_map(|store| &store.scope.variables);
            variables.extend(
                imported
                    .map(|one| Variable { name: format!("{prefix}{}", one.name), ..one.clone() }),
            );
        }
        for variable in own {
            let Value::Key(store, key) = &variable.value else {
                variables.push(variable);
                continue;
            };
            variables.push(match find(store).and_then(|store| store.scope.get(key)) {
                Some(stored) => Variable { name: variable.name, ..stored.clone() },
                None => Variable { value: Value::Unknown, ..variable },
            });
        }
        Self { variables, ..self }
    }
}

impl Home {
    pub(super) const POD: Self = Self::Pod { ports: Vec::new(), on_host_network: false };
}

impl Variable {
    pub(super) fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Secret(text) | Value::Dropped(text) => Some(text),
            Value::Key(..) | Value::Unknown => None,
        }
    }
}

impl Store {
    fn is_called(&self, name: &StoreName, namespace: Option<&str>) -> bool {
        let namespaces = self.scope.namespace.as_deref().zip(namespace);
        self.name == *name && namespaces.is_none_or(|(own, wanted)| own == wanted)
    }
}

/// The scopes that have proxy variables, with their ConfigMaps and Secrets filled in. A store that
/// nothing here uses is judged by itself.
pub(super) fn resolve(scopes: Vec<Scope>, stores: &[Store]) -> Vec<Scope> {
    let is_used = |store: &Store| {
        scopes.iter().any(|scope| {
            scope.wanted_stores().any(|name| store.is_called(name, scope.namespace.as_deref()))
        })
    };
    let unused = stores.iter().filter(|store| store.scope.mentions_a_proxy() && !is_used(store));
    // A Secret usually holds only the proxy, for its password.
    let alone = |Store { name, scope }: &Store| {
        Scope { is_partial: scope.is_partial || name.is_secret, ..scope.clone() }
            .with_keys_as_variables()
    };
    let unused: Vec<_> = unused.map(alone).collect();
    let filled = scopes.into_iter().map(|scope| scope.filled_from(stores));
    filled.chain(unused).filter(Scope::mentions_a_proxy).collect()
}

/// A value that refers to itself many times over would otherwise double with each line.
const MAX_VALUE: usize = 1 << 16;

/// Replaces `$(NAME)`, `${NAME}` and `$NAME` where `known` has a value, and leaves the others.
pub(crate) fn expand(text: &str, known: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let enclosed = |open, close| piece.strip_prefix(open)?.split_once(close);
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let bare = piece.split_at(end.unwrap_or(piece.len()));
        let (name, rest) = enclosed('(', ')').or_else(|| enclosed('{', '}')).unwrap_or(bare);
        match known(name).filter(|value| expanded.len() + value.len() <= MAX_VALUE) {
            Some(value) => expanded.extend([&value, rest]),
            None => expanded.extend(["$", piece]),
        }
    }
    expanded
}
