//! The `gc-arena` crate: incremental mark and sweep, run between short `mutate` calls.

use gc_arena::barrier::unlock;
use gc_arena::lock::Lock;
use gc_arena::metrics::Pacing;
use gc_arena::{Arena, Collect, Gc, Mutation, Rootable};
use yardstick::Bench;
use yardstick::spec::{self, BATCH, Words, fold};

#[path = "../evaluator.rs"]
mod evaluator;
#[path = "../arena/everyday.rs"]
mod everyday;
#[path = "../arena/pointer.rs"]
mod pointer;

/// Lets the heap double between cycles, and keeps the default incremental step sizes.
const PACING: Pacing = Pacing { sleep_factor: 1.0, ..Pacing::DEFAULT };

type Link<'gc, T> = Lock<Option<Gc<'gc, T>>>;

/// Stores a link, with its write barrier: `set!(mc, owner, Type.field, value)`.
macro_rules! set {
    ($mc:expr, $owner:expr, $type:ident.$field:ident, $value:expr) => {
        unlock!(Gc::write($mc, $owner), $type, $field).set($value)
    };
}

fn payload<'gc>(mc: &Mutation<'gc>, seed: u64) -> Gc<'gc, Words> {
    Gc::new(mc, spec::words(seed))
}

const PAGE: usize = 256;

/// An array of links. A write makes the collector trace its target again, hence the small pages.
#[derive(Collect)]
#[collect(no_drop)]
struct Table<'gc, T: 'gc>(Vec<Gc<'gc, [Link<'gc, T>; PAGE]>>);

impl<'gc, T: Collect<'gc>> Table<'gc, T> {
    fn new(mc: &Mutation<'gc>, len: u64) -> Self {
        let page = |_| Gc::new(mc, std::array::from_fn(|_| Lock::new(None)));
        Self((0..(len as usize).div_ceil(PAGE)).map(page).collect())
    }

    fn get(&self, index: usize) -> Option<Gc<'gc, T>> {
        self.0[index / PAGE][index % PAGE].get()
    }

    fn swap(
        &self,
        mc: &Mutation<'gc>,
        index: usize,
        value: Option<Gc<'gc, T>>,
    ) -> Option<Gc<'gc, T>> {
        Gc::write(mc, self.0[index / PAGE])[index % PAGE].unlock().replace(value)
    }
}

mod trees {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Tree<'gc> {
        left: Option<Gc<'gc, Tree<'gc>>>,
        right: Option<Gc<'gc, Tree<'gc>>>,
    }

    fn build<'gc>(mc: &Mutation<'gc>, depth: u64) -> Gc<'gc, Tree<'gc>> {
        let child = || (depth > 0).then(|| build(mc, depth - 1));
        let (right, left) = (child(), child());
        Gc::new(mc, Tree { left, right })
    }

    fn count(tree: &Tree) -> u64 {
        1 + tree.left.as_deref().map_or(0, count) + tree.right.as_deref().map_or(0, count)
    }

    type Heap = Arena<Rootable![Option<Gc<'_, Tree<'_>>>]>;

    fn churn(arena: &mut Heap, depth: u64) -> u64 {
        let nodes = arena.mutate(|mc, _| count(&build(mc, depth)));
        arena.collect_debt();
        nodes
    }

    pub fn run(bench: Bench) -> ! {
        let mut arena = Heap::new(|_| None);
        arena.metrics().set_pacing(PACING);
        let sum = fold(0, churn(&mut arena, bench.size + 1));
        arena.mutate_root(|mc, root| *root = Some(build(mc, bench.size)));
        let sum = spec::short_lived_trees(sum, bench.size, |depth| churn(&mut arena, depth));
        bench.finish(fold(sum, arena.mutate(|_, root| count(&root.unwrap()))))
    }
}

