//! Looking at the graph of objects: a census, a path from a root, and a snapshot.
//!
//! Each is one flip that changes nothing, so it may fall at any point of a concurrent cycle.

mod census;
mod graph;
mod names;
mod path;
mod retainers;
mod snapshot;

pub use census::{Census, TypeCount};
pub use path::{PathStep, RootPath};

use super::heap::Handle;
use graph::Graph;
use std::fs::File;
use std::io;
use std::path::Path;

impl Handle {
    #[track_caller]
    pub fn census(&self) -> Census {
        self.stop("census", "Pause Census", |world| census::take(Graph::unlabeled(world)))
    }

    #[track_caller]
    pub fn path_to(&self, id: u64) -> Option<RootPath> {
        self.stop("path_to", "Pause Find Path", move |world| path::find(world, id))
    }

    #[track_caller]
    pub fn write_snapshot(&self, path: &Path) -> io::Result<()> {
        let explain = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot write the snapshot {path:?}: {error}"))
        };
        self.assert_outside_scope("write_snapshot");
        let file = File::create(path).map_err(explain)?;
        self.stop("write_snapshot", "Pause Snapshot", |world| snapshot::write(world, file))
            .map_err(explain)
    }
}
