//! Live intervals as named bars beside a block's instructions, with the pressure at each.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::fmt::Write;

use dagmir_mir::machine::{PhysReg, RegClass};
use dagmir_mir::text::Writer;
use dagmir_mir::{BlockId, Function, InstrId, VReg};
use dagmir_regalloc::{Error, InstrPosition, Lanes, LiveIntervals, Pressure, Segment, SlotIndex};
use dagmir_targets::Target;

use super::history::Stage;
use super::html::{Cells, Escaped};
use super::lineage::Key;
use super::vacancies::Vacancies;

/// Sizes in pixels.
const ROW: usize = 18;
const LETTER: usize = 7;
const OPCODE_WIDTH: usize = 150;
/// For a whole function, how many registers are named as passing through a block. All of them could
/// make the page grow with the square of the function. The others are counted.
const MOST_PASSING: usize = 100_000;
/// So many are named in each block in any case.
const LEAST_PASSING: usize = 48;

struct Intervals<'f> {
    stage: &'f Stage,
    live: LiveIntervals,
    /// Each after the number of registers that there are for it.
    pressures: Vec<(u32, Pressure)>,
}

/// The segments that touch a block.
#[derive(Clone, Default)]
struct Touching {
    /// Those that start or end in it.
    bars: Vec<(VReg, Segment)>,
    /// The first of the others.
    passing: Vec<VReg>,
    /// How many more of those there are than in the block before it.
    change: isize,
}

pub(super) fn intervals(stage: &Stage, target: Target) -> Result<Cells, Error> {
    let function = &stage.function;
    let live = LiveIntervals::try_new(function, Lanes::Whole)?;
    let with_limit = |it: Pressure| (limit(function, target, it.class), it);
    let pressures = live.pressures(function).into_iter().map(with_limit).collect();
    let intervals = Intervals { stage, live, pressures };
    let (mut cells, mut passing) = (Cells::default(), 0);
    for (&block, own) in function.layout().iter().zip(intervals.touching()) {
        passing += own.change;
        let html = cells.of(block);
        if !own.bars.is_empty() || passing > 0 {
            intervals.draw(html, block, own.bars);
        }
        for (position, &reg) in own.passing.iter().enumerate() {
            *html += if position == 0 { "<p>Live throughout: " } else { " " };
            let (key, name) = (Key::register(reg), function.reg_text(reg));
            let _ = write!(html, "<dfn data-key={key}>{}</dfn>", Escaped(&name));
        }
        if let more @ 1.. = passing - own.passing.len() as isize {
            let _ = write!(html, " and {more} more");
        }
    }
    Ok(cells)
}

/// How many registers of a class the allocator can use, unless one has to point at the frame.
fn limit(function: &Function, target: Target, class: RegClass) -> u32 {
    let (machine, reserved) = (function.machine(), Vec::from_iter(function.reserved_registers()));
    let is_free = |&reg: &PhysReg| {
        !machine.is_constant(reg) && !reserved.iter().any(|&other| machine.overlaps(reg, other))
    };
    target.allocation.allocation_order(machine, class).into_iter().filter(is_free).count() as u32
}

