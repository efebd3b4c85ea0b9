//! Reading, replacing and moving files while people and their editors may be doing the same.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use rustix::fs::{CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use crate::protocol::text;

/// The most that a card's file may hold.
pub const MAX_BYTES: usize = 8 << 20;
/// Enough for the title and header of any card, and for the whole of most.
pub const HEAD_BYTES: usize = 64 << 10;

/// Never waits, even if the name is a link to a pipe.
pub fn open(folder: impl AsFd, name: impl AsRef<Path>) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    Ok(rustix::fs::openat(folder, name.as_ref(), flags, Mode::empty())?.into())
}

/// Adds the rest of the file to `bytes`, stopping just past the limit.
pub fn read_on(file: &File, mut bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    file.take((MAX_BYTES + 1).saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    read_on(&open(CWD, path)?, Vec::with_capacity(HEAD_BYTES / 8))
}

/// The text with its line ends as they are, and why it can't be written back, if it can't.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, Option<String>) {
    if bytes.len() > MAX_BYTES {
        let fault = format!("is over the limit of {} MB. Shorten it, or delete old comments", MAX_BYTES >> 20);
        return (UTF_8.decode(&bytes[..HEAD_BYTES]).0, Some(fault));
    }
    let (text, _, malformed) = UTF_8.decode(bytes);
    let binary = malformed || text::has(&text, 0);
    (text, binary.then(|| "is not UTF-8 text. Save it as UTF-8".to_owned()))
}

/// `text` in the encoding of `old`, with the same byte order mark.
pub fn encode(text: &str, old: &[u8]) -> Vec<u8> {
    let (encoding, mark) = Encoding::for_bom(old).unwrap_or((UTF_8, 0));
    let mut bytes = old[..mark].to_vec();
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
    } else if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
    } else {
        bytes.extend(text.as_bytes());
    }
    bytes
}

/// A hidden file that is on the disk in full, so that no power cut can leave a card empty.
struct Spare(PathBuf);

impl Spare {
    /// Only the holder of the board's lock writes, so the name can be fixed and a killed writer's file is reused.
    fn beside(path: &Path, bytes: &[u8], like: Option<&fs::Metadata>) -> io::Result<Self> {
        let name = text::sha256(path.file_name().unwrap_or_default().as_encoded_bytes());
        let spare = Self(path.with_file_name(format!(".sweepboard-{}", &name[..16])));
        let create = || File::options().write(true).create_new(true).mode(like.map_or(0o666, |_| 0o600)).open(&spare.0);
        let mut file =
            create().or_else(|cause| fs::remove_file(&spare.0).map_err(|_| cause).and_then(|()| create()))?;
        if let Some(like) = like {
            // Only root may give a file away, and anyone else's is theirs already or shared through its group.
            let _ = std::os::unix::fs::fchown(&file, Some(like.uid()), Some(like.gid()))
                .or_else(|_| std::os::unix::fs::fchown(&file, None, Some(like.gid())));
            file.set_permissions(like.permissions())?;
        }
        file.write_all(bytes)?;
        rustix::fs::fsync(&file)?;
        Ok(spare)
    }
}

impl Drop for Spare {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

/// Returns false if the file system has no such rename.
fn rename_with(from: &Path, to: &Path, flags: RenameFlags) -> io::Result<bool> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, flags) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(cause) => Err(cause.into()),
    }
}

/// Puts `new` in the file if it still holds `old`, and says whether it did. A path that has vanished is `NotFound`.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> io::Result<bool> {
    let path = if path.is_symlink() { &path.canonicalize()? } else { path };
    let spare = Spare::beside(path, new, Some(&path.metadata()?))?;
    if read(path)? != old {
        return Ok(false);
    }
    if !rename_with(&spare.0, path, RenameFlags::EXCHANGE)? {
        return fs::rename(&spare.0, path).map(|()| true);
    }
    // The swap hands us what was there at that instant. If someone saved since the check, theirs goes back.
    if read(&spare.0)? == old {
        return Ok(true);
    }
    if rename_with(&spare.0, path, RenameFlags::EXCHANGE).is_ok() && read(&spare.0)? == new {
        return Ok(false);
    }
    let kept = rename_beside(&spare.0, &path.with_extension("conflict"))?;
    Err(io::Error::other(format!("it changed twice during the write, and one version is kept as {}", kept.display())))
}

/// Makes a file at `path` or, if that is taken, at a name like it.
pub fn create(path: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    rename_beside(&Spare::beside(path, bytes, None)?.0, path)
}

/// For a file that only we write.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fs::rename(&Spare::beside(path, bytes, None)?.0, path)
}

/// Renames to `to` or, if that is taken, to `NAME (2).md` and so on. Nothing is overwritten.
pub fn rename_beside(from: &Path, to: &Path) -> io::Result<PathBuf> {
    let (stem, extension) = (to.file_stem().unwrap_or_default(), to.extension().unwrap_or_default());
    let mut free = to.to_owned();
    for nth in 2.. {
        match rename_with(from, &free, RenameFlags::NOREPLACE) {
            Ok(true) => break,
            Ok(false) if free.symlink_metadata().is_err() => return fs::rename(from, &free).map(|()| free),
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => return Err(cause),
            _ => free.set_file_name(format!("{} ({nth}).{}", stem.display(), extension.display())),
        }
    }
    Ok(free)
}
