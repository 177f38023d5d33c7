//! The nodes of a search, their edges, and the transposition table.
//!
//! A node is identified by its position's key and its count of quiet turns, so the graph has no
//! cycle.
//!
//! The `unsafe` code here rests on one invariant, which no other module can break: a slot's index
//! is published only after the slot has been written. A thread writes a node or a list of edges
//! into slots that it has claimed, and then stores their index with `Release`. So any thread that
//! reads the index also sees the contents. An index that leaves this module either borrows the
//! graph or carries its epoch.

mod prune;
mod slab;
#[cfg(test)]
mod tests;

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use slab::Slab;

use super::node::{Edge, Node};
use super::value::Value;
use crate::game::mix;

/// Past this, the counts of visits are halved.
pub const MOST_VISITS: u32 = u32::MAX / 2;
const NO_CHILD: u32 = u32::MAX;
const NO_ENTRY: u64 = u64::MAX;
/// A thread claims this many slots at once, so that threads seldom contend for the counter or for a
/// cache line.
const NODES_AT_ONCE: usize = 32;
const EDGES_AT_ONCE: usize = 256;
/// The bounds on the number of nodes that the transposition table is sized for.
const LEAST_TABLE_NODES: usize = 256;
const MOST_TABLE_NODES: usize = 1 << 20;

/// Identifies one graph between two rearrangements of its slots. No two epochs are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Epoch(u64);

impl Epoch {
    fn new() -> Epoch {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Epoch(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// A handle of a node. It is valid until the graph is pruned or cleared, and panics if used later.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeId {
    epoch: Epoch,
    slot: u32,
}

impl NodeId {
    #[inline(always)]
    pub fn slot(self) -> usize {
        self.slot as usize
    }
}

/// Free slots of a graph that one thread has reserved. It is valid for as long as a [`NodeId`].
pub struct Claim {
    epoch: Epoch,
    nodes: Range<usize>,
    edges: Range<usize>,
}

/// Where an edge leads, once that node exists.
#[derive(Debug)]
pub struct ChildLink(AtomicU32);

impl ChildLink {
    #[inline(always)]
    pub fn none() -> ChildLink {
        ChildLink(NO_CHILD.into())
    }
}

/// The slots of a node's edges: the first in the lower 32 bits, and their number in the upper.
#[derive(Debug, Default)]
pub struct EdgeSpan(AtomicU64);

impl EdgeSpan {
    #[inline(always)]
    fn pack(slots: &Range<usize>) -> u64 {
        slots.start as u64 | (slots.len() as u64) << 32
    }

    #[inline(always)]
    fn slots(&self) -> Range<usize> {
        let packed = self.0.load(Ordering::Acquire);
        let first = packed as u32 as usize;
        first..first + (packed >> 32) as usize
    }
}

/// A node with the graph that it is in.
#[derive(Clone, Copy)]
pub struct NodeRef<'a, T> {
    graph: &'a Graph<T>,
    slot: u32,
    node: &'a Node,
}

impl<T> Deref for NodeRef<'_, T> {
    type Target = Node;

    #[inline(always)]
    fn deref(&self) -> &Node {
        self.node
    }
}

impl<'a, T: Copy> NodeRef<'a, T> {
    #[inline(always)]
    pub fn id(self) -> NodeId {
        NodeId {
            epoch: self.graph.epoch,
            slot: self.slot,
        }
    }

    /// Its edges, sorted by prior. A node has none until its second visit.
    #[inline(always)]
    pub fn edges(self) -> Edges<'a, T> {
        // SAFETY: only `expand` and `prune` fill a span, with edges of this graph that they have
        // written.
        let all = unsafe { self.graph.edges.get(self.node.span.slots()) };
        Edges {
            graph: self.graph,
            all,
        }
    }

    /// Gives the node its edges, unless another thread has been quicker.
    #[inline(always)]
    pub fn expand(self, claim: &mut Claim, edges: impl ExactSizeIterator<Item = (T, f32)>) {
        assert!(
            edges.len() > 0,
            "a position without an ending has a legal turn"
        );
        assert!(
            claim.epoch == self.graph.epoch && edges.len() <= claim.edges.len(),
            "the edges were claimed"
        );
        let first = claim.edges.start;
        // SAFETY: the slots are in the claim, and so in no span yet.
        claim.edges.start += unsafe {
            self.graph.edges.fill(
                claim.edges.clone(),
                edges.map(|(turn, prior)| Edge::new(turn, prior)),
            )
        };
        let written = EdgeSpan::pack(&(first..claim.edges.start));
        self.node
            .span
            .0
            .compare_exchange(0, written, Ordering::Release, Ordering::Relaxed)
            .ok();
    }
}

