//! The keys of a function's MIR document that are carried along for `llc`.
//!
//! What passes need of them is taken out as they are read, and put back as they are written.

use super::{FrameInfo, Function};

/// A key of a function's MIR document that is carried along without being understood.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verbatim {
    /// The key. `frameInfo` adds to what [`Properties`](super::Properties) puts there.
    pub key: String,
    /// Its YAML.
    pub value: VerbatimValue,
}

/// The YAML of a [`Verbatim`] key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerbatimValue {
    /// What follows the key on its line.
    Inline(String),
    /// The lines below the key, without their common indentation.
    Lines(Vec<String>),
}

const FRAME_INFO: &str = "frameInfo";
const CANARY: &str = "stackProtector";

impl FrameInfo {
    fn fields(&mut self) -> [(&'static str, &mut Option<u64>); 3] {
        [
            ("stackSize", &mut self.stack_size),
            ("maxAlignment", &mut self.max_alignment),
            ("maxCallFrameSize", &mut self.max_call_frame_size),
        ]
    }

    /// Takes in a line that states one of its fields.
    fn read(&mut self, line: &str) -> Option<()> {
        let (key, value) = line.split_once(':')?;
        if key == CANARY {
            // The line stays, since it also spells the object's name.
            self.canary = value.split(['.', '\'']).find_map(|part| part.parse().ok());
        }
        let (_, field) = self.fields().into_iter().find(|field| field.0 == key)?;
        *field = Some(value.trim().parse().ok()?);
        Some(())
    }
}

impl Function {
    /// Reads a key of its MIR document that has no table of its own.
    pub fn add_verbatim(&mut self, mut verbatim: Verbatim) {
        match (&*verbatim.key, &mut verbatim.value) {
            (FRAME_INFO, VerbatimValue::Lines(lines)) => {
                lines.retain(|line| self.frame.read(line).is_none());
            }
            ("machineFunctionInfo", VerbatimValue::Lines(lines)) => {
                let entries = lines.iter().filter_map(|line| line.split_once(':'));
                let facts = entries.filter(|(_, value)| value.trim() == "true");
                self.tables().target_facts.extend(facts.map(|(key, _)| key.trim().into()));
            }
            _ => {}
        }
        self.tables().verbatim.push(verbatim);
    }

    /// Those keys, for a writer.
    pub fn verbatim(&self) -> Vec<Verbatim> {
        let (mut all, mut frame) = (self.tables.verbatim.clone(), self.frame);
        let stated = frame
            .fields()
            .map(|(key, value)| Some(format!("{:16} {}", format!("{key}:"), (*value)?)));
        let mut stated: Vec<String> = stated.into_iter().flatten().collect();
        let names_canary = |kept: &Verbatim| matches!(&kept.value, VerbatimValue::Lines(lines) if lines.iter().any(|it| it.starts_with(CANARY)));
        let canary = self.frame.canary.filter(|_| !all.iter().any(names_canary));
        stated.extend(canary.map(|id| format!("{CANARY}:  '%stack.{id}'")));
        match all.iter_mut().find(|kept| kept.key == FRAME_INFO).map(|kept| &mut kept.value) {
            Some(VerbatimValue::Lines(lines)) => drop(lines.splice(..0, stated)),
            _ if stated.is_empty() => {}
            _ => all.push(Verbatim { key: FRAME_INFO.into(), value: VerbatimValue::Lines(stated) }),
        }
        all
    }

    /// Whether its target's own information has this key as `true`.
    pub fn has_target_fact(&self, key: &str) -> bool {
        self.tables.target_facts.iter().any(|fact| **fact == *key)
    }
}
