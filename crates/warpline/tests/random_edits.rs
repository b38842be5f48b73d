//! After any sequence of edits, a compiler that has seen them all and a new one that shares its
//! cache give just what a clean build gives, errors and their places included.
//!
//! `WARPLINE_SEEDS=5000 cargo test --test random_edits` searches longer.

use std::fmt::Write;

use fastrand::Rng;
use warpline::{Build, Compiler, Emit, OptLevel, Options, Pass};

const EDITS: usize = 40;
const LINKAGES: &[&str] = &["", "internal ", "linkonce_odr "];
const RESULTS: &[&str] = &["i32", "signext i16", "i64"];
const STRUCTS: &[&str] = &["{ i8, i32 }", "{ i64, i32 }", "<{ i8, i32 }>", "{ [3 x i16], i32 }"];
const STORAGE: &[&str] =
    &["global", "constant", "internal constant", "externally_initialized constant"];
const LAYOUTS: &[&str] = &["e-i64:64", "e-i64:32", "e-i64:64-i32:64"];
const ATTRIBUTES: &[&str] = &[
    "nounwind",
    "noinline",
    "alwaysinline",
    "noinline optnone",
    "noinline memory(read) willreturn nounwind",
    "convergent",
    r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#,
    r#""target-cpu"="sm_80""#,
    r#""nvvm.maxntid"="128""#,
];

