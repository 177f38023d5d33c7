//! Tests of the graph, small enough to run under Miri.

use super::*;

fn graph_with_root() -> (Graph<u64>, NodeId) {
    let mut graph = Graph::default();
    graph.clear(0);
    graph.reserve(400, 4000);
    let mut claim = graph.empty_claim();
    graph.claim_node(&mut claim);
    let root = graph.add(&mut claim, 0, 0, Value::DRAW).id();
    (graph, root)
}

/// Walks down by turns 1 to 3, each of which adds to the key, and creates what is missing.
fn walk(graph: &Graph<u64>, claim: &mut Claim, root: NodeId, seed: u64) {
    let mut node = graph.node(root);
    for step in 0..5 {
        if node.edges().is_empty() {
            graph.claim_edges(claim, 3).unwrap();
            node.expand(claim, [1, 2, 3].into_iter().map(|turn| (turn, 0.25)));
        }
        let edges = node.edges();
        let index = (mix(seed, step) % 3) as usize;
        let key = node.key + edges[index].turn;
        node = edges
            .child(index)
            .or_else(|| graph.find(key, 0))
            .unwrap_or_else(|| {
                graph.claim_node(claim).unwrap();
                graph.add(claim, key, 0, Value::DRAW)
            });
        edges.link(index, node);
        node.visits.add::<true>(1);
    }
}

/// Gives the number of links.
fn check_links(graph: &mut Graph<u64>) -> usize {
    let mut links = 0;
    for node in graph.all_nodes() {
        for (index, edge) in node.edges().iter().enumerate() {
            assert_eq!(edge.turn, index as u64 + 1);
            if let Some(child) = node.edges().child(index) {
                assert_eq!(child.key, node.key + edge.turn);
                links += 1;
            }
        }
    }
    links
}

#[test]
fn what_threads_have_built_is_whole_and_stays_so_when_it_is_pruned() {
    let (mut graph, root) = graph_with_root();
    std::thread::scope(|scope| {
        for thread in 0..3 {
            let graph = &graph;
            let mut claim = graph.empty_claim();
            scope.spawn(move || {
                (0..8).for_each(|walks| walk(graph, &mut claim, root, 8 * thread + walks))
            });
        }
    });
    let links = check_links(&mut graph);
    let root = graph.prune(root, 6);
    assert!((3..links).contains(&check_links(&mut graph)));
    assert_eq!(graph.find(0, 0).map(NodeRef::id), Some(root));
    walk(&graph, &mut graph.empty_claim(), root, 99);
    check_links(&mut graph);
}

#[test]
#[should_panic(expected = "of this graph")]
fn an_id_from_before_a_clearing_is_refused() {
    let (mut graph, root) = graph_with_root();
    graph.clear(0);
    graph.node(root);
}

#[test]
#[should_panic(expected = "a node was claimed")]
fn a_claim_in_another_graph_is_refused() {
    let (other, _) = graph_with_root();
    let mut claim = other.empty_claim();
    other.claim_node(&mut claim);
    graph_with_root().0.add(&mut claim, 1, 0, Value::DRAW);
}
