//! Mutates text by words and lines. A changed byte nearly always gives a syntax error, which tests
//! only the first stage; these changes often give another valid input.

use fastrand::Rng;

#[rustfmt::skip]
const FAMILIES: &[&[&str]] = &[
    &["i1", "i3", "i8", "i16", "i24", "i32", "i33", "i64", "i65", "i128", "i200", "<1 x i32>",
      "<2 x i16>", "<4 x i8>", "<3 x i64>", "<8 x i1>"],
    &["half", "bfloat", "float", "double", "fp128", "<2 x half>", "<3 x float>"],
    &["ptr", "ptr addrspace(1)", "ptr addrspace(3)", "ptr addrspace(5)", "<2 x ptr>"],
    &["add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor"],
    &["fadd", "fsub", "fmul", "fdiv", "frem"],
    &["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"],
    &["zext", "sext", "trunc", "bitcast", "ptrtoint", "inttoptr", "sitofp", "fptoui"],
    &["nuw", "nsw", "nuw nsw", "inbounds", "exact", "disjoint", ""],
];

#[rustfmt::skip]
const CONSTANTS: &[&str] = &[
    "0", "1", "-1", "2", "3", "7", "31", "32", "63", "64", "127", "255", "65535", "2147483647",
    "-2147483648", "4294967295", "4294967296", "9223372036854775807", "-9223372036854775808",
    "18446744073709551615", "undef", "poison", "zeroinitializer", "null",
];

/// As libFuzzer's custom mutator: changes the first `size` bytes of `buffer`, and gives their new
/// number, which is at most `max_size`.
pub fn mutate(buffer: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let text = &buffer[..size];
    let changed = match rng.u8(..8) {
        0 | 1 => None,
        2 => move_line(text, &mut rng),
        _ => replace_word(text, &mut rng),
    };
    match changed.filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
}

/// Deletes, copies or moves one line.
fn move_line(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let index = rng.choice(0..lines.len())?;
    let line = if rng.bool() { lines.remove(index) } else { lines[index] };
    if rng.bool() {
        lines.insert(rng.usize(..=lines.len()), line);
    }
    Some(lines.concat())
}

/// Puts a word of the same sort in one word's place, there or wherever it stands.
fn replace_word(text: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%@!#._-$".contains(byte);
    let mut pieces: Vec<_> = text.chunk_by(|a, b| is_in_word(a) == is_in_word(b)).collect();
    let words: Vec<_> = (0..pieces.len()).filter(|&at| is_in_word(&pieces[at][0])).collect();
    let at = *rng.choice(&words)?;
    let old = pieces[at];
    let family = FAMILIES.iter().find(|family| family.iter().any(|word| word.as_bytes() == old));
    let new = match (family, old[0]) {
        (Some(family), _) => rng.choice(*family)?.as_bytes(),
        (_, b'0'..=b'9' | b'-') => rng.choice(CONSTANTS)?.as_bytes(),
        (_, b'%') if rng.u8(..4) == 0 => rng.choice(CONSTANTS)?.as_bytes(),
        (_, sigil) => {
            let sort = |first: u8| if first.is_ascii_alphabetic() { b'a' } else { first };
            let near = &pieces[at.saturating_sub(rng.usize(..400))..(at + 40).min(pieces.len())];
            let alike: Vec<_> = near.iter().filter(|it| sort(it[0]) == sort(sigil)).collect();
            **rng.choice(&alike)?
        }
    };
    if family.is_some() && rng.bool() { pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new) } else { pieces[at] = new }
    Some(pieces.concat())
}
