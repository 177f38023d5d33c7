//! The nodes of a search, their edges, and the table that finds transpositions.
//!
//! A node's key includes the count of quiet turns, so the graph has no cycle. A thread writes a node or a list of
//! edges in room of its own, and only then stores where it is, with `Release`. So whoever finds it finds it whole.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use super::arena::Arena;
use super::node::{Edge, Node};
use super::priors::Ranked;
use super::value::Value;
use crate::game::mix;

/// Past this, the counts of visits are halved.
pub const MOST_VISITS: u32 = u32::MAX / 2;
const NO_ENTRY: u64 = u64::MAX;
/// A thread claims room for so many at once, so that threads seldom meet at the counter or in a cache line.
const NODES_AT_ONCE: usize = 32;
const EDGES_AT_ONCE: usize = 256;

/// A node that has been written. It holds until the graph is pruned or cleared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId(u32);

impl NodeId {
    #[inline(always)]
    pub fn slot(self) -> usize {
        self.0 as usize
    }
}

/// Room in one graph that belongs to one cursor. It holds as long as a [`NodeId`].
#[derive(Default)]
pub struct Claim {
    nodes: Range<usize>,
    edges: Range<usize>,
}

pub struct Graph<T> {
    nodes: Arena<Node>,
    edges: Arena<Edge<T>>,
    /// The root of the last search, near which the next one's will lie.
    pub(super) last_root: Option<NodeId>,
    /// Nodes by key, the newest winning. The upper half of an entry is bits of the key, which spare most looks at the node.
    table: Vec<AtomicU64>,
    /// Whether proofs may rest on nodes that are gone.
    is_pruned: bool,
}

#[inline(always)]
fn edge_range(node: &Node) -> Range<usize> {
    let packed = node.edges.load(Ordering::Acquire);
    let first = packed as u32 as usize;
    first..first + (packed >> 32) as usize
}

impl<T: Copy> Graph<T> {
    /// It needs [`Graph::clear`] before its first search.
    pub fn new() -> Graph<T> {
        Graph { nodes: Arena::new(), edges: Arena::new(), last_root: None, table: Vec::new(), is_pruned: false }
    }

    /// Empties the graph. The table's size is set anew, so that no result depends on earlier searches.
    pub fn clear(&mut self, expected_nodes: usize) {
        self.nodes.truncate(0);
        self.edges.truncate(0);
        self.last_root = None;
        self.is_pruned = false;
        self.table.clear();
        self.table.resize_with((2 * expected_nodes.clamp(256, 1 << 20)).next_power_of_two(), || NO_ENTRY.into());
    }

    #[inline(always)]
    pub fn node(&self, id: NodeId) -> &Node {
        // SAFETY: a `NodeId` is made only of a node that was written, and reaches other threads through `Acquire`.
        unsafe { &self.nodes.get(id.slot()..id.slot() + 1)[0] }
    }

    #[inline(always)]
    pub fn edges_of(&self, node: &Node) -> &[Edge<T>] {
        // SAFETY: a node names only edges that were written before, and `edge_range` reads that with `Acquire`.
        unsafe { self.edges.get(edge_range(node)) }
    }

    #[inline(always)]
    pub fn child(&self, edge: &Edge<T>) -> Option<NodeId> {
        Some(edge.child.load(Ordering::Acquire)).filter(|&child| child != Edge::<T>::NO_CHILD).map(NodeId)
    }

    #[inline(always)]
    pub fn link(&self, edge: &Edge<T>, child: NodeId) {
        edge.child.store(child.0, Ordering::Release);
    }

    /// It takes `&mut`, as a search under way may have claimed nodes that it is still writing.
    pub(super) fn all_nodes(&mut self) -> (&Graph<T>, &[Node]) {
        // SAFETY: `claim_node` fills whatever it claims, and no other thread has the graph.
        (self, unsafe { self.nodes.get(0..self.nodes.len()) })
    }

    /// Grows, so that any claim of a node and of so many edges succeeds.
    pub fn reserve(&mut self, nodes: usize, edges: usize) {
        self.nodes.reserve(nodes + NODES_AT_ONCE);
        self.edges.reserve(edges + EDGES_AT_ONCE);
    }

    /// Makes sure that the claim holds a node, and gives the number that it will have. None if the graph must grow.
    #[inline(always)]
    pub fn claim_node(&self, claim: &mut Claim) -> Option<usize> {
        if claim.nodes.is_empty() {
            claim.nodes = self.nodes.claim(NODES_AT_ONCE)?;
            for place in claim.nodes.clone() {
                // SAFETY: the place has just been claimed.
                unsafe { self.nodes.write(place, Node::new(0, 0, Value::DRAW)) }
            }
        }
        Some(claim.nodes.start)
    }

    /// The same for edges.
    #[inline(always)]
    pub fn claim_edges(&self, claim: &mut Claim, count: usize) -> Option<()> {
        if claim.edges.len() < count {
            claim.edges = self.edges.claim(count.max(EDGES_AT_ONCE))?;
        }
        Some(())
    }

    #[inline(always)]
    pub fn add(&self, claim: &mut Claim, node: Node) -> NodeId {
        let place = claim.nodes.next().expect("a node was claimed");
        // SAFETY: the place has just left the claim, and has no `NodeId` yet.
        unsafe { self.nodes.write(place, node) };
        self.enter(NodeId(place as u32))
    }

