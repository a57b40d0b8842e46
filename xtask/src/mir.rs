//! MIR as plain text. What judges dagmir must not read MIR with dagmir's own reader.

/// The lines of all functions' bodies.
pub(crate) fn body_lines(mir: &str) -> impl Iterator<Item = &str> {
    let mut is_inside = false;
    mir.lines().filter(move |line| {
        is_inside = line.starts_with("body:") || (is_inside && !line.starts_with("..."));
        is_inside
    })
}

pub(crate) fn instructions(mir: &str) -> impl Iterator<Item = &str> {
    body_lines(mir).filter(|line| is_instruction(line))
}

/// Whether a line of a body starts an instruction.
pub(crate) fn is_instruction(line: &str) -> bool {
    let others = [" ", ";", "successors:", "liveins:"];
    line.strip_prefix("    ")
        .is_some_and(|rest| !rest.is_empty() && !others.iter().any(|it| rest.starts_with(it)))
}

pub(crate) fn is_debug(instruction: &str) -> bool {
    instruction.trim_start().starts_with("DBG_")
}

/// The IR at the head of a file, and each function without its `---`.
pub(crate) fn documents(mir: &str) -> (&str, Vec<&str>) {
    let mut documents = mir.split("\n---\n");
    (documents.next().unwrap_or_default(), documents.collect())
}