/// The edges of one node.
#[derive(Clone, Copy)]
pub struct Edges<'a, T> {
    graph: &'a Graph<T>,
    all: &'a [Edge<T>],
}

impl<T> Deref for Edges<'_, T> {
    type Target = [Edge<T>];

    #[inline(always)]
    fn deref(&self) -> &[Edge<T>] {
        self.all
    }
}

impl<'a, T: Copy> Edges<'a, T> {
    #[inline(always)]
    pub fn as_slice(self) -> &'a [Edge<T>] {
        self.all
    }

    #[inline(always)]
    pub fn child(self, index: usize) -> Option<NodeRef<'a, T>> {
        let slot = self.all[index].link.0.load(Ordering::Acquire);
        // SAFETY: only `link` and `prune` fill a link, with a node of this graph.
        (slot != NO_CHILD).then(|| unsafe { self.graph.at(slot) })
    }

    #[inline(always)]
    pub fn link(self, index: usize, child: NodeRef<T>) {
        assert!(std::ptr::eq(self.graph, child.graph));
        self.all[index].link.0.store(child.slot, Ordering::Release);
    }

    fn children(self) -> impl Iterator<Item = NodeRef<'a, T>> {
        (0..self.len()).filter_map(move |index| self.child(index))
    }
}

pub struct Graph<T> {
    epoch: Epoch,
    nodes: Slab<Node>,
    edges: Slab<Edge<T>>,
    /// The root of the last search, near which the next one's will lie.
    pub(super) last_root: Option<NodeId>,
    /// The transposition table. An entry has a slot in its lower half, and bits of the hash in its
    /// upper half, so that most misses need no look at the node. A new entry replaces an old one.
    table: Vec<AtomicU64>,
    /// Whether proofs may rest on nodes that are gone.
    is_pruned: bool,
}

/// It needs [`Graph::clear`] before its first search.
impl<T> Default for Graph<T> {
    fn default() -> Graph<T> {
        Graph {
            epoch: Epoch::new(),
            nodes: Slab::new(),
            edges: Slab::new(),
            last_root: None,
            table: Vec::new(),
            is_pruned: false,
        }
    }
}

impl<T: Copy> Graph<T> {
    /// Empties the graph. The table's size is set anew, so that no result depends on earlier
    /// searches.
    pub fn clear(&mut self, expected_nodes: usize) {
        self.epoch = Epoch::new();
        self.nodes.truncate(0);
        self.edges.truncate(0);
        self.last_root = None;
        self.is_pruned = false;
        self.table.clear();
        let entries = 2 * expected_nodes.clamp(LEAST_TABLE_NODES, MOST_TABLE_NODES);
        self.table
            .resize_with(entries.next_power_of_two(), || NO_ENTRY.into());
    }

