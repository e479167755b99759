//! Finds the order of a sort, and applies it.
//!
//! The sorts of `std` may panic if a comparison is inconsistent, which an interpreter cannot rule out for a script's.
//! This merge sort then gives some permutation.

use std::mem;

/// The indices `0..len` in stable order, given whether the item at one `is_less` than that at another.
pub(super) fn sorted(len: usize, mut is_less: impl FnMut(usize, usize) -> bool) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    sort(&mut order, &mut Vec::with_capacity(len / 2), &mut is_less);
    order
}

fn sort(
    order: &mut [usize],
    spare: &mut Vec<usize>,
    is_less: &mut impl FnMut(usize, usize) -> bool,
) {
    let middle = order.len() / 2;
    if middle == 0 {
        return;
    }
    sort(&mut order[..middle], spare, is_less);
    sort(&mut order[middle..], spare, is_less);
    // Halves that are in order already need no merging, which makes sorted input take linear time.
    if order.len() > 2 && !is_less(order[middle], order[middle - 1]) {
        return;
    }
    spare.clear();
    spare.extend_from_slice(&order[..middle]);
    let (mut right, mut filled) = (middle, 0);
    for &left in &*spare {
        while right < order.len() && is_less(order[right], left) {
            order[filled] = order[right];
            (right, filled) = (right + 1, filled + 1);
        }
        order[filled] = left;
        filled += 1;
    }
}

/// Gives each place the item whose index `order` has there. Indices past the last item are left out, and items past
/// the last index stay where they are.
pub(super) fn apply<T>(mut order: Vec<usize>, items: &mut [T]) {
    order.retain(|&index| index < items.len());
    for first in 0..order.len() {
        // It follows one cycle of the permutation, and marks each place as done by its own index.
        let mut place = first;
        loop {
            let source = mem::replace(&mut order[place], place);
            if source == first {
                break;
            }
            items.swap(place, source);
            place = source;
        }
    }
}
