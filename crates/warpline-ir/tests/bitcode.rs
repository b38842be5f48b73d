//! Bitcode gives what its text gives, and damaged bitcode gives an error.
//!
//! `bitcode/NAME.N.bc` is the output of `llvm-as < NAME.ll` from LLVM N.

use expect_test::{Expect, expect, expect_file};
use warpline_ir::text::ParsedModule;
use warpline_ir::{bitcode, print, text};

const OPAQUE: &[u8] = include_bytes!("bitcode/opaque.22.bc");
const TYPED: &[u8] = include_bytes!("bitcode/typed.7.bc");

fn listing(read: text::Result<ParsedModule>) -> String {
    match read {
        Ok(ParsedModule { module, functions }) => {
            print::module(&module, functions.iter().map(|(function, names)| (function, names)))
        }
        Err(error) => format!("byte {}: {}", error.span.start, error.message),
    }
}

#[track_caller]
fn check_same(binary: &[u8], source: &[u8]) {
    assert!(bitcode::is_bitcode(binary) && !bitcode::is_bitcode(source));
    let expected = text::read_module(source).expect("the text is valid");
    assert_eq!(listing(bitcode::read_module(binary)), listing(Ok(expected)));
}

#[track_caller]
fn check(binary: &[u8], expect: Expect) {
    expect.assert_eq(&listing(bitcode::read_module(binary)));
}

#[test]
fn llvm_22_gives_what_its_text_gives() {
    check_same(OPAQUE, include_bytes!("bitcode/opaque.ll"));
}

#[test]
fn promises_are_kept_and_printed() {
    let binary = include_bytes!("bitcode/promises.22.bc");
    check_same(binary, include_bytes!("bitcode/promises.ll"));
    let printed = listing(bitcode::read_module(binary));
    assert_eq!(listing(text::read_module(printed.as_bytes())), printed);
    expect_file!["bitcode/promises.out"].assert_eq(&printed);
}

#[test]
fn an_atomic_keeps_its_leave_to_flush() {
    let binary = include_bytes!("bitcode/atomics.22.bc");
    check_same(binary, include_bytes!("bitcode/atomics.ll"));
    let listing = listing(bitcode::read_module(binary));
    assert_eq!(listing.matches("!atomic.ignore.denormal.mode").count(), 1);
}

#[test]
fn typed_pointers_give_what_their_text_gives() {
    check_same(TYPED, include_bytes!("bitcode/typed.ll"));
    check_same(include_bytes!("bitcode/typed.14.bc"), include_bytes!("bitcode/typed.ll"));
}

