//! Why a command failed, shown with the lines at fault.

use std::fmt::Display;
use std::io::Write;
use std::ops::Range;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use dagmir::diagnostic::{Diagnose, Diagnostic, Location, Mark};

use crate::source::Source;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// Showing a line of the source costs a pass over it, so further faults are only listed.
const MOST_SHOWN_IN_SOURCE: usize = 100;

/// What to print on standard error, with colours that only a terminal gets.
pub(crate) struct Failure {
    text: String,
    is_usage: bool,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Failure {
        Failure { text: without_source(&Diagnostic::new(message)), is_usage: false }
    }

    /// For arguments that do not go together.
    pub(crate) fn usage(message: impl Display) -> Failure {
        Failure { is_usage: true, ..Failure::new(message) }
    }

    /// For a failure that has been explained already.
    pub(crate) fn silent() -> Failure {
        Failure { text: String::new(), is_usage: false }
    }

    /// For a fault in `source`.
    pub(crate) fn of(source: &Source, error: &impl Diagnose) -> Failure {
        Failure::all(source, error.diagnose(None))
    }

    /// For faults in `source`, or in the files that they name.
    pub(crate) fn all(source: &Source, diagnostics: Vec<Diagnostic>) -> Failure {
        let show = |(position, mut diagnostic): (usize, Diagnostic)| {
            let is_here =
                *diagnostic.file.get_or_insert_with(|| source.name.clone()) == source.name;
            let is_shown = is_here && position < MOST_SHOWN_IN_SOURCE;
            let shown = is_shown.then(|| with_source(source, &diagnostic)).flatten();
            shown.unwrap_or_else(|| without_source(&diagnostic))
        };
        let texts: Vec<String> = diagnostics.into_iter().enumerate().map(show).collect();
        Failure { text: texts.join("\n"), is_usage: false }
    }

    pub(crate) fn report(self) -> ExitCode {
        // There is nowhere left to say that this failed too.
        let _ = anstream::stderr().write_all(self.text.as_bytes());
        if self.is_usage { ExitCode::from(2) } else { ExitCode::FAILURE }
    }
}

fn without_source(diagnostic: &Diagnostic) -> String {
    render(Group::with_title(Level::ERROR.primary_title(diagnostic.to_string())))
}

/// Gives nothing if no mark lies in the source.
fn with_source(source: &Source, diagnostic: &Diagnostic) -> Option<String> {
    let (mut placed, mut below) = (Vec::<(Range<usize>, &Mark)>::new(), String::new());
    for mark in &diagnostic.marks {
        match &mark.location {
            Some(Location::Line(line)) => placed.push((source.line(*line), mark)),
            Some(Location::Span { bytes, .. }) => placed.push((bytes.clone(), mark)),
            _ => below += &format!("{mark}\n"),
        }
    }
    if placed.is_empty() {
        return None;
    }
    below.extend(diagnostic.notes.iter().flat_map(|note| [note, "\n"]));
    let (lines, first_line) = source.lines_around(placed.iter().map(|(span, _)| span.clone()));
    let annotations = placed.iter().enumerate().map(|(position, (span, mark))| {
        let (kind, function) = match position {
            0 => (AnnotationKind::Primary, diagnostic.function.as_ref()),
            _ => (AnnotationKind::Context, None),
        };
        let parts = mark.label.clone().into_iter().chain(function.map(|it| format!("in {it}")));
        let inside = |offset: usize| offset.clamp(lines.start, lines.end) - lines.start;
        kind.span(inside(span.start)..inside(span.end))
            .label(parts.reduce(|label, function| format!("{label}, {function}")))
    });
    let snippet =
        Snippet::source(&source.text[lines.clone()]).path(&source.name).line_start(first_line);
    let title = Level::ERROR.primary_title(&diagnostic.message);
    Some(render(title.element(snippet.annotations(annotations))) + &below)
}

fn render(group: Group<'_>) -> String {
    Renderer::styled().render(&[group]) + "\n"
}
