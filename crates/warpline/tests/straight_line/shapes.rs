//! The bodies of the functions.

use crate::source::Source;

/// `B + i * S`, where `i` varies, or else a constant in `B` or in `S` does.
pub(crate) fn sums(source: &mut Source) {
    let varies = source.pick(&["index", "index", "index", "base", "stride"]);
    let fixed = source.pick(&[1, 2, 3, 4, 7]);
    let root = source.pick(&["add", "add", "add", "sub", "or"]);
    let indices = source.indices();
    source.statements(indices, |source, base, n| {
        let flags = source.flags();
        let base = source.plus(flags, base, if varies == "base" { n } else { 0 });
        let stride = source.plus(flags, "%b", if varies == "stride" { n } else { 0 });
        let product = source.times(flags, &stride, if varies == "index" { n + 1 } else { fixed });
        let sum =
            source.binary(root, if root == "or" { "disjoint" } else { flags }, &base, &product);
        source.pass(source.ty, &sum);
    });
}

/// `(B + i) * S`.
pub(crate) fn products(source: &mut Source) {
    let stride = source.pick(&["%b", "%b", "%b", "12"]);
    let indices = source.indices();
    source.statements(indices, |source, base, n| {
        let flags = source.flags();
        let sum = match source.one_in(5) {
            true => source.binary("or", "disjoint", base, &n.to_string()),
            false => source.plus(flags, base, n),
        };
        let product = source.binary("mul", flags, &sum, stride);
        source.pass(source.ty, &product);
    });
}

/// `B + i * S` or `&B[i * S]`, where `B` or `S` grows by a value each time.
pub(crate) fn variable_deltas(source: &mut Source) {
    let factor = source.pick(&[1, 2, 3, 8]);
    let grows_base = source.one_in(2);
    let is_address = source.one_in(2);
    let mut last: Option<[String; 2]> = None;
    let count = source.random.usize(2..=4);
    source.statements(0..count, |source, first, _| {
        let delta = source.pick(&["%c", "%d"]);
        let ty = source.ty;
        let [base, stride] = match last.take() {
            None => [if is_address { "%p" } else { first }, "%b"].map(str::to_owned),
            Some([base, stride]) if !grows_base => {
                [base, source.binary("add", "nsw", &stride, delta)]
            }
            Some([base, stride]) if is_address => {
                [source.value(&format!("getelementptr i8, ptr {base}, {ty} {delta}")), stride]
            }
            Some([base, stride]) => [source.binary("add", "", &base, delta), stride],
        };
        let product = source.times("nsw", &stride, factor);
        if is_address {
            let address = source.value(&format!("getelementptr i8, ptr {base}, {ty} {product}"));
            access(source, "ptr", &address);
        } else {
            let sum = source.binary("add", "", &base, &product);
            source.pass(ty, &sum);
        }
        last = Some([base, stride]);
    });
}

/// `&B[i * S]`, `&B[a + i * S]`, `&B[(a + i) * S]` or `&B[S + i]`.
pub(crate) fn addresses(source: &mut Source) {
    let (pointer, base) =
        source.pick(&[("ptr", "%p"), ("ptr", "%p"), ("ptr addrspace(3)", "%shared")]);
    let element = source.pick(&["i8", "i32", "double", "[3 x i32]"]);
    let form = source.random.u32(..4);
    let flags = source.pick(&["nsw", "nsw", "nsw", ""]);
    let extension = source.pick(&["", "sext", "sext"]);
    let indices = source.indices();
    source.statements(indices, |source, start, n| {
        let index = match form {
            0 => source.times(flags, "%b", n + 1),
            1 => {
                let product = source.times(flags, "%b", n + 1);
                source.binary("add", flags, start, &product)
            }
            2 => {
                let sum = source.plus(flags, start, n);
                source.binary("mul", flags, &sum, "%b")
            }
            _ => source.plus(flags, "%b", n),
        };
        let index = extended(source, extension, &index);
        let address =
            source.value(&format!("getelementptr inbounds {element}, {pointer} {base}, {index}"));
        access(source, pointer, &address);
    });
}

/// With its type.
fn extended(source: &mut Source, extension: &str, index: &str) -> String {
    match source.ty {
        ty @ ("i4" | "i16" | "i32") if !extension.is_empty() => {
            format!("i64 {}", source.value(&format!("{extension} {ty} {index} to i64")))
        }
        ty => format!("{ty} {index}"),
    }
}

/// An address that is only passed on may be poison.
fn access(source: &mut Source, pointer: &str, address: &str) {
    if source.one_in(2) {
        source.pass(pointer, address);
    } else {
        source.line(&format!("store volatile i8 0, {pointer} {address}"));
    }
}

