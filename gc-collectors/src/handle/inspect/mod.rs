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
use chromagc_core::internal::World;
use graph::Graph;
use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::mpsc;

impl Handle {
    /// Runs `look` for `method` in a flip of its own, which any thread may run.
    #[track_caller]
    fn stop<R, F>(&self, method: &str, name: &'static str, look: F) -> R
    where
        R: Send + 'static,
        F: FnOnce(&World) -> R + Send + 'static,
    {
        self.assert_outside_scope(method);
        let (sender, results) = mpsc::channel();
        let mut result = None;
        self.engine.core.rendezvous.request(name, move |world| _ = sender.send(look(world)));
        self.engine.help_until(|| {
            result = results.try_recv().ok();
            result.is_some()
        });
        self.monitor().events.attend(None);
        result.expect("the wait had no deadline")
    }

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