mod splay {
    use super::*;
    use gc_arena::barrier::field;
    use yardstick::spec::{SPLAY_STEPS, mix};

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        key: u64,
        payload: Gc<'gc, Words>,
        children: [Link<'gc, Node<'gc>>; 2],
    }

    type Ptr<'gc> = Gc<'gc, Node<'gc>>;

    impl<'gc> Node<'gc> {
        /// The index of the child under which `key` belongs.
        fn side(&self, key: u64) -> usize {
            usize::from(key > self.key)
        }

        fn child(&self, side: usize) -> Option<Ptr<'gc>> {
            self.children[side].get()
        }
    }

    fn set<'gc>(mc: &Mutation<'gc>, node: Ptr<'gc>, side: usize, child: Option<Ptr<'gc>>) {
        field!(Gc::write(mc, node), Node, children)[side].unlock().set(child);
    }

    fn splay<'gc>(mc: &Mutation<'gc>, mut top: Ptr<'gc>, key: u64) -> Ptr<'gc> {
        // The trees of smaller (0) and larger (1) keys, and the node where each grows.
        let mut roots = [None; 2];
        let mut tips = [None; 2];
        while top.key != key {
            let side = top.side(key);
            let Some(mut child) = top.child(side) else {
                break;
            };
            if child.key != key && child.side(key) == side {
                set(mc, top, side, child.child(1 - side));
                set(mc, child, 1 - side, Some(top));
                top = child;
                match top.child(side) {
                    Some(grandchild) => child = grandchild,
                    None => break,
                }
            }
            match tips[1 - side].replace(top) {
                Some(tip) => set(mc, tip, side, Some(top)),
                None => roots[1 - side] = Some(top),
            }
            top = child;
        }
        for side in 0..2 {
            if let Some(tip) = tips[side] {
                set(mc, tip, 1 - side, top.child(side));
                set(mc, top, side, roots[side]);
            }
        }
        top
    }

    fn leaf<'gc>(mc: &Mutation<'gc>, key: u64) -> Ptr<'gc> {
        let node = Node { key, payload: payload(mc, key), children: Default::default() };
        Gc::new(mc, node)
    }

    fn insert<'gc>(mc: &Mutation<'gc>, root: Ptr<'gc>, key: u64) -> Ptr<'gc> {
        let top = splay(mc, root, key);
        let side = top.side(key);
        let node = leaf(mc, key);
        set(mc, node, side, top.child(side));
        set(mc, node, 1 - side, Some(top));
        set(mc, top, side, None);
        node
    }

    /// Returns the new root and the digest of the removed payload.
    fn remove<'gc>(mc: &Mutation<'gc>, root: Ptr<'gc>, key: u64) -> (Ptr<'gc>, u64) {
        let top = splay(mc, root, key);
        let root = match top.child(0) {
            Some(smaller) => {
                let root = splay(mc, smaller, key);
                set(mc, root, 1, top.child(1));
                root
            }
            None => top.child(1).unwrap(),
        };
        (root, spec::digest(&top.payload))
    }

    pub fn run(mut bench: Bench) -> ! {
        let size = bench.size;
        let mut arena = Arena::<Rootable![Ptr<'_>]>::new(|mc| leaf(mc, mix(0)));
        arena.metrics().set_pacing(PACING);
        for i in 1..size {
            arena.mutate_root(|mc, root| *root = insert(mc, *root, mix(i)));
            arena.collect_debt();
        }
        bench.start();
        let mut sum = 0;
        for batch in 0..SPLAY_STEPS / BATCH {
            arena.mutate_root(|mc, root| {
                for step in batch * BATCH..(batch + 1) * BATCH {
                    let digest;
                    (*root, digest) = remove(mc, insert(mc, *root, mix(size + step)), mix(step));
                    sum = fold(fold(sum, digest), root.key);
                }
            });
            arena.collect_debt();
        }
        bench.finish(sum)
    }
}

