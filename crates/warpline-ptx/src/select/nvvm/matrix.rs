//! The warp-wide matrix instructions. How many registers a fragment takes follows from its shape
//! and its type, so their templates are computed.

use super::pattern::{Row, only, row};
use crate::{Arch, Requirement};

const BYTE_MATRICES: &[Arch] = &[Arch::family(100), Arch::family(110), Arch::family(120)];
const MIXED_FORMATS: &[Arch] = &[Arch::family(120)];
const SPARSE_NIBBLES: &[Arch] = &[Arch::exact(120), Arch::exact(121)];

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "load", "store", "a", "b", "c", "d", "stride", "mma", "satfinite", "and", "xor", "popc",
    "rn", "rz", "rm", "rp", "kind", "f8f6f4", "sp", "ordered", "metadata",
    "block", "scale", "mxf8f6f4", "mxf4", "mxf4nvf4", "1x", "2x", "4x", "ue8m0", "ue4m3",
];

#[rustfmt::skip]
const TRANSFERS: &[Row] = &[
    row(75, 65, "ldmatrix.sync.aligned.m8n8.x{1|2|4}{|.trans}.b16*", "ldmatrix.sync.aligned.m8n8.x$1$2#s.b16 #R*, [#a]"),
    only(BYTE_MATRICES, 86, "ldmatrix.sync.aligned.{m16n16|m8n16}.x{1|2|4}{|.trans}.{b8|b8x16.b6x16_p32|b8x16.b4x16_p64}*", "ldmatrix.sync.aligned.$1.x$2$3#s.$4 #R*, [#a]"),
    row(90, 78, "stmatrix.sync.aligned.m8n8.x{1|2|4}{|.trans}.b16*", "stmatrix.sync.aligned.m8n8.x$1$2#s.b16 [#a], #r*"),
    only(BYTE_MATRICES, 86, "stmatrix.sync.aligned.m16n8.x{1|2|4}.trans.b8*", "stmatrix.sync.aligned.m16n8.x$1.trans#s.b8 [#a], #r*"),
    row(75, 78, "movmatrix.sync.aligned.m8n8.trans.b16", "movmatrix.sync.aligned.m8n8.trans.b16 #R, #r"),
];

pub(super) fn template(name: &str) -> Option<(String, Requirement)> {
    let (family, rest) = name.split_once('.')?;
    match family {
        "ldmatrix" | "stmatrix" | "movmatrix" => {
            TRANSFERS.iter().find_map(|row| row.instantiate(name))
        }
        "mma" => ParsedName::parse(rest)?.multiply(false),
        "wmma" if rest.contains(".mma.") => ParsedName::parse(rest)?.multiply(true),
        "wmma" => ParsedName::parse(rest)?.transfer(),
        _ => None,
    }
}

fn element_bits(ty: &str) -> Option<u32> {
    Some(match ty {
        "b1" => 1,
        "s4" | "u4" => 4,
        "s8" | "u8" | "e4m3" | "e5m2" | "e3m2" | "e2m3" | "e2m1" => 8,
        "f16" | "bf16" => 16,
        "f32" | "tf32" | "s32" => 32,
        "f64" => 64,
        _ => return None,
    })
}

/// The parts of a name, sorted by what they say.
struct ParsedName<'a> {
    shape: &'a str,
    sizes: [u32; 3],
    layouts: Vec<&'a str>,
    types: Vec<&'a str>,
    modifiers: Vec<&'a str>,
}

