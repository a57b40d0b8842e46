//! Live intervals as bars beside a block's instructions, with the pressure at each.

use std::fmt::Write;

use dagmir_mir::text::Writer;
use dagmir_mir::{BlockId, Function, VReg};
use dagmir_regalloc::{Error, InstrPosition, Lanes, LiveIntervals, Pressure, Segment, SlotIndex};

use super::html::Escaped;
use super::vacancies::Vacancies;

const ROW: usize = 18;
const BAR: usize = 9;
const OPCODE_WIDTH: usize = 130;
const COUNT_WIDTH: usize = 52;
/// More would not be read, and would make the page grow with the square of a function.
const MOST_BARS: usize = 48;

pub(super) struct Intervals<'f> {
    function: &'f Function,
    live: LiveIntervals,
    pressures: Vec<Pressure>,
    /// For each block, the segments that touch it.
    segments: Vec<Vec<(VReg, Segment)>>,
}

impl<'f> Intervals<'f> {
    pub(super) fn new(function: &'f Function) -> Result<Intervals<'f>, Error> {
        let live = LiveIntervals::try_new(function, Lanes::Whole)?;
        let (indexes, layout) = (live.indexes(), function.layout());
        let mut segments = vec![Vec::new(); function.block_count()];
        let mut roomy = Vacancies::default();
        for (reg, interval) in live.iter() {
            for &segment in interval.range.segments() {
                let first =
                    layout.partition_point(|&block| indexes.of_block(block).end <= segment.start);
                let end =
                    layout.partition_point(|&block| indexes.of_block(block).start < segment.end);
                // A block with no room for another bar only needs those that start or end in it.
                let mut at = first;
                while at < end {
                    let bars = &mut segments[layout[at].index()];
                    bars.push((reg, segment));
                    if bars.len() > MOST_BARS {
                        roomy.close(at);
                    }
                    at = roomy.first_from(at + 1).min(end - 1).max(at + 1);
                }
            }
        }
        Ok(Intervals { function, pressures: live.pressures(function), live, segments })
    }

    pub(super) fn has_any(&self, block: BlockId) -> bool {
        !self.segments[block.index()].is_empty()
    }

    /// One row for each instruction. A bar starts below the middle of its def's row, and ends above
    /// that of its last use. Registers that only pass through come last, and are left out first.
    pub(super) fn draw(&self, html: &mut String, block: BlockId) {
        let (function, indexes) = (self.function, self.live.indexes());
        let rows: Vec<_> =
            function.instrs(block).filter_map(|id| Some((indexes.of(id)?, id))).collect();
        let (bounds, height) = (indexes.of_block(block), ROW * (rows.len() + 1));
        let passes = |segment: &Segment| segment.start <= bounds.start && bounds.end <= segment.end;
        let mut segments = self.segments[block.index()].clone();
        segments.sort_by_key(|(_, segment)| (passes(segment), segment.start));
        let level =
            |index: SlotIndex, offset: usize| match rows.partition_point(|row| row.0 <= index) {
                _ if index >= bounds.end => height,
                0 => ROW,
                row => ROW * row + offset,
            };
        let left = OPCODE_WIDTH + COUNT_WIDTH * self.pressures.len();
        let (mut bars, mut lane_ends) = (String::new(), Vec::new());
        for (reg, segment) in &segments {
            let (top, bottom) =
                (level(segment.start, ROW / 2 + 2), level(segment.end, ROW / 2 - 2));
            let bottom = bottom.max(top + 4);
            let lane = lane_ends.iter().position(|&end| end < top).unwrap_or(lane_ends.len());
            if lane == MOST_BARS {
                continue;
            }
            lane_ends.resize(lane_ends.len().max(lane + 1), 0);
            lane_ends[lane] = bottom;
            let mut note = String::new();
            Writer::new(&mut note, function).reg(*reg).text(":").class_of(*reg);
            let _ = write!(
                bars,
                "<g{} data-keys=r{} data-note=\"{} is live in [{},{}).\"><rect x={} y={top} width={} height={} /></g>",
                if passes(segment) { " class=through" } else { "" },
                reg.index(),
                Escaped(&note),
                segment.start,
                segment.end,
                left + BAR * lane,
                BAR - 3,
                bottom - top
            );
        }
        let _ = write!(html, "<svg width={} height={height}>{bars}", left + BAR * lane_ends.len());
        for (column, pressure) in self.pressures.iter().enumerate() {
            let (x, name) = (
                OPCODE_WIDTH + COUNT_WIDTH * column,
                function.machine().class_name(pressure.class),
            );
            let _ = write!(html, "<text x={x} y=12>{name:.7}</text>");
            for (row, (index, _)) in rows.iter().enumerate() {
                let _ = write!(
                    html,
                    "<text x={x} y={}>{}</text>",
                    ROW * (row + 1) + 12,
                    pressure.at(index.at(InstrPosition::Register))
                );
            }
        }
        for (row, &(index, id)) in rows.iter().enumerate() {
            let opcode = function.machine().opcode_name(function[id].opcode);
            let _ = write!(
                html,
                "<text y={}>{:.19}</text>",
                ROW * (row + 1) + 12,
                format!("{index} {opcode}")
            );
        }
        *html += "</svg>";
    }
}