    /// # Safety
    /// The node has been written in this epoch, and this thread has seen that.
    #[inline(always)]
    unsafe fn at(&self, slot: u32) -> NodeRef<'_, T> {
        // SAFETY: that is what `get` asks for.
        let node = unsafe { &self.nodes.get(slot as usize..slot as usize + 1)[0] };
        NodeRef {
            graph: self,
            slot,
            node,
        }
    }

    #[inline(always)]
    pub fn node(&self, id: NodeId) -> NodeRef<'_, T> {
        assert!(
            id.epoch == self.epoch,
            "the node is of this graph as it is now"
        );
        // SAFETY: an id is made only of a node that was written in its epoch.
        unsafe { self.at(id.slot) }
    }

    /// It takes `&mut`, as a search under way may have claimed nodes that it is still writing.
    fn all_nodes(&mut self) -> impl Iterator<Item = NodeRef<'_, T>> {
        let graph = &*self;
        // SAFETY: `claim_node` fills whatever it claims, and no other thread has the graph.
        (0..graph.nodes.len() as u32).map(move |slot| unsafe { graph.at(slot) })
    }

    /// Grows, so that any claim of a node and of so many edges succeeds.
    pub fn reserve(&mut self, nodes: usize, edges: usize) {
        self.nodes.reserve(nodes + NODES_AT_ONCE);
        self.edges.reserve(edges + EDGES_AT_ONCE);
    }

    pub fn empty_claim(&self) -> Claim {
        Claim {
            epoch: self.epoch,
            nodes: 0..0,
            edges: 0..0,
        }
    }

    /// Makes sure that the claim has a slot for a node, and returns that slot. Returns `None` if
    /// the graph must grow first.
    #[inline(always)]
    pub fn claim_node(&self, claim: &mut Claim) -> Option<usize> {
        if claim.nodes.is_empty() {
            assert!(claim.epoch == self.epoch);
            claim.nodes = self.nodes.claim(NODES_AT_ONCE)?;
            for slot in claim.nodes.clone() {
                // SAFETY: the slot has just been claimed.
                unsafe { self.nodes.write(slot, Node::new(0, 0, Value::DRAW)) }
            }
        }
        Some(claim.nodes.start)
    }

    /// Like [`Graph::claim_node`], for `count` edges.
    #[inline(always)]
    pub fn claim_edges(&self, claim: &mut Claim, count: usize) -> Option<()> {
        if claim.edges.len() < count {
            assert!(claim.epoch == self.epoch);
            claim.edges = self.edges.claim(count.max(EDGES_AT_ONCE))?;
        }
        Some(())
    }

    #[inline(always)]
    pub fn add(&self, claim: &mut Claim, key: u64, quiet: u32, value: Value) -> NodeRef<'_, T> {
        let slot = claim
            .nodes
            .next()
            .filter(|_| claim.epoch == self.epoch)
            .expect("a node was claimed");
        // SAFETY: the slot has just left the claim, so nothing refers to it yet.
        let node = unsafe {
            self.nodes.write(slot, Node::new(key, quiet, value));
            self.at(slot as u32)
        };
        self.insert_into_table(node);
        node
    }

    /// A node's entry in the table, and the bits of its hash that the entry keeps.
    #[inline(always)]
    fn entry(&self, key: u64, quiet: u32) -> (&AtomicU64, u64) {
        let hash = mix(key, quiet.into());
        (
            &self.table[hash as usize & (self.table.len() - 1)],
            hash >> 33 << 32,
        )
    }

    #[inline(always)]
    fn insert_into_table(&self, node: NodeRef<T>) {
        let (entry, bits) = self.entry(node.key, node.quiet);
        entry.store(bits | u64::from(node.slot), Ordering::Release);
    }

    #[inline(always)]
    pub fn find(&self, key: u64, quiet: u32) -> Option<NodeRef<'_, T>> {
        let (entry, bits) = self.entry(key, quiet);
        // This leaves only a slot if the bits match. Their highest is 0, so they never match an
        // empty entry.
        let slot = u32::try_from(entry.load(Ordering::Acquire) ^ bits).ok()?;
        // SAFETY: only `insert_into_table` fills an entry, and each new epoch begins with an empty
        // table.
        Some(unsafe { self.at(slot) }).filter(|node| node.is(key, quiet))
    }

    /// Finds the node of a new root. It first looks two turns below the last root, because an old
    /// node may have been pushed out of the table.
    pub fn find_root(&self, key: u64, quiet: u32) -> Option<NodeId> {
        let near = self
            .last_root
            .and_then(|root| find_below(self.node(root), 2, key, quiet));
        near.or_else(|| self.find(key, quiet)).map(NodeRef::id)
    }

    /// Whether a proven win or loss may pass through the position with this key, after more than
    /// `quiet` quiet turns.
    pub fn may_win_through(&mut self, key: u64, quiet: u32) -> bool {
        let is_decisive = |node: NodeRef<T>| node.proof().is_some_and(|proven| proven.sign() != 0);
        self.is_pruned
            || self
                .all_nodes()
                .any(|node| node.key == key && node.quiet > quiet && is_decisive(node))
    }

    /// Halves every edge's visits, rounding up so that a tried edge stays tried.
    pub fn halve_visits(&mut self) {
        for node in self.all_nodes() {
            for edge in node.edges().iter() {
                edge.visits.set(edge.visits.get().div_ceil(2));
            }
            node.recompute_value(&node.edges());
        }
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn bytes(&self) -> usize {
        self.nodes.len() * size_of::<Node>()
            + self.edges.len() * size_of::<Edge<T>>()
            + size_of_val(&self.table[..])
    }

    /// Whether it takes more than `bytes`, or another long search could overflow its visit counts.
    pub fn is_crowded(&self, bytes: usize) -> bool {
        self.bytes() > bytes
            || self
                .last_root
                .is_some_and(|root| self.node(root).visits.get() > MOST_VISITS / 2)
    }
}

/// The most visited node with this key within `turns` turns of `from`.
fn find_below<T: Copy>(from: NodeRef<T>, turns: u32, key: u64, quiet: u32) -> Option<NodeRef<T>> {
    if from.is(key, quiet) {
        return Some(from);
    }
    let turns = turns.checked_sub(1)?;
    let found = from
        .edges()
        .children()
        .filter_map(|child| find_below(child, turns, key, quiet));
    found.max_by_key(|node| node.visits.get())
}
