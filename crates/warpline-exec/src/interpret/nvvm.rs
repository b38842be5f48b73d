//! The PTX that an intrinsic stands for, as inline assembly: `$0` is the first result, and the
//! arguments follow the last.
//!
//! The emitter has such a table too. This one is kept apart from it, so that each checks the other.

use warpline_ir::{AddrSpace, Float, Function, Type};

pub(super) fn template(
    name: &str,
    result: Type,
    arguments: &[Type],
    function: &Function,
) -> Option<String> {
    let results = function.types.leaf_count(result) as usize;
    let list = |range: std::ops::Range<usize>| {
        range.map(|n| format!("${n}")).collect::<Vec<_>>().join(", ")
    };
    let all = list(0..results + arguments.len());
    let space = match arguments.first().and_then(|first| first.space()) {
        Some(AddrSpace::GLOBAL) => ".global",
        Some(AddrSpace::SHARED) => ".shared",
        _ => "",
    };
    let words: Vec<_> = name.split('.').skip(1).collect();
    let instruction = match words[..] {
        ["donothing" | "sideeffect", ..] => String::new(),
        [name @ ("sin" | "cos" | "tanh" | "exp2" | "log2"), _] => {
            let name = name.replace("exp", "ex").replace("log", "lg");
            format!("{name}.approx.{} {all}", float_name(result)?)
        }
        ["stacksave", "p0"] => "stacksave.u64 $0; cvta.local.u64 $0, $0".into(),
        ["stackrestore", "p0"] => "cvta.to.local.u64 $0, $0; stackrestore.u64 $0".into(),
        ["nvvm", "ldg" | "ldu", "global", ..] => match function.types.bits_of(result) {
            128 => {
                "{ .reg .b64 a, b; ld.global.nc.v2.b64 {a, b}, [$1]; mov.b128 $0, {a, b}; }".into()
            }
            bits => format!("ld.global.nc.b{bits} $0, [$1]"),
        },
        ["nvvm", "ldmatrix", "sync", "aligned", "m8n8", ref form @ .., "b16", _] => {
            format!(
                "ldmatrix.sync.aligned.m8n8.{}{space}.b16 {{{}}}, [${results}]",
                form.join("."),
                list(0..results)
            )
        }
        ["nvvm", "stmatrix", "sync", "aligned", "m8n8", ref form @ .., "b16", _] => {
            format!(
                "stmatrix.sync.aligned.m8n8.{}{space}.b16 [$0], {{{}}}",
                form.join("."),
                list(1..arguments.len())
            )
        }
        ["nvvm", "cp", "async", "ca" | "cg", "shared", "global", size, ref sized @ ..] => {
            format!(
                "cp.async.shared.global [$0], [$1], {size}{}",
                if sized.is_empty() { "" } else { ", $2" }
            )
        }
        ["nvvm", "cp", "async", "commit" | "wait", "group" | "all"] => String::new(),
        ["nvvm", ref rest @ ..] => {
            threads(rest, &all).or_else(|| arithmetic(rest, &all, result))?
        }
        _ => return None,
    };
    Some(instruction + ";")
}

fn threads(words: &[&str], all: &str) -> Option<String> {
    Some(match *words {
        ["read", "ptx", "sreg", "warpsize"] => "mov.u32 $0, WARP_SZ".into(),
        ["read", "ptx", "sreg", name @ ("clock64" | "globaltimer")] => {
            format!("mov.u64 $0, %{name}")
        }
        ["read", "ptx", "sreg", ref name @ ..] => format!("mov.u32 $0, %{}", name.join("_")),
        ["barrier0"] => "bar.sync 0".into(),
        ["barrier0", "popc"] => {
            "{ .reg .pred p; setp.ne.u32 p, $1, 0; bar.red.popc.u32 $0, 0, p; }".into()
        }
        ["barrier0", operation] => format!(
            "{{ .reg .pred p; setp.ne.u32 p, $1, 0; bar.red.{operation}.pred p, 0, p; selp.u32 $0, 1, 0, p; }}"
        ),
        ["barrier"] | ["barrier", "n"] | ["bar", "sync"] => format!("bar.sync {all}"),
        ["barrier", "sync", ..] => format!("barrier.sync {all}"),
        ["barrier", "cta", ref form @ ..] => {
            let form = form.iter().filter(|word| !matches!(**word, "all" | "count"));
            let form = form.copied().collect::<Vec<_>>().join(".");
            let ty = if form.contains("popc") {
                ".u32"
            } else if form.contains("red") {
                ".pred"
            } else {
                ""
            };
            format!("barrier.{form}{ty} {all}")
        }
        ["bar", "warp", "sync"] => format!("bar.warp.sync {all}"),
        ["membar" | "fence" | "nanosleep" | "prefetch" | "griddepcontrol", ..] => String::new(),
        ["exit"] => "exit".into(),
        ["shfl", "sync", "i32"] => by_mode(
            ["idx", "up", "down", "bfly"]
                .map(|it| format!("shfl.sync.{it}.b32 $0|$1, $4, $5, $6, $2")),
        ),
        ["vote", "sync"] => by_mode(
            ["all.pred $1", "any.pred $1", "uni.pred $1", "ballot.b32 $0"]
                .map(|it| format!("vote.sync.{it}, $4, $2")),
        ),
        ["shfl", "sync", mode, "i32" | "f32"] => format!("shfl.sync.{mode}.b32 $0, $2, $3, $4, $1"),
        ["shfl", "sync", mode, _] => format!("shfl.sync.{mode}.b32 $0|$1, $3, $4, $5, $2"),
        ["vote", "ballot", "sync"] => "vote.sync.ballot.b32 $0, $2, $1".into(),
        ["vote", mode, "sync"] => format!("vote.sync.{mode}.pred $0, $2, $1"),
        ["match", "any", "sync", ty] => {
            format!("match.any.sync.{} $0, $2, $1", ty.replace('i', "b"))
        }
        ["match", "all", "sync", ty] => {
            format!("match.all.sync.{} $0|$1, $3, $2", ty.replace('i', "b").trim_end_matches('p'))
        }
        ["redux", "sync", operation] => match operation.strip_prefix('u') {
            Some(operation) => format!("redux.sync.{operation}.u32 {all}"),
            None => format!("redux.sync.{operation}.s32 {all}"),
        },
        ["activemask"] => "activemask.b32 $0".into(),
        ["elect", "sync"] => "elect.sync $0|$1, $2".into(),
        ["isspacep", space] => format!("isspacep.{space} {all}"),
        _ => return None,
    })
}