#[test]
fn byval_without_a_type_copies_the_pointee() {
    check(
        include_bytes!("bitcode/implied_byval.7.bc"),
        expect![[r#"
        target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"

        define void @takes(ptr byval({ i8, i64 }) align 8 %p) {
        0:
          call void @takes(ptr byval({ i8, i64 }) align 8 %p)
          ret void
        }
    "#]],
    );
}

fn wrapped(stated_len: usize) -> Vec<u8> {
    let header = [0x0b17_c0de, 0, 20, stated_len as u32, 0].map(u32::to_le_bytes);
    [header.as_flattened(), TYPED, b"what follows the stream is not read"].concat()
}

#[test]
fn a_wrapper_and_padding_change_nothing() {
    check_same(&wrapped(TYPED.len()), include_bytes!("bitcode/typed.ll"));
    check_same(&[TYPED, &[0; 64]].concat(), include_bytes!("bitcode/typed.ll"));
}

#[test]
fn a_length_is_not_believed() {
    check(
        &wrapped(1 << 31),
        expect!["byte 0: the bitcode is cut short or damaged: a length reaches past its end"],
    );
    let mut file = TYPED.to_vec();
    file[8..12].fill(0xff);
    check(
        &file,
        expect!["byte 4: the bitcode is cut short or damaged: a length reaches past its end"],
    );
}

#[test]
fn two_modules_are_refused() {
    check(
        &[TYPED, &TYPED[4..]].concat(),
        expect!["byte 1976: several modules in one file are not supported"],
    );
}

#[test]
fn a_truncated_file_never_gives_another_module() {
    let whole = listing(bitcode::read_module(TYPED));
    for len in 4..TYPED.len() {
        // The symbol table comes last or second last, and is not needed.
        if let Ok(module) = bitcode::read_module(&TYPED[..len]) {
            assert_eq!(listing(Ok(module)), whole, "at {len} bytes");
        }
    }
}

#[test]
fn a_flipped_bit_gives_a_valid_module_or_an_error_within_the_file() {
    for bit in (32..8 * TYPED.len()).step_by(7) {
        let file = flipped(TYPED, bit);
        match bitcode::read_module(&file) {
            Err(error) => assert!(error.span.end as usize <= file.len(), "bit {bit}: {error:?}"),
            read => assert!(text::read_module(listing(read).as_bytes()).is_ok(), "bit {bit}"),
        }
    }
}

fn flipped(file: &[u8], bit: usize) -> Vec<u8> {
    let mut file = file.to_vec();
    file[bit / 8] ^= 1 << (bit % 8);
    file
}

#[test]
fn an_initialiser_suits_its_linkage() {
    let [initialiser_of_text, initialiser_of_weak] = [3712, 3849];
    check(
        &flipped(TYPED, initialiser_of_text),
        expect!["byte 458: `@text`: a `private` variable needs an initialiser"],
    );
    check(
        &flipped(TYPED, initialiser_of_weak),
        expect!["byte 477: `@weak`: an `extern_weak` variable cannot have an initialiser"],
    );
}

#[test]
fn an_intrinsic_has_no_address() {
    let name_in_an_initialiser = 14553;
    check(
        &flipped(OPAQUE, name_in_an_initialiser),
        expect!["byte 1334: `@llvm.sqrt.f32` is an intrinsic, which has no address"],
    );
}

#[test]
fn a_scalar_has_no_members() {
    let type_of_a_struct = 2046;
    check(
        &flipped(TYPED, type_of_a_struct),
        expect![
            "byte 448: `@root`: the bitcode is damaged: a constant is not a value of type `ptr`"
        ],
    );
}

#[test]
fn a_damaged_body_spoils_only_its_own_function() {
    let (outline, definitions) = bitcode::read_outline(OPAQUE, None).unwrap();
    let mut file = OPAQUE.to_vec();
    file[definitions[1].span.range()].fill(0xff);
    assert!(bitcode::read_outline(&file, None).unwrap().0 == outline);
    let is_read = |definition: &bitcode::Definition| {
        bitcode::read_function(&file[definition.span.range()], &definition.name, &outline).is_ok()
    };
    assert_eq!(
        definitions.iter().map(is_read).collect::<Vec<_>>(),
        [true, false, true, true, true]
    );
}

#[test]
fn debug_locations_lead_to_files_and_lines() {
    let file = include_bytes!("bitcode/lines.22.bc");
    let (outline, definitions) = bitcode::read_outline(file, None).unwrap();
    let mut lines = String::new();
    for bitcode::Definition { name, span } in definitions {
        let (_, map) = bitcode::read_function(&file[span.range()], &name, &outline).unwrap();
        for (origin, _) in map.insts.iter() {
            let chain = map.line(origin).into_iter().chain(map.inlined_at(origin));
            let places: String =
                chain.map(|it| format!(" {}:{}:{}", it.file, it.line, it.column)).collect();
            lines += &format!("{name} {}{places}\n", origin.0);
        }
    }
    expect![[r#"
        first 0
        first 1 /src/k.cu:2:5
        first 2 /src/k.cu:2:5
        first 3 /src/k.cu:4:7
        first 4
        first 5 /include/h.cuh:21:3 /src/k.cu:4:7
        first 6 /src/body.inc:1:1
        second 0 /include/h.cuh:22:1
    "#]]
    .assert_eq(&lines);
}
