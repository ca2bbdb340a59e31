//! Git's packet lines: four hex digits that give the whole line's length, or `0000` to end a section.

use std::io;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt};

pub(super) const FLUSH: &[u8] = b"0000";
const MAX_SECTION_BYTES: usize = 1 << 20;

pub(super) fn line(data: &[u8]) -> Vec<u8> {
    [format!("{:04x}", data.len() + 4).as_bytes(), data].concat()
}

pub(super) fn section<T: AsRef<[u8]>>(lines: impl IntoIterator<Item = T>) -> Bytes {
    lines.into_iter().flat_map(|data| line(data.as_ref())).chain(FLUSH.iter().copied()).collect()
}

/// The lines up to the next flush, without their line ends. What follows is left unread.
pub(super) async fn read_section(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<String>> {
    let malformed = || io::Error::other("a packet line is malformed");
    let (mut lines, mut room) = (Vec::new(), MAX_SECTION_BYTES);
    loop {
        let mut digits = [0; 4];
        from.read_exact(&mut digits).await?;
        let length = str::from_utf8(&digits).ok().and_then(|digits| usize::from_str_radix(digits, 16).ok());
        let length = length.ok_or_else(malformed)?;
        if length == 0 {
            return Ok(lines);
        }
        room = room.checked_sub(length).ok_or_else(malformed)?;
        let mut data = vec![0; length.checked_sub(4).ok_or_else(malformed)?];
        from.read_exact(&mut data).await?;
        lines.push(String::from_utf8_lossy(&data).trim_end_matches('\n').to_owned());
    }
}
