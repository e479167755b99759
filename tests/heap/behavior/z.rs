//! Promotion beside the program.

use chromagc::Collector::Z;

use super::*;

#[test]
fn survivors_are_promoted_in_place_while_most_of_eden_survives() {
    for heap in heaps(&[Z], "young-size=1m") {
        // The first dense eden is a surprise.
        let first = Blocks::new(&heap, 896 * KIB);
        assert_eq!(first.moved_by(&heap, young_cycle), first.bytes());
        let dense = Blocks::new(&heap, 896 * KIB);
        assert_eq!(dense.moved_by(&heap, young_cycle), 0);

        young_cycle(&heap);
        let sparse = Blocks::new(&heap, STEP);
        let stayed = |heap: &Heap| assert_eq!(dense.moved_by(heap, young_cycle), 0);
        assert_eq!(sparse.moved_by(&heap, stayed), sparse.bytes());
    }
}