mod cycles {
    use super::*;
    use yardstick::spec::{CYCLES_KEEP_EVERY, CYCLES_STEPS, Rng, Shape};

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        value: u64,
        next: Link<'gc, Node<'gc>>,
        chord: Link<'gc, Node<'gc>>,
    }

    fn build<'gc>(mc: &Mutation<'gc>, shape: Shape) -> Gc<'gc, Node<'gc>> {
        let node = |i, next, chord| {
            let (value, next, chord) = (shape.value(i), Lock::new(next), Lock::new(chord));
            Gc::new(mc, Node { value, next, chord })
        };
        let first = node(0, None, None);
        let mut last = first;
        for i in 1..shape.nodes() {
            last = node(i, Some(last), shape.has_chords().then_some(first));
        }
        set!(mc, first, Node.next, Some(last));
        first
    }

    fn score(first: &Node) -> u64 {
        let mut sum = first.value;
        let mut node = first.next.get().unwrap();
        while node.value != first.value {
            sum += node.value + node.chord.get().map_or(0, |target| target.value);
            node = node.next.get().unwrap();
        }
        sum
    }

    pub fn run(bench: Bench) -> ! {
        let size = bench.size;
        let mut arena = Arena::<Rootable![Table<'_, Node<'_>>]>::new(|mc| Table::new(mc, size));
        arena.metrics().set_pacing(PACING);
        let mut rng = Rng(1);
        let mut sum = 0;
        for batch in 0..CYCLES_STEPS / BATCH {
            arena.mutate(|mc, window| {
                for step in batch * BATCH..(batch + 1) * BATCH {
                    let graph = build(mc, Shape(rng.draw()));
                    sum = fold(sum, score(&graph));
                    if step % CYCLES_KEEP_EVERY != 0 {
                        continue;
                    }
                    let slot = step / CYCLES_KEEP_EVERY % size;
                    if let Some(old) = window.swap(mc, slot as usize, Some(graph)) {
                        sum = fold(sum, score(&old));
                    }
                }
            });
            arena.collect_debt();
        }
        bench.finish(sum)
    }
}

mod lru {
    use super::*;
    use yardstick::spec::{Request, Rng, mix};

    #[derive(Collect, Default)]
    #[collect(no_drop)]
    struct Entry<'gc> {
        key: u64,
        payload: Link<'gc, Words>,
        newer: Link<'gc, Entry<'gc>>,
        older: Link<'gc, Entry<'gc>>,
        chain: Link<'gc, Entry<'gc>>,
    }

    type Ptr<'gc> = Gc<'gc, Entry<'gc>>;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Cache<'gc> {
        buckets: Table<'gc, Entry<'gc>>,
        mask: usize,
        /// Closes the recency ring: its `older` is the newest entry, its `newer` the oldest.
        sentinel: Ptr<'gc>,
    }

    fn join<'gc>(mc: &Mutation<'gc>, newer: Ptr<'gc>, older: Ptr<'gc>) {
        set!(mc, newer, Entry.older, Some(older));
        set!(mc, older, Entry.newer, Some(newer));
    }

    fn unlink<'gc>(mc: &Mutation<'gc>, entry: Ptr<'gc>) {
        join(mc, entry.newer.get().unwrap(), entry.older.get().unwrap());
    }

    impl<'gc> Cache<'gc> {
        fn new(mc: &Mutation<'gc>, size: u64) -> Self {
            let sentinel = Gc::new(mc, Entry::default());
            join(mc, sentinel, sentinel);
            let buckets = size.next_power_of_two();
            Self { buckets: Table::new(mc, buckets), mask: buckets as usize - 1, sentinel }
        }

        fn bucket(&self, key: u64) -> usize {
            mix(key) as usize & self.mask
        }

        fn find(&self, key: u64) -> Option<Ptr<'gc>> {
            let mut entry = self.buckets.get(self.bucket(key))?;
            while entry.key != key {
                entry = entry.chain.get()?;
            }
            Some(entry)
        }

        fn push_newest(&self, mc: &Mutation<'gc>, entry: Ptr<'gc>) {
            join(mc, entry, self.sentinel.older.get().unwrap());
            join(mc, self.sentinel, entry);
        }

        fn insert(&self, mc: &Mutation<'gc>, key: u64, seed: u64) {
            let bucket = self.bucket(key);
            let entry = Entry {
                key,
                payload: Lock::new(Some(payload(mc, seed))),
                chain: Lock::new(self.buckets.get(bucket)),
                ..Entry::default()
            };
            let entry = Gc::new(mc, entry);
            self.buckets.swap(mc, bucket, Some(entry));
            self.push_newest(mc, entry);
        }

        fn evict(&self, mc: &Mutation<'gc>) -> u64 {
            let oldest = self.sentinel.newer.get().unwrap();
            unlink(mc, oldest);
            let bucket = self.bucket(oldest.key);
            let mut before = self.buckets.get(bucket).unwrap();
            if before.key == oldest.key {
                self.buckets.swap(mc, bucket, oldest.chain.get());
                return oldest.key;
            }
            while let Some(next) = before.chain.get().filter(|next| next.key != oldest.key) {
                before = next;
            }
            set!(mc, before, Entry.chain, oldest.chain.get());
            oldest.key
        }

        fn serve(&self, mc: &Mutation<'gc>, request: Request) -> u64 {
            let Some(entry) = self.find(request.key) else {
                self.insert(mc, request.key, request.seed);
                return self.evict(mc);
            };
            let result = if request.is_put {
                set!(mc, entry, Entry.payload, Some(payload(mc, request.seed)));
                0
            } else {
                spec::digest(&entry.payload.get().unwrap())
            };
            unlink(mc, entry);
            self.push_newest(mc, entry);
            result
        }
    }

    pub fn run(mut bench: Bench) -> ! {
        let size = bench.size;
        let mut arena = Arena::<Rootable![Cache<'_>]>::new(|mc| Cache::new(mc, size));
        arena.metrics().set_pacing(PACING);
        for key in 0..size {
            arena.mutate(|mc, cache| cache.insert(mc, key, key));
            arena.collect_debt();
        }
        let mut rng = Rng(1);
        let mut sum = 0;
        bench.time_batches(|| {
            arena.mutate(|mc, cache| {
                for _ in 0..BATCH {
                    sum = fold(sum, cache.serve(mc, Request::draw(&mut rng, size)));
                }
            });
            arena.collect_debt();
        });
        bench.finish(sum)
    }
}