impl<'a> ParsedName<'a> {
    fn parse(name: &'a str) -> Option<ParsedName<'a>> {
        let sizes = |word: &str| {
            let (m, rest) = word.strip_prefix('m')?.split_once('n')?;
            let (n, k) = rest.split_once('k')?;
            let [m, n, k] = [m, n, k].map(|size| size.parse::<u16>().ok().map(u32::from));
            Some([m?, n?, k?])
        };
        let (shape, sizes) = name.split('.').find_map(|word| Some((word, sizes(word)?)))?;
        let mut words = ParsedName {
            shape,
            sizes,
            layouts: Vec::new(),
            types: Vec::new(),
            modifiers: Vec::new(),
        };
        for word in name.split('.').filter(|&word| word != shape) {
            match word {
                "row" | "col" => words.layouts.push(word),
                _ if element_bits(word).is_some() => words.types.push(word),
                _ if MODIFIERS.contains(&word) => words.modifiers.push(word),
                _ if word
                    .strip_prefix('p')
                    .is_some_and(|space| space.starts_with(|c: char| c.is_ascii_digit())) => {}
                _ => return None,
            }
        }
        Some(words)
    }

    fn has(&self, word: &str) -> bool {
        self.modifiers.contains(&word)
    }

    /// The other kinds give each narrow element a whole byte.
    fn has_packed_nibbles(&self) -> bool {
        self.has("mxf4") || self.has("mxf4nvf4")
    }

    /// `.word` for each of `words` that the name has.
    fn suffixes(&self, words: &[&str]) -> String {
        words
            .iter()
            .filter(|word| self.modifiers.contains(word))
            .flat_map(|word| [".", word])
            .collect()
    }

    fn needs(&self, ty: &str, is_wmma: bool) -> Requirement {
        let [m, _, k] = self.sizes;
        let (sm, ptx) = match ty {
            _ if self.has("sp") && self.has_packed_nibbles() => {
                return Requirement::only(SPARSE_NIBBLES, 87);
            }
            _ if self.has("kind") || self.has("block") => {
                return Requirement::only(MIXED_FORMATS, 87);
            }
            "e4m3" | "e5m2" if self.has("sp") => (89, if self.has("ordered") { 85 } else { 84 }),
            _ if self.has("sp") => (80, if self.has("ordered") { 85 } else { 71 }),
            "e4m3" | "e5m2" => (89, if k == 32 && !self.types.contains(&"f16") { 84 } else { 87 }),
            "f64" if m == 16 => (90, 78),
            "bf16" | "tf32" | "f64" => (80, 70),
            _ if self.has("and") => (80, 71),
            "s8" | "u8" | "s32" if is_wmma && self.sizes[..2] != [8, 8] => (72, 63),
            "f16" | "f32" if is_wmma => {
                if k == 8 {
                    (80, 70)
                } else {
                    (70, 63)
                }
            }
            _ if is_wmma => (75, 63),
            "f16" if k == 4 => (70, 64),
            "f16" if k == 8 => (75, 65),
            "b1" if m == 8 => (75, 70),
            _ if m == 8 => (75, 65),
            _ => (80, 70),
        };
        Requirement::new(sm, ptx)
    }

    fn transfer(&self) -> Option<(String, Requirement)> {
        let (&[layout], &[ty], &[verb, fragment, ..]) =
            (&self.layouts[..], &self.types[..], &self.modifiers[..])
        else {
            return None;
        };
        let operands = match (verb, self.has("stride")) {
            ("load", false) => "#V*, [#a]".to_owned(),
            ("load", true) => "#V*, [#a], #r".to_owned(),
            (_, has_stride) => {
                let count = registers(self.sizes[0] * self.sizes[1], ty)?;
                format!("[#a], #v*{count}{}", if has_stride { ", #r" } else { "" })
            }
        };
        let shape = self.shape;
        Some((
            format!("wmma.{verb}.{fragment}.sync.aligned.{layout}.{shape}#s.{ty} {operands}"),
            self.needs(ty, true),
        ))
    }

    fn multiply(&self, is_wmma: bool) -> Option<(String, Requirement)> {
        let [d, a, b, c] = self.operand_types()?;
        let [row, column] = self.layouts[..] else { return None };
        let [of_a, of_b, of_c] = self.register_counts([a, b, c], is_wmma)?;
        let (sparsity, metadata) = match (self.has("sp"), self.has("ordered")) {
            (false, _) => ("", ""),
            (true, false) => (".sp", ", #r, #n"),
            (true, true) => (".sp::ordered_metadata", ", #r, #n"),
        };
        let shape = self.shape;
        let bitwise = self.suffixes(&["and", "xor", "popc"]);
        let rounding = self.suffixes(&["rn", "rz", "rm", "rp"]);
        let saturation = self.suffixes(&["satfinite"]);
        let kind = self.kind();
        let scale_type = self.suffixes(&["ue8m0", "ue4m3"]);
        let scales = if self.has("block") { ", #r, #h*2, #r, #h*2" } else { "" };
        let opcode = match (is_wmma, a) {
            (true, "f16") => {
                format!("wmma.mma.sync.aligned.{row}.{column}.{shape}.{d}.{c}{saturation}")
            }
            (true, _) => format!(
                "wmma.mma{bitwise}.sync.aligned.{row}.{column}.{shape}{rounding}.{d}.{a}.{b}.{c}{saturation}"
            ),
            _ => format!(
                "mma{sparsity}.sync.aligned.{shape}.{row}.{column}{kind}{saturation}.{d}.{a}.{b}.{c}{scale_type}{bitwise}"
            ),
        };
        let operands = format!("#V*, #v*{of_a}, #v*{of_b}, #v*{of_c}{metadata}{scales}");
        Some((format!("{opcode} {operands}"), self.needs(a, is_wmma)))
    }

    /// The element types in `D = A * B + C`, in that order.
    fn operand_types(&self) -> Option<[&'a str; 4]> {
        let sum_of = |ty| match ty {
            "f64" => "f64",
            "bf16" | "tf32" => "f32",
            _ => "s32",
        };
        Some(match self.types[..] {
            [d @ ("f16" | "f32"), c] => [d, "f16", "f16", c],
            [a] => [sum_of(a), a, a, sum_of(a)],
            [a, b] => [sum_of(a), a, b, sum_of(a)],
            [d, a, b, c] => [d, a, b, c],
            _ => return None,
        })
    }

    /// How many registers each thread holds of `A`, `B` and `C`.
    fn register_counts(&self, [a, b, c]: [&str; 3], is_wmma: bool) -> Option<[u32; 3]> {
        let [m, n, k] = self.sizes;
        let of_a = registers(m * k, a)?;
        let of_b = registers(k * n, b)?;
        let of_c = registers(m * n, c)?;
        let [of_a, of_b, of_c] = match (a, is_wmma, k) {
            // These hold each element more than once.
            ("f16", true, _) => [8, 8, of_c],
            // This one does four products at a time.
            ("f16", false, 4) => [2, 2, of_c * 4],
            _ if self.has_packed_nibbles() => [of_a / 2, of_b / 2, of_c],
            _ => [of_a, of_b, of_c],
        };
        // A sparse matrix holds half of its elements.
        Some([if self.has("sp") { of_a / 2 } else { of_a }, of_b, of_c])
    }

    /// Which narrow formats may be mixed, and how blocks of them are scaled.
    fn kind(&self) -> String {
        let kind =
            self.suffixes(&["f8f6f4", "mxf8f6f4", "mxf4", "mxf4nvf4"]).replace('.', ".kind::");
        let vector =
            self.suffixes(&["1x", "2x", "4x"]).replace('x', "X").replace('.', ".scale_vec::");
        format!("{kind}{}{vector}", if self.has("block") { ".block_scale" } else { "" })
    }
}

/// Each thread's share of a fragment.
fn registers(elements: u32, ty: &str) -> Option<u32> {
    let bits = element_bits(ty)?;
    Some((elements / 32).checked_mul(bits)?.div_ceil(bits.max(32)))
}
