//! What the IR keeps of type tags, constants and debug locations.

use warpline_ir::{Function, Origin, TbaaTag, text};

fn function(ir: &str) -> Function {
    text::read_module(ir.as_bytes()).unwrap().functions.remove(0).0
}

/// `struct Pair { int a, b; }` and `struct Outer { float f; Pair pair; }`, then what is no type.
const TYPES: &str = r#"
!0 = !{!"C++"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"Pair", !2, i64 0, !2, i64 4}
!5 = !{!"Outer", !3, i64 0, !4, i64 4}
!6 = !{!"another language"}
!7 = !{!"int", !6}
!8 = !{!"cycle", !9, i64 0}
!9 = !{!"cycle", !8, i64 0}
"#;

/// Each comes from a module of its own.
fn tag_in(types: &str, operands: &str) -> Option<TbaaTag> {
    let function = function(&format!(
        "define void @f(ptr %p) {{ store i8 0, ptr %p, !tbaa !{{{operands}}} ret void }}\n{types}"
    ));
    function.insts().find_map(|(_, inst)| function.facts(inst.op.facts()).tbaa.clone())
}

#[test]
fn type_tags_tell_accesses_apart() {
    let [char, int, float] = ["!1, !1, i64 0", "!2, !2, i64 0", "!3, !3, i64 0"];
    let [pair_a, pair_b] = ["!4, !2, i64 0", "!4, !2, i64 4"];
    let [outer_f, outer_b] = ["!5, !3, i64 0", "!5, !2, i64 8"];
    let cases = [
        (int, int, true),
        (int, float, false),
        (char, outer_b, true),
        (int, pair_b, true),
        (pair_a, pair_b, false),
        (outer_b, pair_b, true),
        (outer_b, pair_a, false),
        (outer_f, pair_a, false),
        (float, "!7, !7, i64 0", true),
    ];
    for (a, b, expected) in cases {
        let [first, second] = [a, b].map(|operands| tag_in(TYPES, operands).unwrap());
        assert_eq!([first.may_alias(&second), second.may_alias(&first)], [expected; 2], "{a}; {b}");
    }
}

#[test]
fn a_type_tag_does_not_depend_on_numbering() {
    let renumbered = TYPES.replace("!2", "!20").replace("!4", "!2");
    assert_eq!(
        tag_in(&renumbered, "!2, !20, i64 4").unwrap(),
        tag_in(TYPES, "!4, !2, i64 4").unwrap()
    );
}

#[test]
fn a_malformed_type_tag_is_dropped() {
    for operands in ["!8, !8, i64 0", "!4, !3, i64 0", "!4, !2, i64 2", "!4, !4, i64 0", "!2, !2"] {
        assert_eq!(tag_in(TYPES, operands), None, "{operands}");
    }
    let chain = (1..5000).map(|n| format!("!{n} = !{{!\"t\", !{}, i64 0}}\n", n - 1));
    let chain = chain.collect::<String>() + "!0 = !{!\"root\"}";
    assert!(tag_in(&chain, "!9, !9, i64 0").is_some());
    assert_eq!(tag_in(&chain, "!4999, !4999, i64 0"), None);
}

#[test]
fn contents_are_known_only_where_nothing_can_change_them() {
    let cases = [
        ("constant i16 258", true),
        ("private addrspace(4) constant i16 258", true),
        ("linkonce_odr constant i16 258", true),
        ("global i16 258", false),
        ("weak constant i16 258", false),
        ("externally_initialized constant i16 258", false),
        ("external constant i16", false),
        ("addrspace(3) constant i16 undef", false),
        ("constant ptr @f", false),
    ];
    for (definition, is_known) in cases {
        let module = text::read_module(format!("@v = {definition}\ndeclare void @f()").as_bytes());
        let contents = module.unwrap().module.symbol(b"v").unwrap().contents;
        assert_eq!(
            contents.map(|it| it.bytes.clone()),
            is_known.then(|| vec![2, 1]),
            "{definition}"
        );
    }
}

#[test]
fn a_chain_of_inlined_calls_is_kept_and_ends() {
    let lines = |outermost: &str| -> Vec<_> {
        let file = format!(
            "define void @f() {{ ret void, !dbg !2 }}
            !0 = !DIFile(filename: \"k.cu\")
            !1 = distinct !DISubprogram(file: !0)
            !2 = !DILocation(line: 2, scope: !1, inlinedAt: !3)
            !3 = !DILocation(line: 3, scope: !1, inlinedAt: !4)
            !4 = !DILocation(line: 4, scope: !1{outermost})"
        );
        let split = text::split(file.as_bytes(), &[]).unwrap();
        let outline = text::read_outline(&split.outline, None).unwrap();
        let definition = &file.as_bytes()[split.definitions[0].span.range()];
        let (_, map) = text::read_function(definition, &outline).unwrap();
        map.inlined_at(Origin(0)).map(|call| call.line).collect()
    };
    assert_eq!(lines(""), [3, 4]);
    assert_eq!(lines(", inlinedAt: !3").len(), 256);
}