impl Intervals<'_> {
    /// By position in the layout.
    fn touching(&self) -> Vec<Touching> {
        let (indexes, layout) = (self.live.indexes(), self.stage.function.layout());
        let function = &self.stage.function;
        // A `PHI`'s value is there when its block starts, and yet does not pass through.
        let defined = |id| {
            Some((function.operands(id).first()?.as_reg()?.reg.virt()?, function[id].block()?))
        };
        let phis: HashSet<_> =
            function.all_instrs().filter(|&id| function[id].is_phi()).filter_map(defined).collect();
        let mut all = vec![Touching::default(); layout.len() + 1];
        let (most, mut roomy) = (LEAST_PASSING.max(MOST_PASSING / all.len()), Vacancies::default());
        for (reg, interval) in self.live.iter() {
            for &segment in interval.range.segments() {
                let bounds = |at: usize| indexes.of_block(layout[at]);
                let mut first =
                    layout.partition_point(|&it| indexes.of_block(it).end <= segment.start);
                let mut end =
                    layout.partition_point(|&it| indexes.of_block(it).start < segment.end);
                if first < end
                    && (segment.start > bounds(first).start || phis.contains(&(reg, layout[first])))
                {
                    all[first].bars.push((reg, segment));
                    first += 1;
                }
                if first < end && segment.end < bounds(end - 1).end {
                    end -= 1;
                    all[end].bars.push((reg, segment));
                }
                all[first].change += 1;
                all[end.max(first)].change -= 1;
                while let at = roomy.first_from(first)
                    && at < end
                {
                    all[at].passing.push(reg);
                    if all[at].passing.len() == most {
                        roomy.close(at);
                    }
                    first = at + 1;
                }
            }
        }
        all
    }

    /// One row for each instruction. A bar starts below the middle of its def's row, and ends above
    /// that of its last use.
    fn draw(&self, html: &mut String, block: BlockId, mut bars: Vec<(VReg, Segment)>) {
        let (function, indexes) = (&self.stage.function, self.live.indexes());
        let rows: Vec<_> =
            function.instrs(block).filter_map(|id| Some((indexes.of(id)?, id))).collect();
        let (bounds, height) = (indexes.of_block(block), ROW * (rows.len() + 1) + 6);
        let level =
            |index: SlotIndex, offset: usize| match rows.partition_point(|row| row.0 <= index) {
                _ if index >= bounds.end => height,
                0 => ROW,
                row => ROW * row + offset,
            };
        let mut body = String::new();
        let left = self.draw_rows(&mut body, &rows);

        bars.sort_by_key(|(_, segment)| segment.start);
        let (mut free, mut busy, mut widths) = (BTreeSet::new(), BinaryHeap::new(), Vec::new());
        let mut placed = Vec::new();
        for (reg, segment) in bars {
            let (top, name) = (level(segment.start, ROW / 2 + 2), function.reg_text(reg));
            let bottom = level(segment.end, ROW / 2 - 2).max(top + 4);
            while let Some(&Reverse((end, lane))) = busy.peek()
                && end < top
            {
                busy.pop();
                free.insert(lane);
            }
            let lane = free.pop_first().unwrap_or(widths.len());
            widths.resize(widths.len().max(lane + 1), 0);
            widths[lane] = widths[lane].max(LETTER * name.chars().count() + 14);
            // The name needs its room too.
            busy.push(Reverse((bottom.max(top + 11), lane)));
            placed.push((reg, segment, name, lane, top..bottom));
        }
        let next = |x: &mut usize, width: &usize| Some(std::mem::replace(x, *x + width));
        let lefts: Vec<usize> = widths.iter().chain([&0]).scan(left, next).collect();
        for (reg, Segment { start, end, .. }, name, lane, span) in placed {
            let mut note = String::new();
            Writer::new(&mut note, function).reg(reg).text(":").class_of(reg);
            let _ = write!(
                body,
                "<g data-key={} data-note=\"{} is live in [{start},{end}).\" transform=\"translate({} {})\">\
                 <rect width=5 height={} />",
                Key::register(reg),
                Escaped(&note),
                lefts[lane],
                span.start,
                span.len(),
            );
            // The name of a long bar is repeated, as its top may be out of view.
            let step = (16 * ROW).max(span.len() / 16);
            for y in (9..span.len().max(10)).step_by(step) {
                let _ = write!(body, "<text x=7 y={y}>{}</text>", Escaped(&name));
            }
            body += "</g>";
        }
        let _ = write!(html, "<svg width={} height={height}>{body}</svg>", lefts[widths.len()]);
    }

    /// Each instruction with the pressures at it. It gives the width of that.
    fn draw_rows(&self, html: &mut String, rows: &[(SlotIndex, InstrId)]) -> usize {
        let (function, mut x) = (&self.stage.function, OPCODE_WIDTH);
        let baseline = |row: usize| ROW * (row + 1) + 12;
        for (row, &(index, id)) in rows.iter().enumerate() {
            let text = format!("{index} {}", function.machine().opcode_name(function[id].opcode));
            let (key, y) = (self.stage.key(id), baseline(row));
            let text = &text[..text.floor_char_boundary(21)];
            let _ = write!(html, "<text data-key={key} y={y}>{}</text>", Escaped(text));
        }
        for (limit, pressure) in &self.pressures {
            let title = function.machine().class_name(pressure.class);
            let _ = write!(html, "<text x={x} y=12>{}</text>", Escaped(title));
            for (row, (index, _)) in rows.iter().enumerate() {
                let count = pressure.at(index.at(InstrPosition::Register));
                let class = if count > *limit { " class=over" } else { "" };
                let _ =
                    write!(html, "<text{class} x={x} y={}>{count}/{limit}</text>", baseline(row));
            }
            x += LETTER * title.len().max(7) + 12;
        }
        x
    }
}
