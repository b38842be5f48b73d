//! Arithmetic and conversions with a stated rounding, precision or format.

use super::pattern::{Row, only, row};
use crate::Arch;

/// The GPUs with the 4-bit, 6-bit and scale formats.
const NARROW_FORMATS: &[Arch] = &[Arch::family(100), Arch::family(110), Arch::family(120)];

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(20, 32, "{add|sub|mul|div}.{rn|rz|rm|rp}{|.ftz}{|.sat}.{f=f32|d=f64}", "$1.$2$3$4.$5 #T, #t, #t"),
    row(53, 42, "{add|sub|mul}.rn{|.ftz}.sat.{f16|v2f16=f16x2}", "$1.rn$2.sat.$3 #T, #t, #t"),
    row(20, 32, "fma.{rn|rz|rm|rp}{|.ftz}{|.sat}.{f=f32|d=f64|f16@53.42|f16x2@53.42}", "fma.$1$2$3.$4 #T, #t, #t, #t"),
    row(80, 70, "fma.rn{|.relu}.{bf16|bf16x2}", "fma.rn$1.$2 #T, #t, #t, #t"),
    row(80, 70, "fma.rn{|.ftz}.relu.{f16|f16x2}", "fma.rn$1.relu.$2 #T, #t, #t, #t"),
    row(90, 81, "fma.rn.oob{|.relu}.{f16|v2f16=f16x2|bf16|v2bf16=bf16x2}", "fma.rn.oob$1.$2 #T, #t, #t, #t"),
    row(20, 32, "div.{approx|full}{|.ftz}{.f|}", "div.$1$2.f32 #T, #t, #t"),
    row(20, 32, "{sqrt|rcp}.{rn|rz|rm|rp}{|.ftz}.{f=f32|d=f64}", "$1.$2$3.$4 #T, #t"),
    row(20, 32, "{sqrt|rsqrt|rcp|sin|cos|lg2|ex2}.approx{|.ftz}.{f=f32|f32}", "$1.approx$2.f32 #T, #t"),
    row(20, 32, "{rsqrt.approx|rsqrt.approx.ftz@20.40|rcp.approx.ftz}.d", "$1.f64 #T, #t"),
    row(75, 70, "ex2.approx.{f16|f16x2|v2f16=f16x2|ftz.bf16@90.78|ftz.v2bf16=ftz.bf16x2@90.78}", "ex2.approx.$1 #T, #t"),
    row(75, 70, "tanh.approx.{f=f32|f32|f16|v2f16=f16x2|bf16@90.78|v2bf16=bf16x2@90.78}", "tanh.approx.$1 #T, #t"),
    row(20, 32, "f{min|max}{|.ftz}{|.nan=.NaN@80.70}{|.xorsign.abs@86.72}.{f=f32|d=f64|f16@80.70|f16x2@80.70}", "$1$2$3$4.$5 #T, #t, #t"),
    row(80, 70, "f{min|max}{|.nan=.NaN}{|.xorsign.abs@86.72}.{bf16|bf16x2}", "$1$2$3.$4 #T, #t, #t"),
    row(20, 32, "fabs{|.ftz}.{f=f32|d=f64|f32|f64|f16@53.65|v2f16=f16x2@53.65}", "abs$1.$2 #T, #t"),
    row(80, 70, "{abs|fabs=abs|neg}.{bf16|bf16x2|v2bf16=bf16x2}", "$1.$2 #T, #t"),
    row(20, 32, "{floor=rmi|ceil=rpi|trunc=rzi|round=rni|saturate=sat}{|.ftz}.{f=f32|d=f64}", "cvt.$1$2.$3.$3 #T, #t"),

    row(20, 32, "mulhi.{s=s16|us=u16|ll=s64|ull=u64}", "mul.hi.$1 #T, #t, #t"),
    row(20, 32, "mul24.{i=s32|ui=u32}", "mul24.lo.$1 #T, #t, #t"),
    row(20, 32, "sad.{s=s16|us=u16|i=s32|ui=u32|ll=s64|ull=u64}", "sad.$1 #T, #t, #t, #t"),
    row(20, 32, "{clz|popc}.ll", "$1.b64 #R, #t"),
    row(20, 32, "prmt{|.f4e|.b4e}", "prmt.b32$1 #R, #r, #r, #r"),
    row(20, 32, "prmt.{rc8|ecl|ecr|rc16}", "prmt.b32.$1 #R, #r, 0, #r"),
    row(32, 32, "fsh{l|r}.clamp.i32", "shf.$1.clamp.b32 #R, #r1, #r0, #r2"),
    row(20, 32, "flo.{s|u}.i{32|64}", "bfind<1:|.shiftamt>.$1$2 #R, #t"),
    row(70, 76, "bmsk.{clamp|wrap}", "bmsk.$1.b32 #R, #r, #r"),
    row(70, 76, "{sext=s|zext=u}.{clamp|wrap}", "szext.$2.$132 #R, #r, #r"),
    row(30, 60, "fns", "fns.b32 #R, #r, #r, #r"),
    row(61, 50, "idp4a.{s|u}.{s|u}", "dp4a.$132.$232 #R, #r, #r, #r"),
    row(61, 50, "idp2a.{s|u}.{s|u}", "dp2a.<2:lo|hi>.$132.$232 #R, #r, #r, #r3"),

    row(20, 32, "{f=f32|d=f64}2{i=s32|ui=u32|ll=s64|ull=u64}.{rn|rz|rm|rp}{|.ftz}", "cvt.$3i$4.$2.$1 #U, #t"),
    row(20, 32, "{i=s32|ui=u32|ll=s64|ull=u64}2{f=f32|d=f64}.{rn|rz|rm|rp}", "cvt.$3.$2.$1 #U, #t"),
    row(20, 32, "d2f.{rn|rz|rm|rp}{|.ftz}", "cvt.$1$2.f32.f64 #U, #t"),
    row(20, 32, "f2h.rn{|.ftz}", "cvt.rn$1.f16.f32 #U, #t"),
    row(20, 32, "h2f", "cvt.f32.f16 #U, #t"),
    row(20, 32, "d2i.{lo=#R, _|hi=_, #R}", "mov.b64 {$1}, #l"),
    row(20, 32, "lohi.i2d", "mov.b64 #L, #r*2"),
    row(20, 32, "swap.lo.hi.b64", "{ .reg .b32 %lo, %hi; mov.b64 {%lo, %hi}, #l; mov.b64 #L, {%hi, %lo}; }"),
    row(80, 70, "f2{f16|bf16}.{rn|rz}{|.relu}{|.satfinite@80.81}", "cvt.$2$3$4.$1.f32 #U, #t"),
    row(80, 70, "ff2{f16x2|bf16x2}.{rn|rz}{|.relu}{|.satfinite@80.81}", "cvt.$2$3$4.$1.f32 #U, #t, #t"),
    row(80, 70, "f2tf32.rna{|.satfinite@80.81}", "cvt.rna$1.tf32.f32 #U, #t"),
    row(90, 78, "f2tf32.{rn|rz}{|.relu}{|.satfinite@100.86}", "cvt.$1$2$3.tf32.f32 #U, #t"),
    row(89, 81, "ff.to.{e4m3x2|e5m2x2}.rn{|.relu}", "cvt.rn.satfinite$2.$1.f32 #U, #t, #t"),
    row(89, 81, "f16x2.to.{e4m3x2|e5m2x2}.rn{|.relu}", "cvt.rn.satfinite$2.$1.f16x2 #U, #t"),
    row(89, 81, "{e4m3x2|e5m2x2}.to.f16x2.rn{|.relu}", "cvt.rn$2.f16x2.$1 #U, #t"),
    only(NARROW_FORMATS, 86, "ff.to.{e2m3x2|e3m2x2}.rn{|.relu}.satfinite", "cvt.rn.satfinite$2.$1.f32 #U, #t, #t"),
    only(NARROW_FORMATS, 86, "{e2m3x2|e3m2x2}.to.f16x2.rn{|.relu}", "cvt.rn$2.f16x2.$1 #U, #t"),
    only(NARROW_FORMATS, 86, "ff.to.e2m1x2.rn{|.relu}.satfinite", "{ .reg .b8 %q; cvt.rn.satfinite$1.e2m1x2.f32 %q, #r, #r; cvt.u16.u8 #H, %q; }"),
    only(NARROW_FORMATS, 86, "e2m1x2.to.f16x2.rn{|.relu}", "{ .reg .b8 %q; cvt.u8.u16 %q, #h; cvt.rn$1.f16x2.e2m1x2 #R, %q; }"),
    only(NARROW_FORMATS, 86, "ff.to.ue8m0x2.{rz|rp}{|.satfinite}", "cvt.$1$2.ue8m0x2.f32 #U, #t, #t"),
    only(NARROW_FORMATS, 86, "bf16x2.to.ue8m0x2.{rz|rp}{|.satfinite}", "cvt.$1$2.ue8m0x2.bf16x2 #U, #t"),
    only(NARROW_FORMATS, 86, "ue8m0x2.to.bf16x2", "cvt.rn.bf16x2.ue8m0x2 #U, #t"),
    only(&[Arch::exact(100), Arch::exact(103)], 87, "ff2{f16x2|bf16x2}.rs{|.relu}{|.satfinite}", "cvt.rs$2$3.$1.f32 #U, #t, #t, #r"),
    only(&[Arch::exact(100), Arch::exact(103)], 87, "f32x4.to.{e4m3x4|e5m2x4|e2m3x4|e3m2x4|e2m1x4}.rs{|.relu}.satfinite", "cvt.rs$2.satfinite.$1.f32 #V, #r*4, #r"),
];
