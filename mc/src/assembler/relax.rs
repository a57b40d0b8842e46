//! Branch relaxation: chooses the sizes of branches and of padding.
//!
//! Every branch starts in its smallest form, and each round lengthens those that do not reach.
//! Usually two or three rounds settle it. But one branch can push the next out of reach, and so on
//! through the function. So after a few rounds each takes the form that would reach even if every
//! gap were as large as it can be, which keeps the time linear.

use dagmir_mir::{BlockId, InstrId};

use super::BranchForm;
use crate::Refusal;

const MOST_ROUNDS: usize = 12;

pub(super) const UNPLACED: Refusal = Refusal::Invalid("names a place that its function lacks");

/// A place in the code: after this many bytes whose size is known, and this many gaps.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub(super) offset: u32,
    pub(super) gaps: u32,
}

pub(super) struct Gap {
    /// The bytes of known size before it.
    pub(super) offset: usize,
    pub(super) size: usize,
    /// The size of all gaps up to its end.
    pub(super) end: usize,
    pub(super) kind: GapKind,
}

pub(super) enum GapKind {
    Padding {
        alignment: usize,
    },
    Branch {
        instr: InstrId,
        destination: BlockId,
        /// Those that it has not outgrown.
        forms: &'static [BranchForm],
    },
}

impl Position {
    /// Its offset, with the gaps as they are now.
    #[inline]
    pub(super) fn among(self, gaps: &[Gap]) -> usize {
        self.offset as usize + gaps[..self.gaps as usize].last().map_or(0, |gap| gap.end)
    }
}

impl Gap {
    pub(super) fn start(&self) -> usize {
        self.offset + self.end - self.size
    }
}

type Failure = (InstrId, Refusal);

pub(super) fn relax(gaps: &mut [Gap], marks: &[Option<Position>]) -> Result<(), Failure> {
    for round in 0.. {
        if round == MOST_ROUNDS {
            measure(gaps, |alignment, _| alignment - 1, <[_]>::last);
            lengthen(gaps, marks, false)?;
        }
        measure(gaps, |alignment, start| start.wrapping_neg() % alignment, <[_]>::first);
        if !lengthen(gaps, marks, true)? {
            break;
        }
    }
    Ok(())
}

fn measure(
    gaps: &mut [Gap],
    padding: impl Fn(usize, usize) -> usize,
    choose: impl Fn(&[BranchForm]) -> Option<&BranchForm>,
) {
    let mut total = 0;
    for gap in gaps {
        gap.size = match gap.kind {
            GapKind::Padding { alignment } => padding(alignment, gap.offset + total),
            GapKind::Branch { forms, .. } => choose(forms).map_or(0, |form| form.size.into()),
        };
        total += gap.size;
        gap.end = total;
    }
}

/// Whether any branch has grown.
fn lengthen(gaps: &mut [Gap], marks: &[Option<Position>], is_exact: bool) -> Result<bool, Failure> {
    let mut has_grown = false;
    for index in 0..gaps.len() {
        let GapKind::Branch { instr, destination, forms } = gaps[index].kind else { continue };
        let mark = marks[destination.index()].ok_or((instr, UNPLACED))?;
        let distance = mark.among(gaps) as i64 - gaps[index].start() as i64;
        let outgrown = match forms.iter().position(|it| (it.least..=it.most).contains(&distance)) {
            Some(0) => continue,
            Some(count) => count,
            None if is_exact => {
                let reach = forms.last().map_or(0, |form| (form.most - form.least) / 2 + 1);
                return Err((instr, Refusal::TooFar(reach as u32)));
            }
            None => forms.len() - 1,
        };
        gaps[index].kind = GapKind::Branch { instr, destination, forms: &forms[outgrown..] };
        has_grown = true;
    }
    Ok(has_grown)
}
