//! Turns the paths that a model writes into open files, and refuses any that lead out of the workspace.

use std::{
    fs::{File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, OpenOptions, OpenOptionsExt},
};
use rustix::fs::OFlags;

pub(super) struct Workspace {
    root: PathBuf,
    spill: PathBuf,
}

impl Workspace {
    pub(super) fn open(root: &Path, spill: &Path) -> io::Result<Self> {
        Ok(Self { root: root.canonicalize()?, spill: spill.canonicalize()? })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// `path` with its links followed, if that is in the workspace or among the spilled results.
    pub(super) fn readable(&self, path: &str) -> io::Result<PathBuf> {
        let resolved = self.resolve(path);
        if resolved.starts_with(&self.root) || resolved.starts_with(&self.spill) {
            Ok(resolved)
        } else {
            Err(outside())
        }
    }

    pub(super) fn open_to_read(&self, path: &str) -> io::Result<File> {
        let path = self.readable(path)?;
        let base = if path.starts_with(&self.root) { &self.root } else { &self.spill };
        let (dir, relative) = beneath(base, &path)?;
        open_regular(&dir, relative, OpenOptions::new().read(true))
    }

    /// Makes the file and its folders if they are missing. Old content is replaced in one step, so that a
    /// full disk or a kill can't leave half of either.
    pub(super) fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        let path = self.resolve(path);
        let (dir, relative) = beneath(&self.root, &path)?;
        if let Some(parent) = relative.parent() {
            dir.create_dir_all(parent).map_err(name_escape)?;
        }
        let mut file = open_regular(&dir, relative, OpenOptions::new().write(true).create(true))?;
        let old = file.metadata()?;
        if old.len() == 0 {
            return file.write_all(content);
        }
        let draft = relative.with_file_name(format!(".ax-{:016x}", rand::random::<u64>()));
        let written =
            open_regular(&dir, &draft, OpenOptions::new().write(true).create_new(true)).and_then(|mut new| {
                new.set_permissions(old.permissions())?;
                new.write_all(content)?;
                dir.rename(&draft, &dir, relative)
            });
        written.inspect_err(|_| drop(dir.remove_file(&draft)))
    }

    /// Undoes a `chmod` that shut the agent out of the workspace, where no tool could undo it.
    pub(super) fn keep_open(&self) {
        if let Ok(mode) = self.root.metadata().map(|root| root.permissions().mode())
            && mode & 0o700 != 0o700
        {
            // If this fails, the tool says why it can't work.
            std::fs::set_permissions(&self.root, Permissions::from_mode(mode | 0o700)).ok();
        }
    }

    /// Follows the links in as much of `path` as exists. This only lets absolute links within the
    /// workspace work: the directory handle is what keeps every open beneath it.
    fn resolve(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        let resolved = path.ancestors().find_map(|known| {
            let mut real = known.canonicalize().ok()?;
            real.extend(path.strip_prefix(known).ok()?);
            Some(real)
        });
        resolved.unwrap_or(path)
    }
}

fn beneath<'a>(base: &Path, path: &'a Path) -> io::Result<(Dir, &'a Path)> {
    let relative = path.strip_prefix(base).map_err(|_| outside())?;
    let relative = if relative.as_os_str().is_empty() { Path::new(".") } else { relative };
    Ok((Dir::open_ambient_dir(base, ambient_authority())?, relative))
}

fn open_regular(dir: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    // Without this flag, opening a named pipe would wait for its other end.
    options.custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    let file = dir.open_with(path, options).map_err(name_escape)?.into_std();
    match file.metadata()? {
        metadata if metadata.is_file() => Ok(file),
        metadata if metadata.is_dir() => Err(io::Error::other("it is a folder; use glob to list it")),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// cap-std reports an escape as a denial that has no system error behind it.
fn name_escape(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none() { outside() } else { error }
}

fn outside() -> io::Error {
    io::Error::other("it is outside the workspace, or a link leads it there")
}
