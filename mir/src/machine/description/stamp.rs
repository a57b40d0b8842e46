//! Gives a finished machine the stamp that its ids carry.

use crate::machine::Machine;
use crate::machine::ids::Stamp;
use crate::machine::names::hash;

impl Machine {
    /// Ids mean the same to two machines that number the same names alike, so only those count.
    pub(super) fn stamp_ids(&mut self) {
        let Machine { name, registers, classes, opcodes, flags, features, reservations, .. } = self;
        let lists = [
            &opcodes.names,
            &registers.names,
            &registers.index_names,
            &registers.mask_names,
            &classes.names,
            &features.names,
            &flags.names,
        ];
        let names = lists.into_iter().flat_map(|list| list.iter().chain([""]));
        let values = flags.values.iter().flat_map(|value| value.to_le_bytes());
        let names = names.flat_map(|name| name.bytes().chain([b'\n']));
        let all: Vec<u8> = name.iter().copied().chain(names).chain(values).collect();
        self.stamp = Stamp::from_hash(hash(&all));

        for table in [
            &mut registers.owner_lists,
            &mut registers.scratch,
            &mut registers.callee_saved,
            &mut registers.live_outs,
            &mut classes.members,
            &mut opcodes.implicit,
            &mut features.rounding_lists,
            &mut reservations.lists,
            &mut reservations.frame_pointers,
        ] {
            table.to_mut().iter_mut().for_each(|bits| *bits = self.stamp.on(*bits as u16));
        }
    }
}