/// Ever more terms under one operator, each time in another order.
pub(crate) fn groupings(source: &mut Source) {
    let op = source.pick(&["add", "add", "mul", "smax", "smin", "umax", "umin"]);
    let is_select = source.one_in(2);
    let lengths = source.pick(&[&[2, 3][..], &[3, 4], &[2, 3, 4], &[2, 4], &[3, 3], &[2, 3, 4, 5]]);
    source.statements(lengths, |source, first, &length| {
        let mut terms = [first, "%b", "%c", "%d", "7"][..length].to_vec();
        source.random.shuffle(&mut terms);
        let terms = terms.into_iter().map(str::to_owned);
        let whole = terms.reduce(|a, b| combine(source, op, is_select, &a, &b)).unwrap();
        source.pass(source.ty, &whole);
    });
}

fn combine(source: &mut Source, op: &str, is_select: bool, a: &str, b: &str) -> String {
    let ty = source.ty;
    if let "add" | "mul" = op {
        let flags = source.flags();
        return source.binary(op, flags, a, b);
    }
    if !is_select {
        return source.value(&format!("call {ty} @llvm.{op}.{ty}({ty} {a}, {ty} {b})"));
    }
    let (sign, side) = op.split_at(1);
    let order = source.pick(if side == "max" { &["gt", "ge"] } else { &["lt", "le"] });
    let test = source.value(&format!("icmp {sign}{order} {ty} {a}, {b}"));
    source.value(&format!("select i1 {test}, {ty} {a}, {ty} {b}"))
}

/// `&p[a]`, `&p[a + b]` and so on, with or without a reason why the sums cannot wrap.
pub(crate) fn split_indices(source: &mut Source) {
    let extension = source.pick(&["", "sext", "sext", "zext", "zext nneg"]);
    let reason = source.pick(&["nsw", "nsw", "nuw", "ranges", "assumptions", "none"]);
    let element = source.pick(&["i8", "float", "[3 x i32]"]);
    let bases = source.pick(&[&["%p"][..], &["%p"], &["%p", "%q"]]);
    let count = source.random.usize(2..=3);
    let mut last: Option<String> = None;
    source.statements(0..count, |source, first, position| {
        let mut term = [first, "%b", source.pick(&["%c", "5"])][position].to_owned();
        if reason == "ranges" && term != "5" {
            term = source.binary("and", "", &term, "123");
        }
        let flags = if let "nsw" | "nuw" = reason { reason } else { "" };
        let sum =
            last.take().map_or(term.clone(), |last| source.binary("add", flags, &last, &term));
        if reason == "assumptions" {
            let test = source.value(&format!("icmp sgt {} {sum}, -1", source.ty));
            source.line(&format!("call void @llvm.assume(i1 {test})"));
        }
        let index = extended(source, extension, &sum);
        for base in bases {
            let address =
                source.value(&format!("getelementptr inbounds {element}, ptr {base}, {index}"));
            access(source, "ptr", &address);
        }
        last = Some(sum);
    });
}

/// `T` is the integer type, and `X` and `F` are the latest integer and float.
const INTEGERS: &[&str] = &[
    "add nsw T X, %b",
    "mul T X, %c",
    "shl T X, %d",
    "xor T %b, %c",
    "udiv T X, 3",
    "sdiv T X, %b",
    "freeze T X",
    "select i1 %guard, T X, T %b",
    "fptosi float F to T",
    "ptrtoint ptr %p to T",
    "call T @llvm.umin.T(T X, T %b)",
    "call T @llvm.ctpop.T(T X)",
    "load T, ptr %p",
    "extractelement <2 x T> <T 1, T 2>, T X",
];
const FLOATS: &[&str] = &[
    "fadd float F, 1.0",
    "fmul float F, %f",
    "fdiv float F, %f",
    "frem float F, %f",
    "fneg float F",
    "uitofp T X to float",
    "call float @llvm.sqrt.f32(float F)",
    "call float @llvm.fma.f32(float F, float %f, float %f)",
];
const OTHERS: &[&str] = &[
    "icmp ult T X, %b",
    "fcmp olt float F, %f",
    "fpext float F to double",
    "trunc T X to i2",
    "getelementptr i8, ptr %p, T X",
    "getelementptr double, ptr %p, T X",
    "insertelement <4 x T> zeroinitializer, T X, T %b",
    "insertvalue { T, float } poison, float F, 1",
];

/// The only arm of a branch, with instructions that can move and others that cannot.
pub(crate) fn guarded_arm(source: &mut Source) {
    let bypass = source.pick(&["%join", "%empty"]);
    let targets = if source.one_in(2) { ["%arm", bypass] } else { [bypass, "%arm"] };
    source.line(&format!("br i1 %guard, label {}, label {}\narm:", targets[0], targets[1]));
    let mut integer = "%a".to_owned();
    let mut float = "%f".to_owned();
    for _ in 0..source.random.usize(1..=6) {
        let kind = source.pick(&[INTEGERS, INTEGERS, FLOATS, OTHERS]);
        let text = source.pick(kind).replace('X', &integer).replace('F', &float);
        let value = source.value(&text.replace('T', source.ty));
        if kind == INTEGERS {
            integer = value;
        } else if kind == FLOATS {
            float = value;
        }
    }
    source.line(&format!("call void (...) @use({} {integer}, float {float})", source.ty));
    if bypass == "%empty" {
        source.line("br label %join\nempty:");
    }
    source.line("br label %join\njoin:");
}