mod walk {
    use super::*;
    use yardstick::spec::Rng;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        value: u64,
        left: Option<Gc<'gc, Node<'gc>>>,
        right: Option<Gc<'gc, Node<'gc>>>,
    }

    fn build<'gc>(mc: &Mutation<'gc>, nodes: u64, rng: &mut Rng) -> Option<Gc<'gc, Node<'gc>>> {
        (nodes > 0).then(|| {
            let node = Node {
                value: rng.draw(),
                right: build(mc, (nodes - 1) / 2, rng),
                left: build(mc, nodes / 2, rng),
            };
            Gc::new(mc, node)
        })
    }

    fn visit(node: &Node, salt: u64) -> u64 {
        let mut sum = node.value ^ salt;
        if let Some(left) = &node.left {
            sum = sum.wrapping_add(visit(left, salt));
        }
        if let Some(right) = &node.right {
            sum = sum.wrapping_add(visit(right, salt));
        }
        sum
    }

    pub fn run(mut bench: Bench) -> ! {
        let size = bench.size;
        let mut arena =
            Arena::<Rootable![Gc<'_, Node<'_>>]>::new(|mc| build(mc, size, &mut Rng(1)).unwrap());
        arena.collect_debt();
        bench.start();
        bench.finish(spec::walk_rounds(size, |salt| arena.mutate(|_, root| visit(root, salt))))
    }
}

fn main() {
    yardstick::main(
        "gc-arena",
        &[
            ("trees", trees::run),
            ("splay", splay::run),
            ("cycles", cycles::run),
            ("lru", lru::run),
            ("walk", walk::run),
            ("cells", everyday::cells),
            ("documents", everyday::documents),
            ("tables", everyday::tables),
            ("evaluator", |bench| {
                gc_arena::arena::rootless_mutate(|mc| evaluator::run(bench, pointer::Arena(mc)))
            }),
        ],
    );
}
