//! Runs one operation on many operands, as IR and as the PTX that is made of it.

use std::fmt::Write;

use warpline::{Compiler, OptLevel, Options};

/// All pairs of this many edge values come first, and then some random ones.
const EDGES: usize = 8;
const THREADS: usize = EDGES * EDGES + 16;
/// The bytes that each operand and each result has to itself.
const SLOT: usize = 16;

/// An old GPU, which lacks many instructions, and a new one, which has them.
const TARGETS: [(&str, OptLevel); 2] = [("sm_52", OptLevel::O0), ("sm_90", OptLevel::O3)];

/// Checks each of `bodies` for each of `types`, and reports all that differ.
///
/// A body has `%a`, `%b` and `%c` of type `T`, its instructions are separated by `;`, and its last
/// is a `ret`. `[x]` is the type of `T`'s shape with lanes of `x`, `#n` is `n` in each lane,
/// and `#x:n` is that for a vector of `x`. It may use `%slot`, which points to 16 bytes of global memory that are the thread's own.
pub(crate) fn check(types: &[&str], bodies: &[impl AsRef<str>]) {
    let mut failures = String::new();
    for ty in types.iter().map(|name| Shape::parse(name)) {
        let launches = launch_file(&ty);
        for body in bodies.iter().map(|body| ty.instantiate(body.as_ref())) {
            if let Err(difference) = compare(&module(&ty, &body), &launches) {
                writeln!(failures, "{body}\n    {difference}").unwrap();
            }
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

fn compare(module: &str, launches: &str) -> Result<(), String> {
    let expected = run("k.ll", module, launches)?;
    if expected[0].iter().flatten().all(|&byte| byte == 0) {
        return Err("the IR gives nothing but zeros and poison".into());
    }
    for (arch, level) in TARGETS {
        let ptx = compile(module, arch, level)?;
        let actual = run("k.ptx", &ptx, launches).map_err(|error| format!("{arch}: {error}"))?;
        for (expected, actual) in expected.iter().zip(&actual) {
            let wrong = expected.iter().zip(actual).position(|(x, y)| x.is_some() && x != y);
            if let Some(start) = wrong.map(|at| at / SLOT * SLOT) {
                let [expected, actual] =
                    [expected, actual].map(|it| show(&it[start..start + SLOT]));
                return Err(format!("{arch}, thread {}: {actual}, not {expected}", start / SLOT));
            }
        }
    }
    Ok(())
}

pub(crate) fn compile(module: &str, arch: &str, level: OptLevel) -> Result<String, String> {
    let mut options = Options::default();
    (options.arch, options.opt_level) = (arch.parse().ok(), level);
    let build = warpline::compile("k.ll", module, &options);
    build.output.ok_or_else(|| format!("{arch}: {}", build.diagnostics[0].message))
}

/// Checks that one thread of the PTX for `@k(ptr %words, ptr %unused)` turns `before` into `after`.
#[track_caller]
pub(crate) fn check_words(module: &str, before: &[u32], after: &[u32]) {
    let signed: Vec<_> = before.iter().map(|word| word.cast_signed()).collect();
    let launches = format!(
        r#"{{"launches": [{{"kernel": "k",
            "args": [{{"buffer": "i32", "values": {signed:?}}}, {{"buffer": "i8", "count": 1}}]}}]}}"#
    );
    for (arch, level) in TARGETS {
        let ptx = compile(module, arch, level).unwrap();
        let [words, _] = run("k.ptx", &ptx, &launches).unwrap_or_else(|why| panic!("{why}\n{ptx}"));
        let words: Vec<_> = words.iter().map(|word| word.unwrap() as u32).collect();
        assert_eq!(words, after, "from {before:x?}\n{ptx}");
    }
}

/// The bytes of the results, and of the threads' own memory.
pub(crate) fn run(
    path: &str,
    module: &str,
    launches: &str,
) -> Result<[Vec<Option<u64>>; 2], String> {
    let mut compiler = Compiler::new(Options::default());
    compiler.set_source(path, module);
    let mut execution = compiler.run("k.json", launches.as_bytes(), 1 << 26);
    let Some(launch) = execution.launches.first_mut() else {
        return Err(execution.diagnostics[0].message.clone());
    };
    Ok([0, 1].map(|index| std::mem::take(&mut launch.buffers[index].elements)))
}

pub(crate) fn show(bytes: &[Option<u64>]) -> String {
    let digits = bytes.iter().rev().map(|byte| byte.map_or("??".into(), |it| format!("{it:02x}")));
    format!("0x{}", digits.collect::<String>().trim_start_matches('0'))
}

fn module(Shape { name: ty, .. }: &Shape, body: &str) -> String {
    let returned = body.rsplit_once("ret ").and_then(|(_, rest)| rest.rsplit_once(' '));
    let result = Shape::parse(returned.expect("the body ends with `ret`").0);
    // Which NaN comes out is not defined.
    let settled = result.instantiate(match result.mantissa_bits() {
        Some(_) => "%nan = fcmp uno T %r, %r; %settled = select [i1] %nan, T #42.0, T %r",
        None => "%settled = bitcast T %r to T",
    });
    let result = result.name;
    let parameters = format!("{ty} %a, {ty} %b, {ty} %c, ptr %slot");
    let text = format!(
        "define internal {result} @operation({parameters}) noinline {{ {body} }}
         define ptx_kernel void @k(ptr %results, ptr %memory, ptr %operands) {{
           %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
           %at.a = getelementptr [3 x [{SLOT} x i8]], ptr %operands, i32 %t, i32 0
           %at.b = getelementptr [3 x [{SLOT} x i8]], ptr %operands, i32 %t, i32 1
           %at.c = getelementptr [3 x [{SLOT} x i8]], ptr %operands, i32 %t, i32 2
           %a = load {ty}, ptr %at.a, align 16
           %b = load {ty}, ptr %at.b, align 16
           %c = load {ty}, ptr %at.c, align 16
           %slot = getelementptr [{SLOT} x i8], ptr %memory, i32 %t
           %r = call {result} @operation({parameters})
           {settled}
           %at.r = getelementptr [{SLOT} x i8], ptr %results, i32 %t
           store {result} %settled, ptr %at.r, align 16
           ret void
         }}"
    );
    text.replace(';', "\n")
}

