//! Headless Chromium, with a real mouse, keyboard and history, by its DevTools protocol.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The protocol goes through the descriptors 3 and 4.
const START: &str = "exec timeout 300 chromium --headless --remote-debugging-pipe --disable-gpu \
    --disable-quic --no-first-run --disable-background-networking --disable-component-update \
    --disable-sync --user-data-dir=profile $0 3<&0 4>&1 </dev/null >/dev/null 2>&1";

/// What the tests' expressions can use.
const HELPERS: &str = r#"
const $$ = (selector, text = "") =>
  [...document.querySelectorAll(selector)].filter((it) => it.textContent.includes(text));
const texts = (selector) => $$(selector).map((it) => it.textContent);
const middle = (box) => [box.x + box.width / 2, box.y + box.height / 2];
const isSeen = (it) =>
  it.checkVisibility() && it.contains(document.elementFromPoint(...middle(it.getClientRects()[0])));
const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
await frame();
while ($$("[open] > summary:only-child").length > 0) await frame();
await frame();"#;

pub(super) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    calls: u64,
    folder: TempDir,
}

impl Browser {
    /// Shows what `dagmir view` makes of some arguments, in a window of 1400 by 900 pixels.
    pub(super) fn viewing(arguments: &[&str]) -> Browser {
        let folder = tempfile::tempdir().unwrap();
        let (page, arguments) = (folder.path().join("page.html"), [&["view"], arguments].concat());
        let root = env!("CARGO_MANIFEST_DIR").as_ref();
        fs::write(&page, crate::output_of(env!("CARGO_BIN_EXE_dagmir"), &arguments, root)).unwrap();
        // Chromium's sandbox does not start for root.
        let sandbox = if page.metadata().unwrap().uid() == 0 { "--no-sandbox" } else { "" };
        let mut command = Command::new("sh");
        command.args(["-c", START, sandbox]).current_dir(folder.path());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, answers, session: Value::Null, calls: 0, folder };

        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", tab)["sessionId"].take();
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        browser.resize(1400, 900);
        let url = format!("file://{}/page.html", browser.folder.path().display());
        browser.load("Page.navigate", json!({"url": url}));
        browser
    }

    pub(super) fn source(&self) -> String {
        fs::read_to_string(self.folder.path().join("page.html")).unwrap()
    }

    pub(super) fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub(super) fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    pub(super) fn back(&mut self) {
        self.value("new Promise((done) => { onpopstate = () => done(0); history.back(); })");
    }

    /// The value of an expression, once the page has been drawn.
    pub(super) fn value(&mut self, expression: &str) -> Value {
        let script = format!("(async () => {{ {HELPERS} return {expression}; }})()");
        let request = json!({"expression": script, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].take()
    }

    /// The text of each element that a selector matches.
    pub(super) fn texts(&mut self, selector: &str) -> Vec<String> {
        serde_json::from_value(self.value(&format!("texts({})", json!(selector)))).unwrap()
    }

    /// Clicks the start of the first element that a selector matches, and that has some text.
    pub(super) fn click(&mut self, selector: &str, text: &str) {
        let element = format!("$$({}, {})[0]", json!(selector), json!(text));
        self.value(&format!("isSeen({element}) || {element}.scrollIntoView({{block: 'center'}})"));
        let place = format!("(it => [it.x + 2, it.y + 8])({element}.getClientRects()[0])");
        let place = self.value(&place);
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Presses keys, whose names are separated by spaces.
    pub(super) fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                _ => (0, if key.len() == 1 { key } else { "" }),
            };
            for kind in ["keyDown", "keyUp"] {
                let event =
                    json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    /// Goes to a field by its key, replaces its text, and presses Enter.
    pub(super) fn enter(&mut self, key: &str, text: &str) {
        self.press(key);
        self.call("Input.insertText", json!({"text": text}));
        self.press("Enter");
    }

    fn load(&mut self, method: &str, parameters: Value) {
        self.send(method, parameters);
        while self.receive()["method"] != "Page.loadEventFired" {}
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters);
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                return message["result"].take();
            }
        }
    }

    fn send(&mut self, method: &str, parameters: Value) {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.process.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
    }

    /// An exception in the page fails the test.
    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let has_failed =
            message["method"] == "Runtime.exceptionThrown" || message["error"].is_object();
        assert!(!has_failed, "{message}");
        message
    }
}

impl Drop for Browser {
    /// Chromium ends with its pipe.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
