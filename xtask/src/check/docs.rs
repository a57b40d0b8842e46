//! Holds the manual against the command. Its Rust examples are doctests, and its commands that need
//! Cargo, install or measure are left to CI's own steps.

use std::path::Path;

use anyhow::{Result, ensure};
use regex::Regex;
use xshell::cmd;

use crate::corpus;
use crate::files::{self, root};
use crate::job::Job;
use crate::process::Run;

const LEFT_OUT: [&str; 3] = ["apt ", "cargo ", "scripts/"];
/// In expected output, this stands for any lines.
const ANY: &str = "...\n";

pub(super) fn run(job: &Job) -> Result<()> {
    for name in ["examples", "targets"] {
        let folder = root().join(name);
        cmd!(job.sh, "ln --symbolic {folder} {name}").finish()?;
    }
    job.sh.copy_file(corpus::case("generic.c"), "program.c")?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let first = job.dagmir.parent().map(Path::to_owned);
    let path = std::env::join_paths(first.into_iter().chain(std::env::split_paths(&inherited)))?;

    let (mut count, mut faults) = (0, Vec::new());
    for page in [files::list(".", "md")?, files::list("docs", "md")?].concat() {
        let (name, text) = (files::name(&page), files::read(&page)?);
        for (command, expected) in commands(&text)? {
            count += 1;
            let bash = cmd!(job.sh, "bash -o pipefail -c {command}").env("PATH", &path);
            let done = bash.attempt_within(120)?;
            if !done.passed() || !shows(expected, &done.stdout)? {
                let (status, output) = (done.status, done.stdout + &done.stderr);
                faults.push(format!("{name}: `{command}` gives {status} and\n{output}"));
            }
        }
        let dead = dead_links(&page, &text)?;
        faults.extend(dead.iter().map(|link| format!("{name}: the link to {link} is dead")));
    }
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    ensure!(count > 0, "the manual has no commands");
    println!("{count} commands ran, and every link leads somewhere");
    Ok(())
}

/// Each with its expected output.
fn commands(page: &str) -> Result<Vec<(&str, &str)>> {
    let mut commands = Vec::new();
    for block in Regex::new(r"(?ms)^```(sh|console)\n(.*?)^```")?.captures_iter(page) {
        let (_, [kind, text]) = block.extract();
        if kind == "console" {
            commands.extend(text.trim_start_matches("$ ").split_once('\n'));
        } else {
            let lines = text.lines().filter(|line| !LEFT_OUT.iter().any(|it| line.starts_with(it)));
            commands.extend(lines.map(|line| (line, ANY)));
        }
    }
    Ok(commands)
}

fn shows(expected: &str, output: &str) -> Result<bool> {
    let parts: Vec<_> = expected.split(ANY).map(regex::escape).collect();
    Ok(Regex::new(&format!("(?s)^{}$", parts.join(".*")))?.is_match(output))
}

fn dead_links(page: &Path, text: &str) -> Result<Vec<String>> {
    let (heading, dropped) = (Regex::new("(?m)^#+ (.*)")?, Regex::new(r"[^\w -]")?);
    let slug = |title: &str| dropped.replace_all(&title.to_lowercase(), "").replace(' ', "-");
    let mut dead = Vec::new();
    for link in Regex::new(r"\]\(([^)#]*)#?([^)]*)\)")?.captures_iter(text) {
        let (_, [path, anchor]) = link.extract();
        if path.starts_with("https:") {
            continue;
        }
        let target = if path.is_empty() { page.into() } else { page.with_file_name(path) };
        let has_anchor =
            |text: String| heading.captures_iter(&text).any(|it| slug(&it[1]) == anchor);
        if !target.exists() || !(anchor.is_empty() || has_anchor(files::read(&target)?)) {
            dead.push(format!("{path}#{anchor}"));
        }
    }
    Ok(dead)
}

#[test]
fn only_an_ellipsis_stands_for_other_lines() {
    assert!(shows("a\n...\nd\n", "a\nb\nc\nd\n").unwrap());
    assert!(!shows("a\n...\nd\n", "a\nb\nd\ne\n").unwrap());
    assert!(!shows("a.\n", "ab\n").unwrap());
}

#[test]
fn a_link_needs_its_file_and_its_heading() {
    let text = "[a](#dagmir) [b](#nowhere) [c](absent.md) [d](LICENSE) [e](https://example.org)";
    assert_eq!(dead_links(&root().join("README.md"), text).unwrap(), ["#nowhere", "absent.md#"]);
}
