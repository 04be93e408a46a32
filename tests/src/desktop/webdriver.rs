//! Just enough WebDriver to read and click a real WebKit window.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::session_variables;
use crate::{Lab, eventually};

const DRIVER: &str = "127.0.0.1:4444";

/// The app's window. Dropping it ends the app.
///
/// A selector is XPath if it starts with `/`, and CSS otherwise. Whatever takes one waits for a
/// match, and looks again if the page is redrawn meanwhile.
pub struct Window<'l> {
    lab: &'l Lab,
    session: String,
}

impl<'l> Window<'l> {
    pub(super) fn open(lab: &'l Lab, variables: &[(&str, &str)]) -> Self {
        let laptop = &lab.laptop;
        let driver = laptop.fresh_command("WebKitWebDriver --host=127.0.0.1 --port=4444");
        let driver = driver
            .envs(session_variables())
            .envs(variables.iter().copied())
            .env("TAURI_WEBVIEW_AUTOMATION", "true");
        laptop.start_command("webdriver", driver);
        laptop.await_listener("webdriver", DRIVER);

        let options =
            json!({"webkitgtk:browserOptions": {"binary": "/usr/local/bin/clearway-desktop"}});
        let request = json!({"capabilities": {"alwaysMatch": options}});
        let reply = call(lab, "/session", Some(request)).expect("starting the app by WebDriver");
        Self { lab, session: format!("/session/{}", text(&reply["sessionId"])) }
    }

    /// The visible text of the first match.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        text(&eventually(selector, || self.on_element(selector, "text", None)))
    }

    /// Waits until the first match shows `expected`.
    #[track_caller]
    pub fn await_text(&self, selector: &str, expected: &str) {
        eventually(&format!("{expected:?} in {selector}"), || {
            let shown = text(&self.on_element(selector, "text", None)?);
            ensure!(shown.contains(expected), "it shows {shown:?}");
            Ok(())
        });
    }

    /// How many elements match right now.
    #[track_caller]
    pub fn count(&self, selector: &str) -> usize {
        let found = eventually(selector, || self.call("elements", Some(locator(selector))));
        found.as_array().map_or(0, Vec::len)
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        eventually(selector, || self.on_element(selector, "click", Some(json!({}))));
    }

    /// Clicks the enabled button that reads `label`.
    #[track_caller]
    pub fn press(&self, label: &str) {
        self.click(&format!(r#"//button[not(@disabled) and normalize-space() = "{label}"]"#));
    }

    /// Replaces what a field holds.
    #[track_caller]
    pub fn fill(&self, selector: &str, value: &str) {
        eventually(selector, || {
            self.on_element(selector, "clear", Some(json!({})))?;
            self.on_element(selector, "value", Some(json!({"text": value})))
        });
    }

    /// Sends keys to whatever has the focus.
    #[track_caller]
    pub fn type_keys(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard =
            json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.call("actions", Some(json!({"actions": [keyboard]}))).expect("typing in the window");
    }

    #[track_caller]
    pub fn resize(&self, width: u32, height: u32) {
        let find = "xdotool search --onlyvisible --name '^Clearway$'";
        self.lab.laptop.run(&format!("{find} windowsize --sync %1 {width} {height}")).succeeds();
    }

    /// Runs the body of a JavaScript function in the page, and gives back what it returns.
    #[track_caller]
    pub fn evaluate(&self, script: &str) -> Value {
        let request = json!({"script": script, "args": []});
        self.call("execute/sync", Some(request)).expect("running a script in the page")
    }

    /// Saves the window as `NAME.png` once it has had time to paint, and returns where that is kept.
    #[track_caller]
    pub fn screenshot(&self, name: &str) -> PathBuf {
        let frames = "const next = (left) => left ? requestAnimationFrame(() => next(left - 1)) : arguments[0](); next(5)";
        eventually("a paint", || {
            self.call("execute/async", Some(json!({"script": frames, "args": []})))
        });
        let file = format!("/run/{name}.png");
        let grab = format!("sleep 0.5; import -window Clearway -strip {file}");
        self.lab.laptop.command(&grab).by_root().run().succeeds();
        self.lab.keep(&file)
    }

    fn on_element(&self, selector: &str, action: &str, body: Option<Value>) -> Result<Value> {
        let found = self.call("element", Some(locator(selector)))?;
        let id = text(&found["element-6066-11e4-a52e-4f735466cecf"]);
        self.call(&format!("element/{id}/{action}"), body)
    }

    fn call(&self, command: &str, body: Option<Value>) -> Result<Value> {
        call(self.lab, &format!("{}/{command}", self.session), body)
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        self.lab.laptop.stop("webdriver");
    }
}

/// A POST if there is a body, and a GET otherwise.
fn call(lab: &Lab, path: &str, body: Option<Value>) -> Result<Value> {
    let post = if body.is_some() { "--json @-" } else { "" };
    let curl = lab.laptop.fresh_command(&format!("curl -sS {post} http://{DRIVER}{path}"));
    let output = curl.input(&body.unwrap_or_default().to_string()).run().succeeds();
    let value = output.json::<Value>()["value"].take();
    match value.get("error") {
        Some(error) => bail!("{error}: {}", value["message"]),
        None => Ok(value),
    }
}

fn locator(selector: &str) -> Value {
    let using = if selector.starts_with('/') { "xpath" } else { "css selector" };
    json!({"using": using, "value": selector})
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
