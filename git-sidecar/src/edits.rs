//! Changes under `.ax/`, put in the form in which the host judges them.

use std::io::{self, Read};

use bstr::ByteSlice;

use crate::{
    git::Oid,
    layout::usual_mode,
    listing::{Change, EXECUTABLE, Entry},
    mirror::Found,
    notes::{Omission, quoted},
    report::{self, Edit, MAX_EDIT_BYTES, MAX_EDITS, Proposed},
    tree::{self, Content, Cursor, Folder},
};

/// The inner error is why the changes can't be proposed.
pub(crate) fn gather(root: &Folder, found: &Found, base: Option<Oid>) -> io::Result<Result<Option<Proposed>, String>> {
    let too_much = || format!("one turn may change {MAX_EDITS} files there, of {} MiB in all", MAX_EDIT_BYTES >> 20);
    if found.omitted.iter().any(|(_, omission)| matches!(omission, Omission::TooLarge(_) | Omission::TooMany)) {
        return Ok(Err(too_much()));
    }
    let (mut cursor, mut edits, mut room) = (Cursor::new(root), Vec::new(), MAX_EDIT_BYTES);
    for Change { path, after, .. } in
        found.changes.iter().filter(|change| in_git(change.before) != in_git(change.after))
    {
        let Ok(name) = path.to_str() else {
            return Ok(Err(format!("the name {} is not UTF-8", quoted(path.as_bstr()))));
        };
        let mut edit = Edit { path: name.to_owned(), content: None, executable: false };
        if in_git(*after).is_some() {
            let opened = cursor.seek(path)?.map(|(folder, name)| tree::open(folder, name)).transpose()?;
            let Some(Content::File { file, mode, size, .. }) = opened.flatten() else {
                return Ok(Err(format!("{} is not a regular file", quoted(path.as_bstr()))));
            };
            let Some(left) = room.checked_sub(size) else { return Ok(Err(too_much())) };
            let mut content = Vec::new();
            file.take(size).read_to_end(&mut content)?;
            (edit.content, edit.executable, room) =
                (Some(report::Content(content)), usual_mode(mode) == EXECUTABLE, left);
        }
        edits.push(edit);
        if edits.len() > MAX_EDITS {
            return Ok(Err(too_much()));
        }
    }
    edits.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Ok((!edits.is_empty()).then_some(Proposed { base, edits })))
}

/// As much of an entry as the agent's repository keeps: no folders, and two modes.
fn in_git(entry: Option<Entry>) -> Option<Entry> {
    match entry? {
        Entry::File { oid, mode } => Some(Entry::File { oid, mode: usual_mode(mode) }),
        Entry::Link { oid } => Some(Entry::Link { oid }),
        Entry::Folder { .. } => None,
    }
}
