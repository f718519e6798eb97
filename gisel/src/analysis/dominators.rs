//! The dominator tree, with the predecessors and block orders that come with it.
//!
//! It is built by semidominators and nearest common ancestors (Georgiadis and Tarjan's Semi-NCA), which
//! stays near linear on the long chains and wide joins where the iterative algorithm turns quadratic.

use cranelift_entity::{EntityRef, EntitySet};
use petgraph::visit::{Dfs, DfsPostOrder, GraphBase, GraphRef, IntoNeighbors, VisitMap, Visitable, Walker};

use crate::mir::{Block, Function, Successor};

/// A function's control-flow graph, for petgraph's traversals.
#[derive(Clone, Copy)]
struct Cfg<'a>(&'a Function);

struct Visited(EntitySet<Block>);

impl GraphBase for Cfg<'_> {
    type NodeId = Block;
    type EdgeId = (Block, Block);
}

impl GraphRef for Cfg<'_> {}

impl<'a> IntoNeighbors for Cfg<'a> {
    type Neighbors = std::iter::Map<std::slice::Iter<'a, Successor>, fn(&Successor) -> Block>;

    fn neighbors(self, block: Block) -> Self::Neighbors {
        self.0.block(block).successors.iter().map(|successor| successor.block)
    }
}

impl Visitable for Cfg<'_> {
    type Map = Visited;

    fn visit_map(&self) -> Visited {
        Visited(EntitySet::with_capacity(self.0.block_capacity()))
    }

    fn reset_map(&self, map: &mut Visited) {
        map.0.clear();
    }
}

impl VisitMap<Block> for Visited {
    fn visit(&mut self, block: Block) -> bool {
        self.0.insert(block)
    }

    fn is_visited(&self, block: &Block) -> bool {
        self.0.contains(*block)
    }

    fn unvisit(&mut self, block: Block) -> bool {
        self.0.remove(block)
    }
}

/// A reachable block's place in the tree. Its subtree has the numbers `first..first + size`.
#[derive(Clone, Copy, Default, Debug)]
struct Node {
    first: u32,
    size: u32,
}

/// Which blocks every path from the entry passes through. It holds until a block or an edge changes.
/// A block that can't be reached dominates nothing and is dominated by nothing, other than itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dominators {
    nodes: Vec<Node>,
    reverse_postorder: Vec<Block>,
    /// The predecessors of block `i` are `predecessors[starts[i]..starts[i + 1]]`.
    predecessors: Vec<Block>,
    starts: Vec<u32>,
}

impl Dominators {
    /// The dominators of `f`.
    pub(crate) fn new(f: &Function) -> Dominators {
        let mut this =
            Dominators { nodes: vec![Node::default(); f.block_capacity()], ..Dominators::default() };
        this.find_predecessors(f);
        let Some(entry) = f.entry() else { return this };
        this.reverse_postorder = DfsPostOrder::new(Cfg(f), entry).iter(Cfg(f)).collect();
        this.reverse_postorder.reverse();
        let preorder: Vec<Block> = Dfs::new(Cfg(f), entry).iter(Cfg(f)).collect();
        let parents = this.tree_parents(&preorder);
        let mut sizes = vec![1; preorder.len()];
        for child in (1..preorder.len()).rev() {
            sizes[parents[child]] += sizes[child];
        }
        // The next free number in each subtree.
        let mut free = vec![1; preorder.len()];
        this.nodes[entry.index()].size = sizes[0];
        for child in 1..preorder.len() {
            let (first, size) = (free[parents[child]], sizes[child]);
            (free[parents[child]], free[child]) = (first + size, first + 1);
            this.nodes[preorder[child].index()] = Node { first, size };
        }
        this
    }

    fn find_predecessors(&mut self, f: &Function) {
        let edges = || f.blocks().flat_map(|from| f.successors(from).map(move |to| (from, to.index())));
        self.starts = vec![0; f.block_capacity() + 2];
        edges().for_each(|(_, to)| self.starts[to + 2] += 1);
        (1..self.starts.len()).for_each(|index| self.starts[index] += self.starts[index - 1]);
        self.predecessors = vec![Block::new(0); self.starts[f.block_capacity() + 1] as usize];
        for (from, to) in edges() {
            self.predecessors[self.starts[to + 1] as usize] = from;
            self.starts[to + 1] += 1;
        }
    }

    /// The immediate dominator of each block, with both as indices into `preorder`.
    fn tree_parents(&self, preorder: &[Block]) -> Vec<usize> {
        let mut numbers = vec![None; self.nodes.len()];
        preorder.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = Some(number));
        let sources =
            |to: usize| self.predecessors(preorder[to]).iter().filter_map(|from| numbers[from.index()]);
        // The search came to each block from the last of its predecessors that it had found by then.
        let mut parents: Vec<usize> =
            (0..preorder.len()).map(|to| sources(to).filter(|&from| from < to).max().unwrap_or(0)).collect();
        let mut ancestors = parents.clone();
        let mut semi: Vec<usize> = (0..preorder.len()).collect();
        let (mut least, mut path) = (semi.clone(), Vec::new());
        for to in (1..preorder.len()).rev() {
            for from in sources(to) {
                path.extend(
                    std::iter::successors(Some(from), |&at| Some(ancestors[at])).take_while(|&at| at > to),
                );
                let mut above = path.pop();
                while let (Some(top), Some(at)) = (above, path.pop()) {
                    (least[at], ancestors[at]) = (least[at].min(least[top]), ancestors[top]);
                    above = Some(at);
                }
                semi[to] = semi[to].min(least[from]);
            }
            least[to] = semi[to];
        }
        for to in 1..preorder.len() {
            while parents[to] > semi[to] {
                parents[to] = parents[parents[to]];
            }
        }
        parents
    }

    #[inline]
    fn node(&self, block: Block) -> Node {
        self.nodes.get(block.index()).copied().unwrap_or_default()
    }

    /// Whether there is a path from the entry to `block`.
    #[inline]
    pub(crate) fn is_reachable(&self, block: Block) -> bool {
        self.node(block).size != 0
    }

    /// Whether `a` is `b` or dominates it. It takes constant time.
    #[inline]
    pub(crate) fn dominates(&self, a: Block, b: Block) -> bool {
        let (above, below) = (self.node(a), self.node(b));
        a == b || below.size != 0 && below.first.wrapping_sub(above.first) < above.size
    }

    /// The reachable blocks, each after all that dominate it.
    #[inline]
    pub(crate) fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The blocks with an edge to `block`, reachable or not, in layout order.
    #[inline]
    pub(crate) fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_graphs_agree_with_the_iterative_algorithm() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let mut f = Function::new("f");
            let blocks: Vec<Block> = (0..random.usize(1..14)).map(|_| f.append_block()).collect();
            for _ in 0..random.usize(..2 * blocks.len() + 2) {
                let [from, block] = [(); 2].map(|()| blocks[random.usize(..blocks.len())]);
                f.block_mut(from).successors.push(Successor { block, probability: None });
            }
            let (ours, theirs) =
                (Dominators::new(&f), petgraph::algo::dominators::simple_fast(Cfg(&f), blocks[0]));
            for &b in &blocks {
                for &a in &blocks {
                    let expected =
                        a == b || theirs.dominators(b).is_some_and(|mut all| all.any(|at| at == a));
                    assert_eq!(ours.dominates(a, b), expected);
                }
            }
        }
    }
}
