//! The comparisons as a bar chart in SVG.

use std::fmt::Write;

use super::Comparison;

const WIDTH: u32 = 760;
const ROW_HEIGHT: u32 = 40;
const TOP: u32 = 44;
/// Where a bar starts: at the peer's own speed.
const AXIS: f64 = 400.0;
/// The scale is logarithmic, since the ratios span three powers of ten.
const DECADE: f64 = 100.0;

pub(super) fn svg(comparisons: &[Comparison]) -> String {
    let bottom = TOP + ROW_HEIGHT * comparisons.len() as u32;
    let mut out = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%" height="100%" fill="#fff"/>
<text x="12" y="24" font-weight="bold">How many times faster warpline is</text>
"##,
        height = bottom + 28
    );
    for power in 0..=3 {
        let x = AXIS + DECADE * f64::from(power);
        _ = writeln!(
            out,
            r##"<path d="M{x} {TOP}V{bottom}" stroke="#d1d9e0"/><text x="{x}" y="{y}" text-anchor="middle" fill="#59636e">{tick}×</text>"##,
            y = bottom + 18,
            tick = 10u32.pow(power)
        );
    }
    for (row, comparison) in (0..).zip(comparisons) {
        bar(&mut out, TOP + ROW_HEIGHT * row, comparison);
    }
    out + "</svg>\n"
}

fn bar(out: &mut String, top: u32, comparison: &Comparison) {
    let Comparison { task, peer, ours, theirs } = comparison;
    let ratio = comparison.ratio();
    let end = AXIS + DECADE * ratio.log10();
    let colour = if ratio < 1.0 { "#bc4c00" } else { "#0969da" };
    _ = writeln!(
        out,
        r##"<g transform="translate(0 {top})"><text x="12" y="17">{task}</text><text x="12" y="32" font-size="11" fill="#59636e">{ours:.2?}, against {theirs:.2?} for {peer}</text><path d="M{AXIS} 20H{end:.0}" stroke="{colour}" stroke-width="18"/><text x="{label:.0}" y="25" font-weight="bold">{ratio:.digits$}×</text></g>"##,
        label = end.max(AXIS) + 6.0,
        digits = usize::from(ratio < 100.0)
    );
}
