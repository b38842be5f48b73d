//! Copies of tensors, the maps that describe them, and the tensor cores that have their own memory.

use super::pattern::{Row, only, row};
use crate::{Arch, Requirement};

const TENSOR_MEMORY: &[Arch] = &[Arch::family(100), Arch::family(110)];
const TENSOR_MEMORY_IN_FULL: &[Arch] = &[Arch::exact(100), Arch::exact(103), Arch::exact(110)];
const BLACKWELL: &[Arch] = &[Arch::family(100), Arch::family(110), Arch::family(120)];
const TENSOR_MAPS: &[Arch] =
    &[Arch::exact(90), Arch::family(100), Arch::family(110), Arch::family(120)];

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(90, 80, "cp.async.bulk.tensor.g2s.tile.{1|2|3|4|5}d", "cp.async.bulk.tensor.$1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*$1], [#a1]<-3:|, #h-5><-2:|, #l-4>"),
    row(90, 86, "cp.async.bulk.tensor.g2s.cta.tile.{1|2|3|4|5}d", "cp.async.bulk.tensor.$1d.shared::cta.global.tile.mbarrier::complete_tx::bytes<-1:|.L2::cache_hint> [#a0], [#a2, #r*$1], [#a1]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.g2s.im2col.{3=3/1|4=4/2|5=5/3}d", "cp.async.bulk.tensor.$1d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*$1], [#a1], #h*$1'<-3:|, #h-5><-2:|, #l-4>"),
    row(90, 80, "cp.async.bulk.tensor.s2g.{tile|im2col=im2col_no_offs}.{1|2|3|4|5}d", "cp.async.bulk.tensor.$2d.global.shared::cta.$1.bulk_group<-1:|.L2::cache_hint> [#a1, #r*$2], [#a0]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.reduce.{add|min|max|inc|dec|and|or|xor}.{tile|im2col=im2col_no_offs}.{1|2|3|4|5}d", "cp.reduce.async.bulk.tensor.$3d.global.shared::cta.$1.$2.bulk_group<-1:|.L2::cache_hint> [#a1, #r*$3], [#a0]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.prefetch.tile.{1|2|3|4|5}d", "cp.async.bulk.prefetch.tensor.$1d.L2.global.tile<-1:|.L2::cache_hint> [#a, #r*$1]<-1:|, #l>"),
    row(90, 80, "cp.async.bulk.tensor.prefetch.im2col.{3=3/1|4=4/2|5=5/3}d", "cp.async.bulk.prefetch.tensor.$1d.L2.global.im2col<-1:|.L2::cache_hint> [#a, #r*$1], #h*$1'<-1:|, #l>"),
    row(90, 86, "cp.async.bulk.tensor.g2s.cta.im2col.{3=3/1|4=4/2|5=5/3}d", "cp.async.bulk.tensor.$1d.shared::cta.global.im2col.mbarrier::complete_tx::bytes<-1:|.L2::cache_hint> [#a0], [#a2, #r*$1], [#a1], #h*$1'<-1:|, #l-2>"),

    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.g2s.tile.gather4.2d", "cp.async.bulk.tensor.2d.shared::cluster.global.tile::gather4.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*5], [#a1]<-3:|, #h-5><-2:|, #l-4>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.g2s.im2col.w{|.128=::128}.{3|4|5}d", "cp.async.bulk.tensor.$2d.shared::cluster.global.im2col::w$1.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*$2], [#a1], #h*2<-3:|, #h-5><-2:|, #l-4>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.g2s.cta.tile.gather4.2d", "cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes<-1:|.L2::cache_hint> [#a0], [#a2, #r*5], [#a1]<-1:|, #l-2>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.g2s.cta.im2col.w{|.128=::128}.{3|4|5}d", "cp.async.bulk.tensor.$2d.shared::cta.global.im2col::w$1.mbarrier::complete_tx::bytes<-1:|.L2::cache_hint> [#a0], [#a2, #r*$2], [#a1], #h*2<-1:|, #l-2>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.prefetch.tile.gather4.2d", "cp.async.bulk.prefetch.tensor.2d.L2.global.tile::gather4<-1:|.L2::cache_hint> [#a, #r*5]<-1:|, #l>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.prefetch.im2col.w{|.128=::128}.{3|4|5}d", "cp.async.bulk.prefetch.tensor.$2d.L2.global.im2col::w$1<-1:|.L2::cache_hint> [#a, #r*$2], #h*2<-1:|, #l>"),
    only(TENSOR_MEMORY, 86, "cp.async.bulk.tensor.s2g.tile.scatter4.2d", "cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group<-1:|.L2::cache_hint> [#a1, #r*5], [#a0]<-1:|, #l-2>"),

    only(TENSOR_MAPS, 83, "tensormap.replace.{global.address=global_address/b64|rank=rank/b32}.{p1=global|p3=shared::cta}", "tensormap.replace.tile.$1.$2.b1024.$1' [#a], #t"),
    only(TENSOR_MAPS, 83, "tensormap.replace.{global.stride=global_stride/b64|global.dim=global_dim/b32|box.dim=box_dim/b32|element.stride=element_stride/b32}.{p1=global|p3=shared::cta}", "tensormap.replace.tile.$1.$2.b1024.$1' [#a], #n, #t"),
    only(TENSOR_MAPS, 83, "tensormap.replace.{elemtype|fill.mode=fill_mode|interleave.layout=interleave_layout|swizzle.mode=swizzle_mode}.{p1=global|p3=shared::cta}", "tensormap.replace.tile.$1.$2.b1024.b32 [#a], #n"),
    only(BLACKWELL, 86, "tensormap.replace.swizzle.atomicity.{p1=global|p3=shared::cta}", "tensormap.replace.tile.swizzle_atomicity.$1.b1024.b32 [#a], #n"),

    only(TENSOR_MEMORY, 86, "tcgen05.alloc{|.shared=.shared::cta}.cg{1|2}", "tcgen05.alloc.cta_group::$2.sync.aligned$1.b32 [#a], #r"),
    only(TENSOR_MEMORY, 86, "tcgen05.dealloc.cg{1|2}", "tcgen05.dealloc.cta_group::$1.sync.aligned.b32 #a, #r"),
    only(TENSOR_MEMORY, 86, "tcgen05.relinq.alloc.permit.cg{1|2}", "tcgen05.relinquish_alloc_permit.cta_group::$1.sync.aligned"),
    only(TENSOR_MEMORY, 86, "tcgen05.commit{|.mc=.multicast::cluster/, #h}{|.shared=.shared::cluster}.cg{1|2}", "tcgen05.commit.cta_group::$3.mbarrier::arrive::one$2$1.b64 [#a]$1'"),
    only(TENSOR_MEMORY, 86, "tcgen05.wait.{ld|st}", "tcgen05.wait::$1.sync.aligned"),
    only(TENSOR_MEMORY, 86, "tcgen05.fence.{before|after}.thread.sync", "tcgen05.fence::$1_thread_sync"),
    only(TENSOR_MEMORY_IN_FULL, 86, "tcgen05.shift.down.cg{1|2}", "tcgen05.shift.cta_group::$1.down [#a]"),
    only(TENSOR_MEMORY, 86, "tcgen05.cp.{128x256b|4x256b|128x128b|64x128b_warpx2_02_13=64x128b.warpx2::02_13|64x128b_warpx2_01_23=64x128b.warpx2::01_23|32x128b_warpx4=32x128b.warpx4}{|.b6x16_p32=.b8x16.b6x16_p32|.b4x16_p64=.b8x16.b4x16_p64}.cg{1|2}", "tcgen05.cp.cta_group::$3.$1$2 [#a], #l"),
    only(TENSOR_MEMORY, 86, "tcgen05.ld.{16x64b|16x128b|16x256b|32x32b|16x32bx2=16x32bx2/, #n}.x{1|2|4|8|16|32|64|128}", "tcgen05.ld.sync.aligned.$1.x$2<-1:|.pack::16b>.b32 #R*, [#a]$1'"),
    only(TENSOR_MEMORY, 86, "tcgen05.st.{16x64b|16x128b|16x256b|32x32b|16x32bx2=16x32bx2/, #n}.x{1|2|4|8|16|32|64|128}", "tcgen05.st.sync.aligned.$1.x$2<-1:|.unpack::16b>.b32 [#a]$1', #r*"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma{|.sp=.sp/, [#a5]}.{shared=#l|tensor=[#a]}{|.scale_d=/, #n-4}{|.ashift}", "tcgen05.mma$1.cta_group::<-2:|1|2>.kind::<-3:f16|tf32|f8f6f4|i8>$4.collector::a::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, #p4$3'"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma{|.sp=.sp/, [#a5]}.{shared=#l|tensor=[#a]}{|.scale_d=/, #n-7}.disable_output_lane.cg1{|.ashift}", "tcgen05.mma$1.cta_group::1.kind::<-2:f16|tf32|f8f6f4|i8>$4.collector::a::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, #r-6*4, #p4$3'"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma{|.sp=.sp/, [#a5]}.{shared=#l|tensor=[#a]}{|.scale_d=/, #n-11}.disable_output_lane.cg2{|.ashift}", "tcgen05.mma$1.cta_group::2.kind::<-2:f16|tf32|f8f6f4|i8>$4.collector::a::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, #r-10*8, #p4$3'"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma{|.sp=.sp/, [#a5]}.{shared=#l|tensor=[#a]}.{mxf8f6f4|mxf4|mxf4nvf4}.block_scale{|.block16@100.88|.block32@100.88}", "tcgen05.mma$1.cta_group::<-2:|1|2>.kind::$3.block_scale$4.collector::a::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, [#a-4], [#a-3], #p4"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma.ws{|.sp=.sp/, [#a5]}.{shared=#l|tensor=[#a]}{|.zero_col_mask=/, #l-4}", "tcgen05.mma.ws$1.cta_group::1.kind::<-3:f16|tf32|f8f6f4|i8>.collector::b<-2:0|1|2|3>::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, #p4$3'"),
];

/// What some combinations of a row's choices need, which is more than each does alone.
pub(super) fn narrower_needs(name: &str) -> Option<Requirement> {
    const SCALED_ACCUMULATOR: &[Arch] = &[Arch::family(100)];
    match name.strip_prefix("tcgen05.mma.")? {
        form if form.contains(".scale_d") => Some(Requirement::only(SCALED_ACCUMULATOR, 86)),
        form if form.starts_with("sp.") && form.contains(".mxf4") => {
            Some(Requirement::only(TENSOR_MEMORY_IN_FULL, 86))
        }
        _ => None,
    }
}
