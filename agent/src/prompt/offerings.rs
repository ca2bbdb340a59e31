//! The modules that list things. When room is short, they keep the names and lose the descriptions.

use ax_protocol::{Offering, Work, tools::ToolName};

use super::Section;

pub(super) fn skills(work: &Work) -> Section {
    let opening = "# Skills\nWhen a task fits one of these, first read /workspace/.ax/skills/NAME/SKILL.md, or the \
                   file that is named, and install what it needs.";
    let mut section = list(opening, &work.brief.skills);
    if !work.brief.more_skills.is_empty() {
        section.text += &format!("\nAlso, each in its folder: {}", work.brief.more_skills);
    }
    section
}

pub(super) fn commands(work: &Work) -> Section {
    let rule = "# Commands\nA message that begins with / and a skill's name asks you to use that skill.";
    match work.brief.commands.as_str() {
        "" => Section::default(),
        names => Section::optional(format!("{rule} Users can call {names}"), rule),
    }
}

pub(super) fn connectors(work: &Work) -> Section {
    let rule = "# Other systems\nTools whose names begin with mcp_ or api_ act on other systems.";
    match work.brief.connectors.as_str() {
        "" => Section::default(),
        names => Section {
            tools: &[ToolName::DescribeTools, ToolName::CallTool],
            ..Section::optional(format!("{rule} You are connected to {names}"), rule)
        },
    }
}

pub(super) fn delegation(work: &Work) -> Section {
    let opening = "# Other agents\nYou can hand a task to one of these. It knows only what you tell it.";
    list(opening, &work.brief.delegates)
}

fn list(opening: &str, offerings: &[Offering]) -> Section {
    if offerings.is_empty() {
        return Section::default();
    }
    let line = |offering: &Offering| format!("\n- {}: {}", offering.name, offering.description.replace('\n', " "));
    Section::optional(
        format!("{opening}{}", offerings.iter().map(line).collect::<String>()),
        format!("{opening}\n{}", offerings.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ")),
    )
}
