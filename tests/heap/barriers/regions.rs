//! Every kind of slot that leads into a region which a mixed pause of G1 empties.

use super::*;

const REGION: usize = 256 * KIB;
/// Stores happen before marking, during it, and after the regions have been chosen.
const TIMES: usize = 3;

/// Rooted filler, each with whether it stays live.
type Filler = Vec<(Root<[u8; 248]>, bool)>;

/// Lets `make` allocate in the middle of pages that will be so many `sixteenths` full.
fn amid<R>(s: Scope<'_>, filler: &mut Filler, sixteenths: usize, make: impl FnOnce() -> R) -> R {
    let block = |index: usize| (s.root(&s.alloc([0_u8; 248])), index % 16 < sixteenths);
    filler.extend((0..REGION / 256).map(block));
    let made = make();
    filler.extend((0..REGION / 256).map(block));
    made
}

fn check_mixed_pauses(heap: &Heap, holders_sixteenths: usize) {
    let mut filler = Filler::new();
    let (old_holders, busy, mut targets) = heap.scope(|s| {
        let holder = || s.root(&s.alloc(Holder::default()));
        let (holders, busy) =
            amid(s, &mut filler, holders_sixteenths, || ([(); TIMES].map(|()| holder()), holder()));
        let target = |number: usize| s.root(&s.alloc(number));
        let targets: Vec<_> =
            amid(s, &mut filler, 6, || (0..=4 * TIMES).rev().map(target).collect());
        (holders, busy, targets)
    });
    heap.collect();
    filler.retain(|&(_, stays)| stays);

    let mut holders = Vec::new();
    let mut store = |time: usize| {
        heap.scope(|s| {
            for holder in [old_holders[time].get(s), s.alloc(Holder::default())] {
                fill(s, &holder, [(); 2].map(|()| targets.pop().unwrap().get(s)));
                holders.push(s.root(&holder));
            }
        });
    };
    store(0);
    let hold = heap.hold_at(Breakpoint::MarkEnding).unwrap();
    store(1);
    drop(hold);
    finish(heap);
    store(2);

    let place = || heap.scope(|s| address(&*targets[0].get(s)));
    let before = place();
    for round in 0..5 {
        // Its slots are remembered when its region is emptied.
        heap.scope(|s| fill(s, &busy.get(s), [s.alloc(round), s.alloc(round)]));
        young_cycles(heap);
        heap.scope(|s| {
            assert_eq!(contents(s, &busy.get(s)), [round; 2]);
            assert!(holders.iter().flat_map(|it| contents(s, &it.get(s))).eq(0..4 * TIMES));
        });
    }
    assert_ne!(place(), before, "the targets' region was not emptied");
}

#[test]
fn slots_follow_their_targets_whenever_they_were_stored_and_wherever_their_owners_go() {
    for collector in collectors::only(Collector::G1) {
        // The holders move before the targets, after them, or not at all.
        for (sixteenths, goal) in [(2, "1ns"), (12, "1ns"), (16, "1ns"), (2, "1000s")] {
            println!("holders: {sixteenths}/16 full, goal: {goal}");
            let options = format!("region-size=256k, young-size=4m, pause-goal={goal}");
            check_mixed_pauses(
                &quiet(collector).options(&options).unwrap().build().unwrap(),
                sixteenths,
            );
        }
    }
}
