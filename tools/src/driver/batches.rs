//! Dividing a module's functions into the batches that a thread takes through the pipeline together.

use std::cmp::Reverse;

/// The most text in a batch of several functions. Less leaves the passes' code cold, and more the functions.
const MAX_BYTES: usize = 512 << 10;
/// A batch is at most one part in this many of a thread's share of what is left.
const PARTS: usize = 2;

/// The indices of `sizes` in batches. The largest functions come first and the last batches shrink, which leaves none
/// of `threads` with a long one at the end.
pub(super) fn of(sizes: &[usize], threads: usize) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&index| Reverse(sizes[index]));
    let (mut batches, mut room, mut left) = (Vec::<Vec<usize>>::new(), 0, sizes.iter().sum::<usize>());
    for index in order {
        match batches.last_mut() {
            Some(batch) if sizes[index] <= room => batch.push(index),
            _ => {
                room = MAX_BYTES.min(left / (PARTS * threads));
                batches.push(vec![index]);
            }
        }
        (room, left) = (room.saturating_sub(sizes[index]), left - sizes[index]);
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_is_in_one_batch_and_only_a_lone_one_is_over_the_limit() {
        let sizes: Vec<usize> = (0..5000).map(|index| index * 7919 % 9000).chain([3 * MAX_BYTES]).collect();
        let batches = of(&sizes, 4);
        let bytes = |batch: &Vec<usize>| batch.iter().map(|&index| sizes[index]).sum::<usize>();
        assert_eq!(batches[0], [5000]);
        assert!(batches[1..].iter().all(|batch| bytes(batch) <= MAX_BYTES));
        assert!(bytes(&batches[1]) > MAX_BYTES / 2 && bytes(&batches[batches.len() - 1]) < 9000);
        let mut all = batches.concat();
        all.sort_unstable();
        assert!(all.into_iter().eq(0..sizes.len()));
    }
}
