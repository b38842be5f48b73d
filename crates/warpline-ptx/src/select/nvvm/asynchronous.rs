//! Asynchronous copies, their barriers, and the tensor cores' queues.

use super::pattern::{Row, only, row};
use crate::Arch;

const HOPPER: &[Arch] = &[Arch::exact(90)];
const BLACKWELL: &[Arch] = &[Arch::family(100), Arch::family(110), Arch::family(120)];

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

    only(HOPPER, 80, "wgmma.{fence|commit_group}.sync.aligned", "wgmma.$1.sync.aligned"),
    only(HOPPER, 80, "wgmma.wait_group.sync.aligned", "wgmma.wait_group.sync.aligned #n"),

    row(100, 86, "clusterlaunchcontrol.try_cancel.async.shared", "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [#a], [#a]"),
    only(BLACKWELL, 86, "clusterlaunchcontrol.try_cancel.async.multicast.shared", "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [#a], [#a]"),
    row(100, 86, "clusterlaunchcontrol.query_cancel.is_canceled", "{ .reg .b128 %q; mov.b128 %q, #v*1; clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 #P, %q; }"),
    row(100, 86, "clusterlaunchcontrol.query_cancel.get_first_ctaid.{x|y|z}", "{ .reg .b128 %q; mov.b128 %q, #v*1; clusterlaunchcontrol.query_cancel.get_first_ctaid::$1.b32.b128 #R, %q; }"),
];
