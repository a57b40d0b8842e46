//! Why a command failed, shown with the lines at fault.

use std::fmt::Display;
use std::io::Write;
use std::ops::Range;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use dagmir::dag;
use dagmir::mir::Faults;
use dagmir::mir::text::{ParseError, SourceLines};

use crate::source::Source;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

/// Showing a line of the source costs a pass over it, so further faults are only listed.
pub(crate) const MOST_SHOWN_IN_SOURCE: usize = 100;

/// What to print on standard error, with colours that only a terminal gets.
pub(crate) struct Failure {
    text: String,
    is_usage: bool,
}

/// Some bytes of a source, and what to say under them.
pub(crate) struct Mark {
    pub(crate) span: Range<usize>,
    pub(crate) label: String,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Failure {
        Failure::render(Group::with_title(Level::ERROR.primary_title(message.to_string())))
    }

    /// For arguments that do not go together.
    pub(crate) fn usage(message: impl Display) -> Failure {
        Failure { is_usage: true, ..Failure::new(message) }
    }

    /// For a failure that has been explained already.
    pub(crate) fn silent() -> Failure {
        Failure { text: String::new(), is_usage: false }
    }

    /// The first mark is the fault, and any others are involved in it.
    pub(crate) fn at(source: &Source, message: impl Display, marks: Vec<Mark>) -> Failure {
        let kinds =
            [AnnotationKind::Primary].into_iter().chain(std::iter::repeat(AnnotationKind::Context));
        let (lines, first_line) = source.lines_around(marks.iter().map(|mark| mark.span.clone()));
        let annotations = marks.into_iter().zip(kinds).map(|(Mark { span, label }, kind)| {
            let inside = |offset: usize| offset.clamp(lines.start, lines.end) - lines.start;
            kind.span(inside(span.start)..inside(span.end))
                .label(Some(label).filter(|text| !text.is_empty()))
        });
        let snippet =
            Snippet::source(&source.text[lines.clone()]).path(&source.name).line_start(first_line);
        let title = Level::ERROR.primary_title(message.to_string());
        Failure::render(title.element(snippet.annotations(annotations)))
    }

    pub(crate) fn in_text(source: &Source, error: &ParseError) -> Failure {
        Failure::at(source, error.kind(), vec![Mark { span: error.span(), label: String::new() }])
    }

    pub(crate) fn in_dag(source: &Source, error: &dag::Error) -> Failure {
        if let dag::ErrorKind::Parse(error) = error.kind() {
            return Failure::in_text(source, error);
        }
        let labels = [format!("in {}", error.place())].into_iter();
        let labels = labels.chain(std::iter::repeat("the other node".to_owned()));
        let (placed, others): (Vec<_>, Vec<_>) =
            error.sites().iter().partition(|site| site.line.is_some());
        let lines = placed.iter().filter_map(|site| site.line).map(|line| source.line(line));
        let marks: Vec<Mark> =
            lines.zip(labels).map(|(span, label)| Mark { span, label }).collect();
        if marks.is_empty() {
            return Failure::new(format_args!("{}: {error}", source.name));
        }
        let notes: String = others.iter().map(|site| format!("{site}\n")).collect();
        Failure::at(source, error.kind(), marks).followed_by(&notes)
    }

    /// Points at the faults in the source, if it is MIR.
    pub(crate) fn in_mir(
        source: &Source,
        all: &Faults,
        lines: Option<&SourceLines>,
    ) -> Vec<Failure> {
        let Some(lines) = lines.filter(|_| all.faults.len() <= MOST_SHOWN_IN_SOURCE) else {
            return vec![Failure::new(format_args!("{}: {all}", source.name))];
        };
        let failures = all.faults.iter().map(|fault| {
            let operand = fault.operand.map(|position| format!("operand {position}, "));
            let label = format!("{}in `{}`", operand.unwrap_or_default(), all.function);
            let span = lines.find(fault.block, fault.instr).span.clone();
            Failure::at(source, &fault.kind, vec![Mark { span, label }])
        });
        failures.collect()
    }

    /// The same, with more lines below it.
    pub(crate) fn followed_by(self, lines: &str) -> Failure {
        Failure { text: self.text + lines, ..self }
    }

    fn render(group: Group<'_>) -> Failure {
        Failure::silent().followed_by(&(Renderer::styled().render(&[group]) + "\n"))
    }

    pub(crate) fn report(self) -> ExitCode {
        // There is nowhere left to say that this failed too.
        let _ = anstream::stderr().write_all(self.text.as_bytes());
        if self.is_usage { ExitCode::from(2) } else { ExitCode::FAILURE }
    }
}

/// Several failures, one after another.
impl FromIterator<Failure> for Failure {
    fn from_iter<I: IntoIterator<Item = Failure>>(failures: I) -> Failure {
        let texts: Vec<String> = failures.into_iter().map(|failure| failure.text).collect();
        Failure::silent().followed_by(&texts.join("\n"))
    }
}
