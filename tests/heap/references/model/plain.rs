//! The graph as plain data, which knows when each vertex was last unreachable.

/// A weak pointer, or an ephemeron if it has a value.
#[derive(Clone, Copy)]
pub struct Tie {
    pub key: usize,
    pub value: Option<usize>,
    /// When it was made, or last seen to hold.
    pub held_at: u64,
    pub cleared: bool,
}

#[derive(Default)]
pub struct Record {
    /// The targets of the strong and the soft pointer.
    pub edges: [Option<usize>; 2],
    /// The weak pointer and the ephemeron.
    pub ties: [Option<Tie>; 2],
    /// The times of the registrations that have not arrived, oldest first.
    pub registered_at: Vec<u64>,
    pub unreachable_at: u64,
    /// Its phantom has arrived.
    pub gone: bool,
}

#[derive(Default)]
pub struct Plain {
    pub records: Vec<Record>,
    pub now: u64,
}

impl Plain {
    /// Whether a collection has had a right to find the vertex dead at or after `time`.
    pub fn has_lapsed(&self, vertex: usize, time: u64) -> bool {
        self.records[vertex].unreachable_at >= time
    }

    /// What is sure to be reachable from `roots`. An ephemeron that may have been cleared is left out.
    pub fn reach(&self, roots: impl Iterator<Item = usize>) -> Vec<bool> {
        let (mut reached, mut ties) = (vec![false; self.records.len()], Vec::<Tie>::new());
        let mut stack: Vec<_> = roots.collect();
        while !stack.is_empty() {
            while let Some(vertex) = stack.pop() {
                if !std::mem::replace(&mut reached[vertex], true) {
                    let Record { edges, ties: own, .. } = &self.records[vertex];
                    stack.extend(edges.iter().flatten());
                    let holds = |tie: &&Tie| !tie.cleared && !self.has_lapsed(tie.key, tie.held_at);
                    ties.extend(own.iter().flatten().filter(holds));
                }
            }
            stack.extend(ties.extract_if(.., |tie| reached[tie.key]).filter_map(|tie| tie.value));
        }
        reached
    }

    /// Ends a step that has left these roots.
    pub fn tick(&mut self, roots: impl Iterator<Item = usize>) {
        for (reached, record) in self.reach(roots).into_iter().zip(&mut self.records) {
            if !reached {
                record.unreachable_at = self.now;
            }
        }
        self.now += 1;
    }
}
