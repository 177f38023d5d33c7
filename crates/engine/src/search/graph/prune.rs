//! Drops the nodes with few visits. It compacts the graph where it is, because memory is short when
//! it is called.

use std::sync::atomic::Ordering;

use super::{EdgeSpan, Epoch, Graph, NO_CHILD, NO_ENTRY, NodeId, NodeRef};

/// The slots, in rising order, of the nodes that `root` reaches through nodes with at least
/// `least_visits` visits. The lines of proofs are kept too, so that they can be shown, unless
/// `least_visits` is `u32::MAX`.
fn reachable<T: Copy>(root: NodeRef<T>, least_visits: u32) -> Vec<u32> {
    let mut is_reached = vec![false; root.graph.node_count()];
    is_reached[root.slot as usize] = true;
    let mut open = vec![root];
    while let Some(node) = open.pop() {
        let edges = node.edges();
        let proving_edge = node.proving_edge(&edges);
        for (index, edge) in edges.iter().enumerate() {
            let Some(child) = edges.child(index) else {
                continue;
            };
            let is_on_a_line =
                edge.proof().is_some() && proving_edge.is_none_or(|proving| proving == index);
            let is_kept =
                child.visits.get() >= least_visits || is_on_a_line && least_visits < u32::MAX;
            if is_kept && !std::mem::replace(&mut is_reached[child.slot as usize], true) {
                open.push(child);
            }
        }
    }
    let slots = 0..is_reached.len() as u32;
    slots.filter(|&slot| is_reached[slot as usize]).collect()
}

impl<T: Copy> Graph<T> {
    /// Keeps only the nodes that are `reachable` from `root`, and returns its new id.
    /// Edges to the others keep their visits and values.
    pub fn prune(&mut self, root: NodeId, least_visits: u32) -> NodeId {
        let kept = reachable(self.node(root), least_visits);
        let mut new_slots = vec![NO_CHILD; self.nodes.len()];
        self.epoch = Epoch::new();
        // Nodes and edges each move down in the order in which they lie, so that none is
        // overwritten too early.
        for (new, &old) in kept.iter().enumerate() {
            self.nodes.move_down(old as usize..old as usize + 1, new);
            new_slots[old as usize] = new as u32;
        }
        self.nodes.truncate(kept.len());
        self.close_gaps_between_edges();
        self.table.fill_with(|| NO_ENTRY.into());
        for node in self.all_nodes() {
            node.graph.insert_into_table(node);
            for link in node.edges().iter().map(|edge| &edge.link.0) {
                let new = new_slots.get(link.load(Ordering::Relaxed) as usize);
                link.store(*new.unwrap_or(&NO_CHILD), Ordering::Relaxed);
            }
        }
        self.last_root = None;
        self.is_pruned = true;
        NodeId {
            epoch: self.epoch,
            slot: new_slots[root.slot()],
        }
    }

    fn close_gaps_between_edges(&mut self) {
        let expanded = self.all_nodes().filter(|node| !node.edges().is_empty());
        let mut owners: Vec<(u32, u32)> = expanded
            .map(|node| (node.span.slots().start as u32, node.slot))
            .collect();
        owners.sort_unstable();
        let mut length = 0;
        for (_, slot) in owners {
            let id = NodeId {
                epoch: self.epoch,
                slot,
            };
            let span = &self.node(id).node.span;
            let old = span.slots();
            span.0.store(
                EdgeSpan::pack(&(length..length + old.len())),
                Ordering::Relaxed,
            );
            self.edges.move_down(old.clone(), length);
            length += old.len();
        }
        self.edges.truncate(length);
    }
}
