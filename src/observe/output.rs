//! A file that events are written to.

use crate::inner::ConfigError;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

pub(super) struct Output {
    option: &'static str,
    path: PathBuf,
    file: File,
    has_failed: bool,
    /// Opening created the file, and nothing has been written to it.
    is_unused: bool,
}

impl Output {
    /// Keeps what the file holds. A file that this creates is removed unless it is written to.
    pub fn open(option: &'static str, path: &Path) -> Result<Self, ConfigError> {
        let is_unused = matches!(path.try_exists(), Ok(false));
        // Appending keeps lines whole if several heaps are given one file.
        let file = File::options().create(true).append(true).open(path);
        let open = |file| {
            Ok(Self { option, path: path::absolute(path)?, file, has_failed: false, is_unused })
        };
        file.and_then(open).map_err(|error| {
            ConfigError::new(format!("cannot write the {option} {path:?}: {error}"))
        })
    }

    pub fn require_distinct(outputs: &[&Self]) -> Result<(), ConfigError> {
        for (index, Self { option, path, .. }) in outputs.iter().enumerate() {
            if let Some(first) = outputs[..index].iter().find(|it| it.is_same_file(outputs[index]))
            {
                let first = first.option;
                return Err(ConfigError::new(format!(
                    "{first} and {option} must be different files, but both are {path:?}"
                )));
            }
        }
        Ok(())
    }

    fn is_same_file(&self, other: &Self) -> bool {
        self.path.canonicalize().is_ok_and(|path| other.path.canonicalize().ok() == Some(path))
    }

    pub fn append(&mut self, text: &str) {
        let result = self.file.write_all(text.as_bytes());
        self.note_write(result);
    }

    /// Makes `text` all that the path holds, even if the file that was opened has been renamed.
    pub fn replace(&mut self, text: &str) {
        // A device or a pipe has no length. Windows truncates no file that is open to append.
        if self.file.metadata().is_ok_and(|metadata| metadata.is_file()) {
            self.note_write(fs::write(&self.path, text));
        } else {
            self.append(text);
        }
    }

    /// Only the first failure is reported.
    fn note_write(&mut self, result: io::Result<()>) {
        self.is_unused = false;
        if let (Err(error), false) = (result, self.has_failed) {
            self.has_failed = true;
            let Self { option, path, .. } = self;
            _ = writeln!(io::stderr(), "chromagc: cannot write the {option} {path:?}: {error}");
        }
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.is_unused {
            // If the path is a symbolic link, it is the target that was created.
            _ = self.path.canonicalize().and_then(fs::remove_file);
        }
    }
}
