//! What the user is told about a save.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};

use crate::{
    listing::{MAX_DEPTH, MAX_ENTRIES},
    merge::Conflict,
};

/// How many paths a note names.
const SHOWN: usize = 10;

/// Why something in the tree is not saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Omission {
    Rebuildable,
    Special,
    LinkName,
    Reserved,
    TooDeep,
    TooMany,
    /// The workspace's limit, in bytes.
    TooLarge(u64),
    Changing,
}

impl Omission {
    fn reason(self) -> String {
        match self {
            Self::Rebuildable => "a virtual environment or a cache, which can be rebuilt".into(),
            Self::Special => "a pipe, socket or device".into(),
            Self::LinkName => "git allows no link at this path".into(),
            Self::Reserved => "the name is that of the agent's own folder".into(),
            Self::TooDeep => format!("more than {MAX_DEPTH} folders deep"),
            Self::TooMany => format!("this and others are past the limit of {MAX_ENTRIES} files and folders"),
            Self::TooLarge(limit) => format!("past the workspace's limit of {limit} bytes, AX_MAX_WORKSPACE_BYTES"),
            Self::Changing => "still being rewritten; the next save tries again".into(),
        }
    }
}

pub(crate) fn omissions(omitted: impl IntoIterator<Item = (BString, Omission)>) -> Vec<String> {
    let mut by_reason: BTreeMap<Omission, Vec<String>> = BTreeMap::new();
    for (path, omission) in omitted {
        by_reason.entry(omission).or_default().push(quoted(path.as_bstr()));
    }
    let note =
        |(omission, paths): (Omission, Vec<String>)| format!("Not saved ({}): {}.", omission.reason(), listed(paths));
    by_reason.into_iter().map(note).collect()
}

pub(crate) fn conflicts(conflicts: &[Conflict]) -> Option<String> {
    let describe = |Conflict { path, beside }: &Conflict| match beside {
        Some(beside) => format!("{} (the other version is in {})", quoted(path.as_bstr()), quoted(beside.as_bstr())),
        None => format!("{} (deleted on one side; the changed version stays)", quoted(path.as_bstr())),
    };
    let paths = listed(conflicts.iter().map(describe).collect());
    (!conflicts.is_empty()).then(|| format!("A conflict with changes made elsewhere at the same time: {paths}."))
}

/// The first few, in order.
pub fn listed(mut items: Vec<String>) -> String {
    items.sort();
    let more = items.len().saturating_sub(SHOWN);
    items.truncate(SHOWN);
    items.extend((more > 0).then(|| format!("and {more} more")));
    items.join(", ")
}

/// On one line and as code, whatever the path holds.
pub fn quoted(path: &BStr) -> String {
    let escaped = format!("{:?}", path[..path.len().min(300)].as_bstr());
    format!("`{}`", escaped[1..escaped.len() - 1].replace('`', "\\x60"))
}
