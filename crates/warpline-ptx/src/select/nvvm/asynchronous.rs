//! Asynchronous copies, their barriers, and the tensor cores' queues and memory.

use super::pattern::{Row, only, row};
use crate::Arch;

const HOPPER: &[Arch] = &[Arch::exact(90)];
const TENSOR_MEMORY: &[Arch] = &[Arch::family(100), Arch::family(110)];

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    row(80, 70, "cp.async.{ca|cg}.shared.global.{4|8|16}{|.s=, #r}", "cp.async.$1.shared.global [#a], [#a], $2$3"),
    row(80, 70, "cp.async.{commit.group=commit_group|wait.all=wait_all|wait.group=wait_group #n}", "cp.async.$1"),
    row(80, 70, "cp.async.mbarrier.arrive{|.noinc}{|.shared}", "cp.async.mbarrier.arrive$1$2.b64 [#a]"),

    row(80, 70, "mbarrier.init{|.shared}", "mbarrier.init$1.b64 [#a], #r"),
    row(80, 70, "mbarrier.inval{|.shared}", "mbarrier.inval$1.b64 [#a]"),
    row(80, 70, "mbarrier.arrive{|.drop=_drop}{|.noComplete=.noComplete/, #r}{|.shared}", "mbarrier.arrive$1$2$3.b64 #L, [#a]$2'"),
    row(80, 70, "mbarrier.test.wait{|.shared}", "mbarrier.test_wait$1.b64 #P, [#a], #l"),
    row(80, 70, "mbarrier.pending.count", "mbarrier.pending_count.b64 #R, #l"),
    row(90, 80, "mbarrier.{expect|complete}.tx.scope.{cta|cluster}.space.{cta|cluster}", "mbarrier.$1_tx.relaxed.$2.shared::$3.b64 [#a], #r"),
    row(90, 80, "mbarrier.arrive{|.drop=_drop}{|.expect.tx=.expect_tx}{=.release|.relaxed@90.86}.scope.{cta|cluster}.space.{cta=cta/#L|cluster=cluster/_}", "mbarrier.arrive$1$2$3.$4.shared::$5.b64 $5', [#a], #r"),
    row(90, 80, "mbarrier.{test|try}.wait{=/#l|.parity=.parity/#r}{|.tl=, #r}{=.acquire|.relaxed@90.86}.scope.{cta|cluster}.space.cta", "mbarrier.$1_wait$2$4.$5.shared::cta.b64 #P, [#a], $2'$3"),

    row(90, 80, "cp.async.bulk.commit.group", "cp.async.bulk.commit_group"),
    row(90, 80, "cp.async.bulk.wait.group{|.read}", "cp.async.bulk.wait_group$1 #n"),
    row(90, 80, "cp.async.bulk.global.to.shared.cluster", "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes<6:|.multicast::cluster><7:|.L2::cache_hint> [#a0], [#a2], #r3, [#a1]<6:|, #h4><7:|, #l5>"),
    row(90, 86, "cp.async.bulk.global.to.shared.cta", "cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes<5:|.L2::cache_hint> [#a0], [#a2], #r3, [#a1]<5:|, #l4>"),
    row(90, 80, "cp.async.bulk.shared.cta.to.cluster", "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [#a0], [#a2], #r3, [#a1]"),
    row(90, 80, "cp.async.bulk.shared.cta.to.global", "cp.async.bulk.global.shared::cta.bulk_group<4:|.L2::cache_hint> [#a], [#a], #r<4:|, #l>"),
    row(100, 86, "cp.async.bulk.shared.cta.to.global.bytemask", "cp.async.bulk.global.shared::cta.bulk_group<4:|.L2::cache_hint>.cp_mask [#a], [#a], #r<4:|, #l>, #h5"),
    row(90, 80, "cp.async.bulk.prefetch.L2", "cp.async.bulk.prefetch.L2.global<3:|.L2::cache_hint> [#a], #r<3:|, #l>"),
    row(90, 80, "cp.async.bulk.tensor.g2s.tile.{1|2|3|4|5}d", "cp.async.bulk.tensor.$1d.shared::cluster.global.tile.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*$1], [#a1]<-3:|, #h-5><-2:|, #l-4>"),
    row(90, 86, "cp.async.bulk.tensor.g2s.cta.tile.{1|2|3|4|5}d", "cp.async.bulk.tensor.$1d.shared::cta.global.tile.mbarrier::complete_tx::bytes<-1:|.L2::cache_hint> [#a0], [#a2, #r*$1], [#a1]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.g2s.im2col.{3=3/1|4=4/2|5=5/3}d", "cp.async.bulk.tensor.$1d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes<-3:|.multicast::cluster><-2:|.L2::cache_hint><-1:|.cta_group::1|.cta_group::2> [#a0], [#a2, #r*$1], [#a1], #h*$1'<-3:|, #h-5><-2:|, #l-4>"),
    row(90, 80, "cp.async.bulk.tensor.s2g.{tile|im2col=im2col_no_offs}.{1|2|3|4|5}d", "cp.async.bulk.tensor.$2d.global.shared::cta.$1.bulk_group<-1:|.L2::cache_hint> [#a1, #r*$2], [#a0]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.reduce.{add|min|max|inc|dec|and|or|xor}.{tile|im2col=im2col_no_offs}.{1|2|3|4|5}d", "cp.reduce.async.bulk.tensor.$3d.global.shared::cta.$1.$2.bulk_group<-1:|.L2::cache_hint> [#a1, #r*$3], [#a0]<-1:|, #l-2>"),
    row(90, 80, "cp.async.bulk.tensor.prefetch.tile.{1|2|3|4|5}d", "cp.async.bulk.prefetch.tensor.$1d.L2.global.tile<-1:|.L2::cache_hint> [#a, #r*$1]<-1:|, #l>"),
    row(90, 80, "cp.async.bulk.tensor.prefetch.im2col.{3=3/1|4=4/2|5=5/3}d", "cp.async.bulk.prefetch.tensor.$1d.L2.global.im2col<-1:|.L2::cache_hint> [#a, #r*$1], #h*$1'<-1:|, #l>"),

    only(HOPPER, 80, "wgmma.{fence|commit_group}.sync.aligned", "wgmma.$1.sync.aligned"),
    only(HOPPER, 80, "wgmma.wait_group.sync.aligned", "wgmma.wait_group.sync.aligned #n"),

    row(100, 86, "clusterlaunchcontrol.try_cancel.async{|.multicast=.multicast::cluster::all}.shared", "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes$1.b128 [#a], [#a]"),
    row(100, 86, "clusterlaunchcontrol.query_cancel.is_canceled", "{ .reg .b128 %q; mov.b128 %q, #v*1; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 #P, %q; }"),
    row(100, 86, "clusterlaunchcontrol.query_cancel.get_first_ctaid.{x|y|z}", "{ .reg .b128 %q; mov.b128 %q, #v*1; clusterlaunchcontrol.query_cancel.get_first_ctaid::$1.b32.b128 #R, %q; }"),

    only(TENSOR_MEMORY, 86, "tcgen05.alloc{|.shared=.shared::cta}.cg{1|2}", "tcgen05.alloc.cta_group::$2.sync.aligned$1.b32 [#a], #r"),
    only(TENSOR_MEMORY, 86, "tcgen05.dealloc.cg{1|2}", "tcgen05.dealloc.cta_group::$1.sync.aligned.b32 #a, #r"),
    only(TENSOR_MEMORY, 86, "tcgen05.relinq.alloc.permit.cg{1|2}", "tcgen05.relinquish_alloc_permit.cta_group::$1.sync.aligned"),
    only(TENSOR_MEMORY, 86, "tcgen05.commit{|.mc=.multicast::cluster/, #h}{|.shared=.shared::cluster}.cg{1|2}", "tcgen05.commit.cta_group::$3.mbarrier::arrive::one$2$1.b64 [#a]$1'"),
    only(TENSOR_MEMORY, 86, "tcgen05.wait.{ld|st}", "tcgen05.wait::$1.sync.aligned"),
    only(TENSOR_MEMORY, 86, "tcgen05.fence.{before|after}.thread.sync", "tcgen05.fence::$1_thread_sync"),
    only(TENSOR_MEMORY, 86, "tcgen05.shift.down.cg{1|2}", "tcgen05.shift.cta_group::$1.down [#a]"),
    only(TENSOR_MEMORY, 86, "tcgen05.cp.{128x256b|4x256b|128x128b|64x128b_warpx2_02_13=64x128b.warpx2::02_13|64x128b_warpx2_01_23=64x128b.warpx2::01_23|32x128b_warpx4=32x128b.warpx4}{|.b6x16_p32=.b8x16.b6x16_p32|.b4x16_p64=.b8x16.b4x16_p64}.cg{1|2}", "tcgen05.cp.cta_group::$3.$1$2 [#a], #l"),
    only(TENSOR_MEMORY, 86, "tcgen05.ld.{16x64b|16x128b|16x256b|32x32b|16x32bx2=16x32bx2/, #n}.x{1|2|4|8|16|32|64|128}", "tcgen05.ld.sync.aligned.$1.x$2<-1:|.pack::16b>.b32 #R*, [#a]$1'"),
    only(TENSOR_MEMORY, 86, "tcgen05.st.{16x64b|16x128b|16x256b|32x32b|16x32bx2=16x32bx2/, #n}.x{1|2|4|8|16|32|64|128}", "tcgen05.st.sync.aligned.$1.x$2<-1:|.unpack::16b>.b32 [#a]$1', #r*"),
    only(TENSOR_MEMORY, 86, "tcgen05.mma{|.sp=.sp/, [#a-4]}.{shared=#l|tensor=[#a]}", "tcgen05.mma$1.cta_group::<-2:|1|2>.kind::<-3:f16|tf32|f8f6f4|i8>.collector::a::<-1:discard|lastuse|fill|use> [#a], $2, #l$1', #r3, #p4"),
];