    /// Gives a node its edges, unless another thread has been quicker.
    #[inline(always)]
    pub fn expand(&self, claim: &mut Claim, node: &Node, edges: Ranked<T>) {
        let first = claim.edges.start;
        let count = edges.len();
        claim.edges.nth(count - 1).expect("the edges were claimed");
        // SAFETY: these places have just left the claim, and `Ranked` gives each of them once.
        edges.for_each(|rank, edge| unsafe { self.edges.write(first + rank, edge) });
        node.edges.compare_exchange(0, first as u64 | (count as u64) << 32, Ordering::Release, Ordering::Relaxed).ok();
    }

    /// A place in the table, and the bits that are kept there.
    #[inline(always)]
    fn entry(&self, key: u64, quiet: u32) -> (&AtomicU64, u64) {
        let hash = mix(key, quiet.into());
        (&self.table[hash as usize & (self.table.len() - 1)], hash >> 33 << 32)
    }

    #[inline(always)]
    fn enter(&self, id: NodeId) -> NodeId {
        let node = self.node(id);
        let (entry, bits) = self.entry(node.key, node.quiet);
        entry.store(bits | u64::from(id.0), Ordering::Release);
        id
    }

    #[inline(always)]
    pub fn find(&self, key: u64, quiet: u32) -> Option<NodeId> {
        let (entry, bits) = self.entry(key, quiet);
        // The bits lack the highest, so they never match an empty entry.
        let number = u32::try_from(entry.load(Ordering::Acquire) ^ bits).ok()?;
        Some(NodeId(number)).filter(|&id| self.node(id).is(key, quiet))
    }

    /// Looks along the last root's edges first, which finds old nodes too that newer ones have pushed out of the table.
    pub fn find_root(&self, key: u64, quiet: u32) -> Option<NodeId> {
        self.last_root.and_then(|root| self.find_below(root, 2, key, quiet)).or_else(|| self.find(key, quiet))
    }

    fn find_below(&self, from: NodeId, turns: u32, key: u64, quiet: u32) -> Option<NodeId> {
        if self.node(from).is(key, quiet) {
            return Some(from);
        }
        let turns = turns.checked_sub(1)?;
        let found = self.children(from).filter_map(|child| self.find_below(child, turns, key, quiet));
        found.max_by_key(|&id| self.node(id).visits.get())
    }

    fn children(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.edges_of(self.node(id)).iter().filter_map(|edge| self.child(edge))
    }

    /// Keeps only the nodes that `root` reaches through nodes of at least `least_visits`, and gives its new name.
    /// Edges to the others keep their visits and values. It works in place, as memory is short when it is called.
    pub fn prune(&mut self, root: NodeId, least_visits: u32) -> NodeId {
        let gone = Edge::<T>::NO_CHILD;
        let mut numbers = vec![gone; self.nodes.len()];
        let mut kept = vec![root];
        numbers[root.slot()] = 0;
        let mut next = 0;
        while let Some(&id) = kept.get(next) {
            for child in self.children(id) {
                if self.node(child).visits.get() >= least_visits && numbers[child.slot()] == gone {
                    numbers[child.slot()] = 0;
                    kept.push(child);
                }
            }
            next += 1;
        }
        // Nodes and edges each move down in the order in which they lie, so that none is overwritten too early.
        kept.sort_unstable_by_key(|id| id.0);
        self.table.fill_with(|| NO_ENTRY.into());
        for (number, id) in (0..).zip(&mut kept) {
            self.nodes.move_down(id.slot()..id.slot() + 1, number as usize);
            numbers[id.slot()] = number;
            *id = self.enter(NodeId(number));
        }
        self.nodes.truncate(kept.len());
        kept.sort_unstable_by_key(|&id| edge_range(self.node(id)).start);
        let mut length = 0;
        for id in kept {
            let range = edge_range(self.node(id));
            if !range.is_empty() {
                self.node(id).edges.store(length as u64 | (range.len() as u64) << 32, Ordering::Relaxed);
                self.edges.move_down(range.clone(), length);
                length += range.len();
            }
            for edge in self.edges_of(self.node(id)) {
                edge.child.store(self.child(edge).map_or(gone, |child| numbers[child.slot()]), Ordering::Relaxed);
            }
        }
        self.edges.truncate(length);
        self.last_root = None;
        self.is_pruned = true;
        NodeId(numbers[root.slot()])
    }

    /// Whether a proven win or loss may pass through the position with this key, after more than `quiet` quiet turns.
    pub fn may_win_through(&mut self, key: u64, quiet: u32) -> bool {
        let is_on_the_way = |node: &Node| node.key == key && node.quiet > quiet && node.proof().rank() != 0;
        self.is_pruned || self.all_nodes().1.iter().any(is_on_the_way)
    }

    /// Halves every edge's visits, rounding up so that a tried edge stays tried.
    pub fn halve_visits(&mut self) {
        let (graph, nodes) = self.all_nodes();
        for node in nodes {
            graph.edges_of(node).iter().for_each(|edge| edge.visits.set(edge.visits.get().div_ceil(2)));
            node.average(graph.edges_of(node));
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn bytes(&self) -> usize {
        self.nodes.len() * size_of::<Node>() + self.edges.len() * size_of::<Edge<T>>() + size_of_val(&self.table[..])
    }

    /// Whether it takes more than `bytes`, or its counts of visits would have no room for another long search.
    pub fn is_crowded(&self, bytes: usize) -> bool {
        self.bytes() > bytes || self.last_root.is_some_and(|root| self.node(root).visits.get() > MOST_VISITS / 2)
    }
}