fn launch_file(ty: &Shape) -> String {
    let mut bits = vec![false; THREADS * 3 * SLOT * 8];
    for (index, slot) in bits.chunks_mut(SLOT * 8).enumerate() {
        let thread = index / 3;
        let operand = index % 3;
        for (lane, bits) in slot.chunks_mut(ty.bits).take(ty.lanes.unwrap_or(1)).enumerate() {
            let turn = (thread + 37 * lane) % THREADS;
            let edge = match (turn < EDGES * EDGES, operand) {
                (true, 0) => turn / EDGES,
                (true, 1) => turn % EDGES,
                (true, _) => turn * 7 % (EDGES + 3),
                (false, _) => EDGES + (turn >> operand) % 3,
            };
            for (position, bit) in bits.iter_mut().enumerate() {
                let noise = (index as u64 * 4099 + (lane * 257 + position) as u64 + 1).pow(2);
                let random = noise.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 1;
                *bit = ty.edge_bit(edge, position, random);
            }
        }
    }
    let word =
        |bits: &[bool]| bits.iter().rev().fold(0u64, |word, &bit| word << 1 | u64::from(bit));
    let words = bits.chunks(64).map(word).collect::<Vec<_>>();
    let bytes = THREADS * SLOT;
    format!(
        r#"{{"launches": [{{"kernel": "k", "block": {THREADS}, "args": [
            {{"buffer": "i8", "count": {bytes}}}, {{"buffer": "i8", "count": {bytes}, "fill": "iota"}},
            {{"buffer": "i64", "values": {words:?}}}]}}]}}"#
    )
}

/// A scalar or a vector type.
struct Shape<'a> {
    name: &'a str,
    lane: &'a str,
    lanes: Option<usize>,
    bits: usize,
}

impl<'a> Shape<'a> {
    fn parse(name: &'a str) -> Shape<'a> {
        let vector = name.trim_matches(['<', '>']).split_once(" x ");
        let lane = vector.map_or(name, |(_, lane)| lane);
        let bits = match lane {
            "half" | "bfloat" => 16,
            "float" => 32,
            "double" => 64,
            _ => lane[1..].parse().expect("the lane is an integer or a float"),
        };
        Shape { name, lane, lanes: vector.and_then(|(count, _)| count.parse().ok()), bits }
    }

    fn mantissa_bits(&self) -> Option<usize> {
        let formats = [("half", 10), ("bfloat", 7), ("float", 23), ("double", 52)];
        formats.into_iter().find(|&(name, _)| name == self.lane).map(|(_, bits)| bits)
    }

    fn instantiate(&self, body: &str) -> String {
        let word = |word: &str| {
            let (stem, end) = word.split_at(word.trim_end_matches([',', ';', ')']).len());
            let (start, stem) = stem.split_at(stem.find('(').map_or(0, |at| at + 1));
            let inner = stem.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let stem = match (inner, stem.strip_prefix('#'), self.lanes) {
                _ if stem == "T" => self.name.to_owned(),
                _ if stem == "L" => self.lane.to_owned(),
                (Some(lane), _, Some(count)) => format!("<{count} x {lane}>"),
                (_, Some(number), Some(_)) => {
                    let (lane, number) = number.split_once(':').unwrap_or((self.lane, number));
                    format!("splat ({lane} {number})")
                }
                (_, Some(number), _) => number.rsplit(':').next().unwrap().to_owned(),
                (Some(bare), ..) => bare.to_owned(),
                _ => stem.to_owned(),
            };
            format!("{start}{stem}{end}")
        };
        body.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
    }

    /// A bit of one of the edge values; beyond them, of a random one.
    fn edge_bit(&self, edge: usize, position: usize, random: bool) -> bool {
        let is_sign = position == self.bits - 1;
        let Some(mantissa) = self.mantissa_bits() else {
            return match edge {
                0 => false,
                1 => position == 0,
                2 => true,
                3 => is_sign,
                4 => !is_sign,
                5 => (self.bits - 1).checked_shr(position as u32).is_some_and(|rest| rest & 1 == 1),
                6 => position < 3 && random,
                7 => position < self.bits / 2,
                8 => position <= self.bits / 2 && random,
                _ => random,
            };
        };
        let is_exponent = position >= mantissa && !is_sign;
        let is_top = position == self.bits - 2;
        match edge {
            0 => false,
            1 => is_sign,
            2 => is_exponent,
            3 => is_exponent || position == mantissa - 1,
            4 => position == 0,
            // The most negative finite number, the one just below a half, and 2.5.
            5 => position != mantissa,
            6 => !is_sign && !is_top && position != mantissa + 1,
            7 => is_top || position == mantissa - 2,
            // Numbers of moderate size, of either sign.
            8 | 9 if is_exponent => is_top || position < mantissa + 2 + 2 * (edge - 8) && random,
            _ => random,
        }
    }
}
