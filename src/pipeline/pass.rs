//! How a pass is described.

use std::str::FromStr;

use dagmir_mir as mir;
use dagmir_mir::text::UnknownName;

use super::run::Run;
use super::{Form, Pass, Pipeline};
use crate::Error;

/// All that the pipeline knows about a pass.
pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) takes: Takes,
    /// Whether what it makes of sound input is sure to verify.
    pub(super) is_trusted: bool,
    /// It is asked before MIR has been verified.
    pub(super) has_work: fn(&Pipeline, &Form<'_>) -> bool,
    pub(super) run: Work,
}

/// What a pass does. A form is over a kilobyte, so moving it shows in a small function.
pub(super) enum Work {
    Convert(for<'f> fn(&mut Run<'_>, Form<'f>) -> Result<Form<'f>, Error>),
    Edit(fn(&mut Run<'_>, &mut mir::Function) -> Result<(), Error>),
}

/// The functions that a pass works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    /// A graph, or DAGs.
    Nodes,
    Mir,
    Either,
}

/// Makes [`Pass`] of a list of entries, each named after its variant.
macro_rules! passes {
    ($($(#[$doc:meta])* $pass:ident { $($fields:tt)* },)*) => {
        /// A step of the [`Pipeline`](super::Pipeline). They are ordered as they run.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Pass {
            $($(#[$doc])* $pass,)*
        }

        impl Pass {
            /// All, in order.
            pub const ALL: &[Pass] = &[$(Pass::$pass),*];

            pub(super) fn entry(self) -> Entry {
                match self {
                    $(Pass::$pass => Entry { $($fields)* },)*
                }
            }
        }
    };
}

pub(super) use passes;

impl Pass {
    /// Its name for `--stop-after` and `--time-passes`.
    pub fn name(self) -> &'static str {
        self.entry().name
    }

    /// Whether it works on machine functions. The others skip them.
    pub fn takes_mir(self) -> bool {
        self.entry().takes != Takes::Nodes
    }
}

impl FromStr for Pass {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Pass, UnknownName> {
        let all = Pass::ALL.iter().copied();
        all.clone()
            .find(|pass| pass.name() == name)
            .ok_or_else(|| UnknownName::new("pass", name, all.map(Pass::name)))
    }
}
