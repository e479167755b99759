//! The physical limit for `trees`: bump allocation, with each tree freed by one reset.

use bumpalo::Bump;
use yardstick::Bench;
use yardstick::spec::{fold, short_lived_trees};

struct Tree<'a> {
    left: Option<&'a Tree<'a>>,
    right: Option<&'a Tree<'a>>,
}

fn build(bump: &Bump, depth: u64) -> &Tree<'_> {
    let child = || (depth > 0).then(|| build(bump, depth - 1));
    bump.alloc(Tree { right: child(), left: child() })
}

fn count(tree: &Tree) -> u64 {
    1 + tree.left.map_or(0, count) + tree.right.map_or(0, count)
}

fn trees(bench: Bench) -> ! {
    let mut scratch = Bump::new();
    let mut churn = |depth| {
        scratch.reset();
        count(build(&scratch, depth))
    };
    let sum = fold(0, churn(bench.size + 1));
    let keep = Bump::new();
    let long_lived = build(&keep, bench.size);
    let sum = short_lived_trees(sum, bench.size, churn);
    bench.finish(fold(sum, count(long_lived)))
}

fn main() {
    yardstick::main("bumpalo", &[("trees", trees)]);
}
