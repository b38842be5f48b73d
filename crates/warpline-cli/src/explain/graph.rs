//! A control-flow graph as SVG. The deeper a block is in loops, the stronger its colour.

use std::collections::BTreeSet;

use dagre::graph::{Graph, GraphOptions};
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Ranker};
use maud::{Markup, html};
use warpline::history::Block;

/// The layout gives an edge a point in each row that it crosses. This bounds their number, and so
/// its time.
const MAX_BLOCKS_CROSSED: usize = 5000;
const MAX_LABEL_LENGTH: usize = 24;
const CHARACTER_WIDTH: f64 = 7.3;
const BLOCK_HEIGHT: f64 = 22.0;
const GAP: f64 = 22.0;

type Points = Vec<(f64, f64)>;

/// `blocks` are in reverse post-order.
pub(super) fn picture(blocks: &[Block]) -> Markup {
    let edges_of = |(from, block): (usize, &Block)| {
        block.successors.clone().into_iter().map(move |to| (from, to))
    };
    let edges: BTreeSet<_> = blocks.iter().enumerate().flat_map(edges_of).collect();
    if edges.iter().map(|&(from, to)| from.abs_diff(to)).sum::<usize>() > MAX_BLOCKS_CROSSED {
        return html! { p { "With " (blocks.len()) " blocks, the graph is too large to draw." } };
    }
    let (middles, routes) = lay_out(blocks, &edges);
    let corners = middles.iter().zip(blocks).map(|(&(x, y), block)| (x + width(block) / 2.0, y));
    let points = corners.chain(routes.iter().flatten().copied());
    let (right, bottom) = points.fold((0.0, 0.0), |(x, y), point| (point.0.max(x), point.1.max(y)));
    html! {
        svg role="img" aria-label="control-flow graph" width=(right.ceil() + GAP) height=(bottom.ceil() + GAP) {
            @for (&(from, to), route) in edges.iter().zip(&routes) { g.back[to <= from] { (arrow(route)) } }
            @for (block, &middle) in blocks.iter().zip(&middles) { (node(block, middle)) }
        }
    }
}

/// The middle of each block, and the route of each edge.
fn lay_out(blocks: &[Block], edges: &BTreeSet<(usize, usize)>) -> (Points, Vec<Points>) {
    let mut graph =
        Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    let ids: Vec<_> = (0..blocks.len()).map(|index| index.to_string()).collect();
    for (id, block) in ids.iter().zip(blocks) {
        let label = NodeLabel { width: width(block), height: BLOCK_HEIGHT, ..NodeLabel::default() };
        graph.set_node(id.clone(), Some(label));
    }
    let proper = edges.iter().filter(|(from, to)| from != to);
    proper.for_each(|&(from, to)| {
        _ = graph.set_edge(&ids[from], &ids[to], Some(EdgeLabel::default()), None)
    });
    let options = LayoutOptions {
        nodesep: 2.0 * GAP,
        edgesep: GAP / 2.0,
        ranksep: GAP,
        marginx: 2.0,
        marginy: 2.0,
        ranker: Ranker::TightTree,
        ..LayoutOptions::default()
    };
    dagre::layout(&mut graph, Some(options));

    let middle =
        |id: &String| graph.node(id).and_then(|node| node.x.zip(node.y)).unwrap_or_default();
    let middles: Points = ids.iter().map(middle).collect();
    let route = |&(from, to): &(usize, usize)| match graph.edge(&ids[from], &ids[to], None) {
        Some(edge) => edge.points.iter().map(|point| (point.x, point.y)).collect(),
        // A loop of one block gets a handle on its right.
        None => {
            let x = middles[from].0 + width(&blocks[from]) / 2.0;
            let y = middles[from].1;
            vec![(x, y + 6.0), (x + 16.0, y + 6.0), (x + 16.0, y - 6.0), (x, y - 6.0)]
        }
    };
    let routes = edges.iter().map(route).collect();
    (middles, routes)
}

fn caption(block: &Block) -> String {
    format!("{:.MAX_LABEL_LENGTH$} ({})", block.label, block.instructions)
}

fn width(block: &Block) -> f64 {
    (caption(block).chars().count() as f64 * CHARACTER_WIDTH).ceil() + 12.0
}

fn node(block: &Block, (x, y): (f64, f64)) -> Markup {
    let width = width(block);
    let opacity = f64::from(block.loop_depth.min(4)) / 5.0;
    html! {
        rect x=(x - width / 2.0) y=(y - BLOCK_HEIGHT / 2.0) width=(width) height=(BLOCK_HEIGHT) rx="4" fill-opacity=(opacity) {}
        text x=(x) y=(y) { (caption(block)) }
    }
}

fn arrow(route: &[(f64, f64)]) -> Markup {
    let &[.., (from_x, from_y), (x, y)] = route else { return html! {} };
    let angle = (y - from_y).atan2(x - from_x).to_degrees();
    html! {
        polyline points={ @for (x, y) in route { (x.round()) "," (y.round()) " " } } {}
        polygon points="0,0 -7,-3 -7,3" transform=(format!("translate({x:.0} {y:.0}) rotate({angle:.0})")) {}
    }
}