#[test]
fn every_build_equals_a_clean_one() {
    let seeds = std::env::var("WARPLINE_SEEDS").map_or(6, |count| count.parse().unwrap());
    let (mut succeeded, mut from_cache) = (0, 0);
    for seed in 0..seeds {
        let (mut rng, cache) = (Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let mut project = Project::new(&mut rng);
        let mut veteran = Compiler::new(Options::default());
        for step in 0..EDITS {
            project.edit(&mut rng);
            let mut texts = [false, true].map(|is_library| project.text(is_library));
            if rng.u8(..5) == 0 {
                damage(&mut texts[rng.usize(..2)], &mut rng);
            }
            let mut with_cache = project.options.clone();
            with_cache.cache_dir = Some(cache.path().to_owned().try_into().unwrap());
            let build = |compiler: &mut Compiler| {
                compiler.set_source("k.ll", &*texts[0]);
                compiler.set_library("library.ll", &*texts[1]);
                compiler.compile()
            };
            let clean = build(&mut Compiler::new(project.options.clone()));
            let cached = build(&mut Compiler::new(with_cache));
            veteran.set_options(project.options.clone());
            let context = format!("seed {seed}, edit {step}:\n{}", texts.join("; the library\n"));
            assert_eq!(visible(&build(&mut veteran)), visible(&clean), "in memory, {context}");
            assert_eq!(visible(&cached), visible(&clean), "through the cache, {context}");
            let is_internal = |said: &warpline::Diagnostic| said.message.contains("internal error");
            assert!(
                !clean.diagnostics.iter().any(is_internal),
                "{:?}, {context}",
                clean.diagnostics
            );
            succeeded += usize::from(clean.succeeded());
            from_cache += usize::from(cached.recompiled.len() < clean.recompiled.len());
        }
    }
    let builds = seeds as usize * EDITS;
    assert!(succeeded > builds / 2 && succeeded < builds, "{succeeded} of {builds} succeeded");
    assert!(from_cache > builds / 3, "{from_cache} of {builds} used the cache");
}

fn visible(build: &Build) -> impl PartialEq + std::fmt::Debug + use<> {
    let Build { output, parts, kernels, arch, diagnostics, functions, .. } = build.clone();
    (output, parts, kernels, arch, diagnostics, functions)
}

/// A module and a library, as the choices from which their texts follow.
struct Project {
    functions: Vec<Function>,
    record: &'static str,
    table: (&'static str, u32, i32),
    strings: Vec<u8>,
    attribute_groups: [&'static str; 3],
    range_end: u32,
    /// The attribute group of `@opaque`, and that of the calls of it.
    opaque_groups: [usize; 2],
    /// Which of two variables an alias stands for.
    aliasee: &'static str,
    /// At the end of a chain of metadata, as is `file`.
    loop_property: &'static str,
    file: char,
    layout: &'static str,
    /// How many types and variables there are that nothing uses.
    unused: usize,
    /// Added to each `#N` and `!N`.
    numbering: usize,
    options: Options,
}

struct Function {
    /// Stays when the function is renamed or moved.
    id: u32,
    name: u32,
    is_kernel: bool,
    is_in_library: bool,
    linkage: &'static str,
    result: &'static str,
    attributes: usize,
    local_prefix: char,
    steps: Vec<Step>,
}

#[derive(Clone, Copy)]
enum Step {
    Multiply(i32),
    Float,
    ReadField,
    ReadTable,
    ReadAlias,
    CallOpaque,
    ReadString(u8),
    Loop(u32),
    Call(u32),
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

impl Project {
    fn new(rng: &mut Rng) -> Project {
        let mut project = Project {
            functions: Vec::new(),
            record: STRUCTS[0],
            table: (STORAGE[0], 1, 5),
            strings: vec![0, 1, 2],
            attribute_groups: [(); 3].map(|()| pick(rng, ATTRIBUTES)),
            range_end: 1000,
            opaque_groups: [0, 0],
            aliasee: "left",
            loop_property: "disable",
            file: 'a',
            layout: LAYOUTS[0],
            unused: 0,
            numbering: 0,
            options: Options::default(),
        };
        (0..5).for_each(|_| project.add_function(rng));
        project
    }

    fn add_function(&mut self, rng: &mut Rng) {
        let function = Function {
            id: rng.u32(..),
            name: rng.u32(..),
            is_kernel: rng.bool(),
            is_in_library: rng.u8(..4) == 0,
            linkage: pick(rng, LINKAGES),
            result: pick(rng, RESULTS),
            attributes: rng.usize(..3),
            local_prefix: 'v',
            steps: (0..rng.usize(1..5)).map(|_| self.step(rng)).collect(),
        };
        self.functions.insert(rng.usize(..=self.functions.len()), function);
    }

    fn step(&self, rng: &mut Rng) -> Step {
        match rng.u8(..11) {
            0 => Step::Float,
            1 => Step::ReadField,
            2 => Step::ReadTable,
            3 => Step::ReadString(rng.u8(..3)),
            4 => Step::Loop(rng.u32(2..40)),
            5..=7 if !self.functions.is_empty() => {
                Step::Call(rng.choice(&self.functions).unwrap().id)
            }
            8 => Step::ReadAlias,
            9 => Step::CallOpaque,
            _ => Step::Multiply(rng.i32(-9..9)),
        }
    }

    fn edit(&mut self, rng: &mut Rng) {
        let (step, count) = (self.step(rng), self.functions.len());
        let at = rng.usize(..count);
        let function = &mut self.functions[at];
        match rng.u8(..30) {
            0..=2 => *rng.choice(&mut function.steps).unwrap() = step,
            3 => function.steps.push(step),
            4 => function.name = rng.u32(..),
            5 => function.is_kernel ^= true,
            6 => function.linkage = pick(rng, LINKAGES),
            7 => function.result = pick(rng, RESULTS),
            8 => function.attributes = rng.usize(..3),
            9 => function.local_prefix = rng.lowercase(),
            10 if count > 2 => drop(self.functions.remove(at)),
            10 | 11 => self.add_function(rng),
            12 => self.functions.swap(at, rng.usize(..count)),
            13 => self.record = pick(rng, STRUCTS),
            14 => self.table = (pick(rng, STORAGE), pick(rng, &[1, 4]), self.table.2),
            15 => self.table.2 = rng.i32(..),
            16 => rng.shuffle(&mut self.strings),
            17 => self.attribute_groups[rng.usize(..3)] = pick(rng, ATTRIBUTES),
            18 => self.range_end = pick(rng, &[2, 1000, 1 << 31]),
            19 => self.numbering = rng.usize(..20),
            20 => function.is_in_library ^= true,
            21 => self.opaque_groups[rng.usize(..2)] = rng.usize(..3),
            22 => self.aliasee = pick(rng, &["left", "right"]),
            23 => self.loop_property = pick(rng, &["disable", "enable"]),
            24 => self.file = rng.lowercase(),
            25 => self.layout = pick(rng, LAYOUTS),
            26 => self.unused = rng.usize(..4),
            _ => edit_options(&mut self.options, rng),
        }
    }

    fn text(&self, is_library: bool) -> String {
        let (storage, space, first) = self.table;
        let mut text = format!("target datalayout = \"{}\"\n", self.layout);
        for n in 0..self.unused {
            writeln!(text, "@unused{n} = internal global [{n} x i16] zeroinitializer").unwrap();
        }
        text += &format!(
            "@left = internal global i32 1\n@right = internal global i32 2\n\
             @alias = internal alias i32, ptr @{}\ndeclare i32 @opaque(ptr byval(%record)) #{}\n",
            self.aliasee,
            self.opaque_groups[0] + self.numbering,
        );
        text += &format!(
            "%record = type {{ i8, %inner }}\n%inner = type {}\n\
             @table = {} addrspace({space}) {} [2 x i32] [i32 {first}, i32 1]\n",
            self.record,
            if storage.starts_with("internal") { "internal" } else { "" },
            storage.trim_start_matches("internal "),
        );
        for (number, letter) in self.strings.iter().enumerate() {
            let declaration = "private unnamed_addr constant [4 x i8]";
            writeln!(text, "@.str.{number} = {declaration} c\"s{letter}s\\00\"").unwrap();
        }
        for function @ Function { name, result, .. } in &self.functions {
            if function.is_in_library == is_library {
                text += &self.definition(function);
            } else if !function.is_kernel {
                writeln!(text, "declare {result} @f{name}(ptr, i32)").unwrap();
            }
        }
        for (number, group) in self.attribute_groups.iter().enumerate() {
            writeln!(text, "attributes #{} = {{ {group} }}", number + self.numbering).unwrap();
        }
        text + &self.metadata()
    }

    fn metadata(&self) -> String {
        let Project { range_end, loop_property, file, .. } = self;
        let [range, list, property, location, scope, path] =
            std::array::from_fn(|index| self.numbering + index);
        format!(
            "!{range} = !{{i32 0, i32 {range_end}}}\n\
             !{list} = distinct !{{!{list}, !{property}}}\n\
             !{property} = !{{!\"llvm.loop.unroll.{loop_property}\"}}\n\
             !{location} = !DILocation(line: 7, scope: !{scope})\n\
             !{scope} = distinct !DISubprogram(file: !{path})\n\
             !{path} = !DIFile(filename: \"{file}.cu\", directory: \"\")\n"
        )
    }

    fn definition(&self, function: &Function) -> String {
        let Function { name, linkage, result, local_prefix, .. } = function;
        let result = if function.is_kernel { "ptx_kernel void" } else { result };
        let group = function.attributes + self.numbering;
        let mut text = format!("define {linkage}{result} @f{name}(ptr %p, i32 %0) #{group} {{\n");
        let mut x = "%0".to_owned();
        for (index, &step) in function.steps.iter().enumerate() {
            let y = format!("%{local_prefix}{index}");
            text += &self.instructions(step, &x, &y);
            x = y;
        }
        let end = match result.rsplit(' ').next().unwrap() {
            "void" => format!("store i32 {x}, ptr %p\nret void"),
            "i32" => format!("ret i32 {x}"),
            "i16" => format!("%result = trunc i32 {x} to i16\nret i16 %result"),
            _ => format!("%result = sext i32 {x} to i64\nret i64 %result"),
        };
        format!("{text}{end}\n}}\n")
    }

    /// Those that compute `y` from `x`.
    fn instructions(&self, step: Step, x: &str, y: &str) -> String {
        let label = &y[1..];
        match step {
            Step::Multiply(factor) => {
                format!("{y} = mul nsw i32 {x}, {factor}, !dbg !{}\n", self.numbering + 3)
            }
            Step::ReadAlias => format!("{y}.v = load i32, ptr @alias\n{y} = add i32 {x}, {y}.v\n"),
            Step::CallOpaque => format!(
                "call i32 @opaque(ptr %p) #{}\n{y} = add i32 {x}, 2\n",
                self.opaque_groups[1] + self.numbering
            ),
            Step::Float => format!(
                "{y}.f = bitcast i32 {x} to float\n{y}.g = fmul float {y}.f, {y}.f\n\
                 {y} = bitcast float {y}.g to i32\n"
            ),
            Step::ReadField => format!(
                "{y}.p = getelementptr %record, ptr %p, i32 {x}, i32 1, i32 1\n\
                 {y}.v = load i32, ptr {y}.p, align 1, !range !{}\n{y} = sdiv i32 {y}.v, 4\n",
                self.numbering
            ),
            Step::ReadTable => format!(
                "{y}.v = load i32, ptr addrspace({}) @table\n{y} = add i32 {x}, {y}.v\n",
                self.table.1
            ),
            Step::ReadString(letter) => format!(
                "{y}.p = getelementptr i8, ptr @.str.{}, i32 {x}\n{y} = load i32, ptr {y}.p, align 1\n",
                self.strings.iter().position(|&string| string == letter).unwrap()
            ),
            Step::Loop(count) => format!(
                "br label {y}.before\n{label}.before:\nbr label {y}.loop\n{label}.loop:\n\
                 {y}.i = phi i32 [0, {y}.before], [{y}, {y}.loop]\n\
                 {y}.p = getelementptr i32, ptr %p, i32 {y}.i\nstore i32 {x}, ptr {y}.p\n\
                 {y} = add nsw i32 {y}.i, 1\n{y}.more = icmp slt i32 {y}, {count}\n\
                 br i1 {y}.more, label {y}.loop, label {y}.after, !llvm.loop !{}\n{label}.after:\n",
                self.numbering + 1
            ),
            Step::Call(id) => {
                let is_callee = |function: &&Function| function.id == id && !function.is_kernel;
                let Some(Function { name, result, .. }) = self.functions.iter().find(is_callee)
                else {
                    return format!("{y} = xor i32 {x}, 1\n");
                };
                let conversion = match *result {
                    "i32" => "bitcast i32",
                    "i64" => "trunc i64",
                    _ => "sext i16",
                };
                format!(
                    "{y}.r = call {result} @f{name}(ptr %p, i32 {x})\n{y} = {conversion} {y}.r to i32\n"
                )
            }
        }
    }
}

fn edit_options(options: &mut Options, rng: &mut Rng) {
    match rng.u8(..7) {
        0 => options.arch = pick(rng, &["sm_70", "sm_90", "its own"]).parse().ok(),
        1 => options.ptx_version = pick(rng, &["80", "87", "its own"]).parse().ok(),
        2 => options.opt_level = pick(rng, &[OptLevel::O0, OptLevel::O1, OptLevel::O3]),
        3 => options.emit = pick(rng, &[Emit::Ptx, Emit::Ptx, Emit::PtxPerKernel, Emit::Llvm]),
        4 => options.disabled_passes = Pass::all().filter(|_| rng.u8(..4) == 0).collect(),
        5 => options.internalize ^= true,
        _ => options.jobs = rng.usize(1..4).try_into().ok(),
    }
}

/// What a save in mid-thought does to a file.
fn damage(text: &mut String, rng: &mut Rng) {
    let at = rng.usize(..text.len());
    let line = text[..at].rfind('\n').unwrap_or(0)..at + text[at..].find('\n').unwrap_or(0);
    match rng.u8(..5) {
        0 => text.truncate(at),
        1 => text.clear(),
        2 => drop(text.remove(at)),
        3 => text.replace_range(line, ""),
        _ => text.replace_range(line.clone(), &text[line].repeat(2)),
    }
}
