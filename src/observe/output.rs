//! A file that events are written to.

use crate::ConfigError;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

pub(super) struct Output {
    option: &'static str,
    path: PathBuf,
    file: File,
    has_failed: bool,
}

impl Output {
    /// Keeps what the file holds.
    pub fn open(option: &'static str, path: &Path) -> Result<Self, ConfigError> {
        // Appending keeps lines whole if several heaps are given one file.
        let file = File::options().create(true).append(true).open(path);
        let open = |file| Ok(Self { option, path: path::absolute(path)?, file, has_failed: false });
        file.and_then(open).map_err(|error| {
            ConfigError::new(format!("cannot write the {option} {path:?}: {error}"))
        })
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        self.path.canonicalize().is_ok_and(|path| other.path.canonicalize().ok() == Some(path))
    }

    pub fn append(&mut self, text: &str) {
        let result = self.file.write_all(text.as_bytes());
        self.warn_once(result);
    }

    /// Makes `text` all that the path holds, even if the file that was opened has been renamed.
    pub fn replace(&mut self, text: &str) {
        // A device or a pipe has no length. Windows truncates no file that is open to append.
        if self.file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            self.warn_once(fs::write(&self.path, text));
        } else {
            self.append(text);
        }
    }

    fn warn_once(&mut self, result: io::Result<()>) {
        if let (Err(error), false) = (result, self.has_failed) {
            self.has_failed = true;
            let Self { option, path, .. } = self;
            _ = writeln!(io::stderr(), "chromagc: cannot write the {option} {path:?}: {error}");
        }
    }
}
