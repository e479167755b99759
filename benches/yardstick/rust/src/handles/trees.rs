use crate::Ptr;
use yardstick::Bench;
use yardstick::spec::{fold, short_lived_trees};

managed! {
    struct Tree {
        left: Option<Ptr<Tree>>,
        right: Option<Ptr<Tree>>,
    }
}

fn build(depth: u64) -> Ptr<Tree> {
    let child = || (depth > 0).then(|| build(depth - 1));
    Ptr::new(Tree { right: child(), left: child() })
}

fn count(tree: &Tree) -> u64 {
    1 + tree.left.as_deref().map_or(0, count) + tree.right.as_deref().map_or(0, count)
}

pub fn run(bench: Bench) -> ! {
    let churn = |depth| count(&build(depth));
    let sum = fold(0, churn(bench.size + 1));
    let long_lived = build(bench.size);
    let sum = short_lived_trees(sum, bench.size, churn);
    bench.finish(fold(sum, count(&long_lived)))
}
