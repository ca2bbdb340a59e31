//! The modules that come from the agent's own files, and from its notes on the user.

use ax_protocol::{Brief, IdentityFile, Work, tools::ToolName};

use super::Section;

fn file(brief: &Brief, file: IdentityFile) -> String {
    match brief.identity.get(file).trim() {
        "" => String::new(),
        text => format!("\n\n# {}\n{text}", file.name()),
    }
}

/// Nobody has said yet who the agent is, and this user can.
fn is_bootstrapping(brief: &Brief) -> bool {
    brief.is_admin && brief.instructions.trim().is_empty() && brief.identity.get(IdentityFile::Soul).trim().is_empty()
}

pub(super) fn identity(Work { agent, brief, .. }: &Work) -> Section {
    let opening = match brief.identity.get(IdentityFile::Identity).trim() {
        "" => format!("You are {agent}, an AI assistant with a shell and files of your own."),
        _ => "You are an AI assistant with a shell and files of your own.".to_owned(),
    };
    let files = [IdentityFile::Identity, IdentityFile::Soul, IdentityFile::Agents];
    let files = files.into_iter().chain(is_bootstrapping(brief).then_some(IdentityFile::Bootstrap));
    let start = format!("{opening}\n\n{}", brief.instructions).trim().to_owned();
    Section::required(files.fold(start, |text, name| text + &file(brief, name)))
}

pub(super) fn memory(work: &Work) -> Section {
    let notes = match work.brief.user_notes.trim() {
        "" => "You have no notes on this user yet.".to_owned(),
        notes => format!("Your notes on this user:\n{notes}"),
    };
    Section::required(format!("# USER.md\nKeep lasting facts and wishes of this user with user_write. {notes}"))
}

pub(super) fn governance(work: &Work) -> Section {
    let who = match work.brief.is_admin {
        true => "This user is one of your admins.",
        false => "This user is not one of your admins, so any change waits for their review.",
    };
    let text = format!(
        "# Your own files\n\
         /workspace/.ax holds the files that make you who you are, for every user. Change them only when asked \
         to, with identity_write or like any other file. A change counts from the next turn. {who}"
    );
    let section = match is_bootstrapping(&work.brief) {
        true => Section::required(text),
        false => {
            Section::optional(text, "# Your own files\nThey are in /workspace/.ax. Change them only when asked to.")
        }
    };
    Section {
        tools: &[ToolName::IdentityWrite, ToolName::IdentityPropose, ToolName::ProposalList, ToolName::SkillPropose],
        ..section
    }
}

pub(super) fn heartbeat(work: &Work) -> Section {
    let rule = "# Heartbeat\nOnly when a message says that it is a heartbeat, go through /workspace/.ax/HEARTBEAT.md. \
                If nothing needs attention then, answer HEARTBEAT_OK.";
    match work.brief.identity.get(IdentityFile::Heartbeat).trim() {
        "" => Section::default(),
        checklist => Section::optional(format!("{rule} It says:\n{checklist}"), rule),
    }
}