/// libNVVM's forms have two results, then a mask, and then a number that chooses the instruction.
fn by_mode(instructions: [String; 4]) -> String {
    let each =
        (0..).zip(instructions).map(|(mode, it)| format!("setp.eq.u32 p, $3, {mode}; @p {it};"));
    format!("{{ .reg .pred p; {} }}", each.collect::<String>())
}

fn arithmetic(words: &[&str], all: &str, result: Type) -> Option<String> {
    let (&name, rest) = words.split_first()?;
    let is_modifier = |word: &&&str| {
        matches!(
            **word,
            "rn" | "rz" | "rm" | "rp" | "ftz" | "sat" | "relu" | "approx" | "full" | "nan"
        )
    };
    let modifiers: String =
        rest.iter().filter(is_modifier).map(|word| format!(".{word}")).collect();
    let modifiers = modifiers.replace("nan", "NaN");
    let float =
        float_name(result).filter(|_| rest.iter().filter(|word| !is_modifier(word)).count() <= 1);
    let opcode = match (name, rest) {
        ("d2i", ["lo"]) => return Some("mov.b64 {$0, _}, $1".into()),
        ("d2i", ["hi"]) => return Some("mov.b64 {_, $0}, $1".into()),
        ("lohi", ["i2d"]) => return Some("mov.b64 $0, {$1, $2}".into()),
        ("prmt", []) => "prmt.b32".into(),
        ("mulhi", [ty]) => format!("mul.hi.{}", type_name(ty)?),
        ("mul24", [ty]) => format!("mul24.lo.{}", type_name(ty)?),
        ("sad" | "min" | "max", [ty]) => format!("{name}.{}", type_name(ty)?),
        ("idp4a", [a, b]) => format!("dp4a.{a}32.{b}32"),
        ("fmin" | "fmax" | "fabs", _) => format!("{}{modifiers}.{}", &name[1..], float?),
        (
            "add" | "sub" | "mul" | "div" | "fma" | "sqrt" | "rsqrt" | "rcp" | "sin" | "cos"
            | "lg2" | "ex2" | "tanh" | "abs" | "neg",
            _,
        ) => {
            format!("{name}{modifiers}.{}", float?)
        }
        ("floor", _) => format!("cvt.rmi{modifiers}.{0}.{0}", float?),
        ("ceil", _) => format!("cvt.rpi{modifiers}.{0}.{0}", float?),
        ("trunc", _) => format!("cvt.rzi{modifiers}.{0}.{0}", float?),
        ("round", _) => format!("cvt.rni{modifiers}.{0}.{0}", float?),
        ("saturate", _) => format!("cvt.sat{modifiers}.{0}.{0}", float?),
        _ => {
            let (from, to) =
                name.split_once('2').filter(|_| rest.iter().all(|word| is_modifier(&word)))?;
            let from = type_name(from)?;
            let to = type_name(to)?;
            let (mode, others) = modifiers.split_at_checked(3).unwrap_or_default();
            format!("cvt{mode}{}{others}.{to}.{from}", if to.starts_with('f') { "" } else { "i" })
        }
    };
    Some(format!("{opcode} {all}"))
}

/// PTX's name for a type that is abbreviated as in C.
fn type_name(letters: &str) -> Option<&'static str> {
    Some(match letters {
        "s" => "s16",
        "us" => "u16",
        "i" => "s32",
        "ui" => "u32",
        "ll" => "s64",
        "ull" => "u64",
        "h" => "f16",
        "f" => "f32",
        "d" => "f64",
        _ => return None,
    })
}

fn float_name(ty: Type) -> Option<String> {
    let name = match ty.scalar() {
        Type::Float(Float::Half) => "f16",
        Type::Float(Float::BFloat) => "bf16",
        Type::F32 => "f32",
        Type::F64 => "f64",
        _ => return None,
    };
    Some(ty.lane_count().map_or(name.into(), |count| format!("{name}x{count}")))
}
