//! The numbers that an operand can be.

use std::fmt;

/// Ranges, each with its first and its last number.
type Ranges = &'static [(i64, i64)];

/// More than these would not help a reader.
const MOST_SHOWN: usize = 8;
/// The widest range that is searched for what to show.
const MOST_SEARCHED: u64 = 1 << 16;

/// A set of numbers, such as a field of an instruction can hold. It displays as what a number
/// "should be".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    least: i64,
    greatest: i64,
    zeros: u64,
    list: List,
    meaning: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum List {
    Any,
    Only(Ranges),
    Except(Ranges),
}

impl Numbers {
    /// No number at all.
    pub const NONE: Numbers = Numbers::between(1, 0);

    /// From the first to the second, both included.
    pub const fn between(least: i64, greatest: i64) -> Numbers {
        Numbers { least, greatest, zeros: 0, list: List::Any, meaning: None }
    }

    /// Those in any of these ranges.
    pub fn among(ranges: Ranges) -> Numbers {
        let real = ranges.iter().filter(|(first, last)| first <= last);
        let (least, greatest) = (real.clone().map(|it| it.0).min(), real.map(|it| it.1).max());
        let all = Numbers::between(least.unwrap_or(1), greatest.unwrap_or(0));
        Numbers { list: List::Only(ranges), ..all }
    }

    /// Without those in these ranges, which must rise and not overlap.
    #[must_use]
    pub const fn except(self, ranges: Ranges) -> Numbers {
        Numbers { list: List::Except(ranges), ..self }
    }

    /// Only those whose distance from the least has none of these bits.
    #[must_use]
    pub const fn with_zeros(self, zeros: u64) -> Numbers {
        Numbers { zeros, ..self }
    }

    /// The same, displayed with what they stand for.
    #[must_use]
    pub const fn meaning(self, meaning: &'static str) -> Numbers {
        Numbers { meaning: Some(meaning), ..self }
    }

    /// No number outside these two is in the set.
    pub fn bounds(&self) -> (i64, i64) {
        (self.least, self.greatest)
    }

    /// Whether every number within its bounds is.
    pub fn is_dense(&self) -> bool {
        self.zeros == 0 && self.list == List::Any
    }

    /// Whether this one is.
    pub fn contains(&self, number: i64) -> bool {
        (self.least..=self.greatest).contains(&number)
            && number.abs_diff(self.least) & self.zeros == 0
            && match self.list {
                List::Any => true,
                List::Only(ranges) => ranges.iter().any(|it| (it.0..=it.1).contains(&number)),
                List::Except(ranges) => {
                    let next = ranges.get(ranges.partition_point(|it| it.1 < number));
                    next.is_none_or(|it| number < it.0)
                }
            }
    }

    /// Its runs of neighbouring numbers, if there are few.
    fn runs(&self) -> Option<Vec<(i64, i64)>> {
        let mut runs: Vec<(i64, i64)> = match self.list {
            List::Only(ranges) => ranges.iter().copied().filter(|it| it.0 <= it.1).collect(),
            _ if self.greatest.abs_diff(self.least) > MOST_SEARCHED => return None,
            _ => {
                let all = (self.least..=self.greatest).filter(|&it| self.contains(it));
                all.map(|it| (it, it)).collect()
            }
        };
        runs.sort_unstable();
        runs.dedup_by(|next, run| {
            let joins = next.0 <= run.1.saturating_add(1);
            run.1 = if joins { run.1.max(next.1) } else { run.1 };
            joins
        });
        Some(runs).filter(|runs| runs.len() <= MOST_SHOWN)
    }
}

impl fmt::Display for Numbers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Numbers { least, greatest, zeros, .. } = *self;
        let show = |&(first, last): &(i64, i64)| match last.abs_diff(first) {
            0 => first.to_string(),
            1 => format!("{first}, {last}"),
            _ => format!("{first} to {last}"),
        };
        let step = 1u128 << zeros.trailing_ones();
        match (!self.is_dense()).then(|| self.runs()).flatten() {
            _ if least == greatest => write!(f, "{least}")?,
            Some(runs) if runs.len() > 1 => {
                write!(f, "one of [{}]", runs.iter().map(show).collect::<Vec<_>>().join(", "))?;
            }
            Some(runs) if runs.len() == 1 => write!(f, "between {} and {}", runs[0].0, runs[0].1)?,
            _ => {
                write!(f, "between {least} and {greatest}")?;
                if step > 1 {
                    write!(f, ", in steps of {step}")?;
                }
                if u128::from(zeros) >= step || self.list != List::Any {
                    write!(f, ", and not a reserved value")?;
                }
            }
        }
        self.meaning.map_or(Ok(()), |meaning| write!(f, " ({meaning})"))
    }
}
