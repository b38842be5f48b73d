//! A call of each `llvm.nvvm.*` intrinsic of NVVM IR 2.0, in each of its modes.

use std::iter::repeat_n;

pub(crate) struct Call {
    pub(crate) name: String,
    pub(crate) results: Vec<&'static str>,
    pub(crate) args: Vec<Arg>,
    /// The result that this mode leaves undefined.
    pub(crate) undefined: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Arg {
    pub(crate) ty: &'static str,
    pub(crate) constant: Option<u32>,
}

const BOOL: Arg = any("i1");
const INT: Arg = any("i32");
const LONG: Arg = any("i64");
const FLOAT: Arg = any("float");

const fn any(ty: &'static str) -> Arg {
    Arg { ty, constant: None }
}

fn mode(number: u32) -> Arg {
    Arg { ty: "i32", constant: Some(number) }
}

fn call(name: impl Into<String>, results: &[&'static str], args: &[Arg]) -> Call {
    Call { name: name.into(), results: results.into(), args: args.into(), undefined: None }
}

impl Call {
    pub(crate) fn result_type(&self) -> String {
        match self.results[..] {
            [] => "void".into(),
            [only] => only.into(),
            _ => format!("{{{}}}", self.results.join(", ")),
        }
    }
}

pub(crate) fn all() -> Vec<Call> {
    let mut calls = Vec::new();
    for family in [atomics, barriers, queries, warps, textures, surfaces, fragments, products] {
        family(&mut calls);
    }
    calls
}

/// Not through generic pointers, for which warpline also tests for the stack.
fn atomics(calls: &mut Vec<Call>) {
    for (operation, ty, pointer) in [
        ("add.f32.p1f32", "float", "float addrspace(1)*"),
        ("add.f32.p3f32", "float", "float addrspace(3)*"),
        ("add.f64.p1f64", "double", "double addrspace(1)*"),
        ("add.f64.p3f64", "double", "double addrspace(3)*"),
        ("inc.32.p1i32", "i32", "i32 addrspace(1)*"),
        ("inc.32.p3i32", "i32", "i32 addrspace(3)*"),
        ("dec.32.p1i32", "i32", "i32 addrspace(1)*"),
        ("dec.32.p3i32", "i32", "i32 addrspace(3)*"),
    ] {
        calls.push(call(format!("atomic.load.{operation}"), &[ty], &[any(pointer), any(ty)]));
    }
}

fn barriers(calls: &mut Vec<Call>) {
    calls
        .extend(["barrier0", "membar.cta", "membar.gl", "membar.sys"].map(|it| call(it, &[], &[])));
    calls.extend(["popc", "and", "or"].map(|it| call(format!("barrier0.{it}"), &["i32"], &[INT])));
    calls.extend([0, 1, 16].map(|flags| call("cluster.barrier", &[], &[mode(flags)])));
    calls.extend([0, 1, 2, 4].map(|level| call("membar", &[], &[mode(level)])));
}

fn queries(calls: &mut Vec<Call>) {
    for register in ["tid", "ntid", "ctaid", "nctaid"] {
        let read = |axis| call(format!("read.ptx.sreg.{register}.{axis}"), &["i32"], &[]);
        calls.extend(["x", "y", "z"].map(read));
    }
    calls.push(call("read.ptx.sreg.warpsize", &["i32"], &[]));
    // NVIDIA's library lacks `cluster_shared`, though the specification has it.
    for space in ["const", "global", "local", "shared", "grid_const"] {
        calls.push(call(format!("isspacep.{space}"), &["i1"], &[any("i8*")]));
    }
}

fn warps(calls: &mut Vec<Call>) {
    const PAIR: &[&str] = &["i32", "i1"];
    const BALLOT: u32 = 3;
    calls.push(call("bar.warp.sync", &[], &[INT]));
    for kind in 0..4 {
        calls.push(call("shfl.sync.i32", PAIR, &[INT, mode(kind), INT, INT, INT]));
        let vote = call("vote.sync", PAIR, &[INT, mode(kind), BOOL]);
        calls.push(Call { undefined: Some((kind == BALLOT).into()), ..vote });
    }
    for value in [INT, LONG] {
        calls.push(call(format!("match.any.sync.{}", value.ty), &["i32"], &[INT, value]));
        calls.push(call(format!("match.all.sync.{}", value.ty), PAIR, &[INT, value]));
    }
}

/// Each geometry, with how many indices of a layer and how many coordinates it takes.
const IMAGES: [(&str, usize, usize); 5] =
    [("1d", 0, 1), ("1d.array", 1, 1), ("2d", 0, 2), ("2d.array", 1, 2), ("3d", 0, 3)];
const CUBES: [(&str, usize, usize); 2] = [("cube", 0, 3), ("cube.array", 1, 3)];

fn textures(calls: &mut Vec<Call>) {
    for (texel, ty) in [("v4f32", "float"), ("v4s32", "i32"), ("v4u32", "i32")] {
        let mut fetch = |name: String, ints, floats| {
            let args = [LONG].into_iter().chain(repeat_n(INT, ints)).chain(repeat_n(FLOAT, floats));
            calls.push(call(name, &[ty; 4], &Vec::from_iter(args)));
        };
        for (geometry, layers, rank) in IMAGES.into_iter().chain(CUBES) {
            fetch(format!("tex.unified.{geometry}.{texel}.f32"), layers, rank);
            fetch(format!("tex.unified.{geometry}.level.{texel}.f32"), layers, rank + 1);
        }
        for (geometry, layers, rank) in IMAGES {
            fetch(format!("tex.unified.{geometry}.{texel}.s32"), layers + rank, 0);
            fetch(format!("tex.unified.{geometry}.grad.{texel}.f32"), layers, 3 * rank);
        }
        for channel in ["r", "g", "b", "a"] {
            fetch(format!("tld4.unified.{channel}.2d.{texel}.f32"), 0, 2);
        }
    }
}

fn surfaces(calls: &mut Vec<Call>) {
    const CHANNELS: [(&str, &str); 4] =
        [("i8", "i16"), ("i16", "i16"), ("i32", "i32"), ("i64", "i64")];
    for (geometry, layers, rank) in IMAGES {
        let place = [vec![LONG], vec![INT; layers + rank]].concat();
        for (vector, lanes) in [("", 1), ("v2", 2), ("v4", 4)] {
            for (channel, ty) in CHANNELS.into_iter().filter(|it| (lanes, it.0) != (4, "i64")) {
                let form = format!("{geometry}.{vector}{channel}");
                let stored = [place.clone(), vec![any(ty); lanes]].concat();
                for clamp in ["clamp", "trap", "zero"] {
                    calls.push(call(format!("suld.{form}.{clamp}"), &vec![ty; lanes], &place));
                    calls.push(call(format!("sust.b.{form}.{clamp}"), &[], &stored));
                }
                if channel == "i32" {
                    calls.push(call(format!("sust.p.{form}.trap"), &[], &stored));
                }
            }
        }
    }
}

const SHAPES: [&str; 3] = ["m16n16k16", "m32n8k16", "m8n32k16"];
/// An accumulator's format, with the registers that hold it.
const ACCUMULATORS: [(&str, &[&str]); 2] = [("f16", &["i32"; 4]), ("f32", &["float"; 8])];

fn fragments(calls: &mut Vec<Call>) {
    const POINTERS: [(u8, &str, &str); 3] = [
        (0, "i32*", "float*"),
        (1, "i32 addrspace(1)*", "float addrspace(1)*"),
        (3, "i32 addrspace(3)*", "float addrspace(3)*"),
    ];
    for (shape, layout) in SHAPES.into_iter().flat_map(|shape| [(shape, 0), (shape, 1)]) {
        for (space, to_halves, to_floats) in POINTERS {
            let place = |pointer| vec![any(pointer), INT, mode(layout)];
            for matrix in ["a", "b"] {
                let name = format!("hmma.{shape}.ld.{matrix}.p{space}i32");
                calls.push(call(name, &["i32"; 8], &place(to_halves)));
            }
            let pointers = [("i32", to_halves), ("f32", to_floats)];
            for ((format, registers), (pointee, pointer)) in ACCUMULATORS.into_iter().zip(pointers)
            {
                let form = format!("c.{format}.p{space}{pointee}");
                let stored =
                    [place(pointer), registers.iter().copied().map(any).collect()].concat();
                calls.push(call(format!("hmma.{shape}.ld.{form}"), registers, &place(pointer)));
                calls.push(call(format!("hmma.{shape}.st.{form}"), &[], &stored));
            }
        }
    }
}

fn products(calls: &mut Vec<Call>) {
    for (shape, layouts) in SHAPES.into_iter().flat_map(|shape| (0..4).map(move |it| (shape, it))) {
        for (d, results) in ACCUMULATORS {
            for (c, registers) in ACCUMULATORS {
                let mut args = vec![mode(layouts), mode(0)];
                args.extend(repeat_n(INT, 16).chain(registers.iter().copied().map(any)));
                calls.push(call(format!("hmma.{shape}.mma.{d}.{c}"), results, &args));
            }
        }
    }
}
