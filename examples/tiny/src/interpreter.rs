//! Runs the machine's bytes. It shares nothing with the compiler.

/// By operation code, from one.
const NAMES: &str = "LI LUI MOV SEXT ZEXT CMP ADD SUB AND OR XOR ADDS ADC SHL SHR MUL MULW DIV \
    SHLI SHRI ADDI LDH LDW LDD STH STW STD CMPI SEL B CALL BCC BR RET NOP";

const SP: usize = 12;
const LR: usize = 13;
const MOST_STEPS: usize = 10_000_000;

/// Calls the function at `entry` of a program that starts at address zero.
pub(crate) fn call(program: &[u8], entry: u64, arguments: &[i32]) -> i32 {
    let (names, mut memory) = (Vec::from_iter(NAMES.split_whitespace()), program.to_vec());
    memory.resize(1 << 20, 0);
    let (mut r, mut pc, mut compared, mut carry) = ([0i32; 16], entry as i32, (0, 0), false);
    r[..arguments.len()].copy_from_slice(arguments);
    (r[SP], r[LR]) = (memory.len() as i32, -4);
    let load =
        |memory: &[u8], at: i32| i32::from_le_bytes(*memory[at as usize..].first_chunk().unwrap());
    for _ in 0..MOST_STEPS {
        if pc == -4 {
            assert_eq!(r[SP] as usize, memory.len(), "the stack is not as it was");
            return r[0];
        }
        let (word, here) = (load(&memory, pc), pc);
        let [a, b, c, condition] = [8, 12, 16, 20].map(|shift| (word >> shift & 15) as usize);
        let (n, (x, y)) = (word >> 16, compared);
        let holds =
            |code: usize| [x == y, x < y, (x as u32) < y as u32][code / 2] != (code % 2 == 1);
        let at = r[b].wrapping_add(n);
        let mut store =
            |at: i32, bytes: &[u8]| memory[at as usize..][..bytes.len()].copy_from_slice(bytes);
        pc += 4;
        match names[(word & 0xff) as usize - 1] {
            "LI" => (r[a], pc) = (load(&memory, pc), pc + 4),
            "MOV" => r[a] = r[b],
            "ADD" => r[a] = r[b].wrapping_add(r[c]),
            "ADDI" => r[a] = at,
            "SUB" => r[a] = r[b].wrapping_sub(r[c]),
            "AND" => r[a] = r[b] & r[c],
            "OR" => r[a] = r[b] | r[c],
            "XOR" => r[a] = r[b] ^ r[c],
            "ADDS" => {
                (r[a], carry) =
                    (r[b].wrapping_add(r[c]), (r[b] as u32).overflowing_add(r[c] as u32).1)
            }
            "ADC" => r[a] = r[b].wrapping_add(r[c]).wrapping_add(carry.into()),
            "SHL" => r[a] = r[b].wrapping_shl(r[c] as u32),
            "SHR" => r[a] = (r[b] as u32).wrapping_shr(r[c] as u32) as i32,
            "SHLI" => r[a] = r[b] << n,
            "SHRI" => r[a] = (r[b] as u32 >> n) as i32,
            "MUL" => r[a] = r[b].wrapping_mul(r[c]),
            "DIV" => r[a] = r[b] / r[c],
            "CMP" => compared = (r[a], r[b]),
            "CMPI" => compared = (r[a], n),
            "SEL" => r[a] = if holds(condition) { r[b] } else { r[c] },
            "STW" => store(at, &r[a].to_le_bytes()),
            "STD" => store(at, [r[2 * a], r[2 * a + 1]].map(i32::to_le_bytes).as_flattened()),
            "LDW" => r[a] = load(&memory, at),
            "LDD" => (r[2 * a], r[2 * a + 1]) = (load(&memory, at), load(&memory, at + 4)),
            "B" => pc = here + (word >> 8 << 2),
            "BCC" => pc = if holds(a) { here + (n << 2) } else { pc },
            "BR" => pc = r[a],
            "CALL" => (r[LR], pc) = (pc, here + (word >> 8 << 2)),
            "RET" => pc = r[LR],
            other => panic!("no rule makes {other}, which is at {here:#x}"),
        }
    }
    panic!("the program does not end");
}
