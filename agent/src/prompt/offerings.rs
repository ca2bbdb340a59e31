//! The modules that list things. When room is short, they keep the names and lose the descriptions.

use ax_protocol::{Offering, Work};

use super::Section;

pub(super) fn skills(work: &Work) -> Section {
    let opening = "# Skills\nWhen a task fits one of these, first read its SKILL.md under /workspace/.ax/skills.";
    list(opening, "", &work.brief.skills)
}

pub(super) fn commands(work: &Work) -> Section {
    let opening = "# Commands\nA message that begins with one of these asks you to use the skill of that name.";
    list(opening, "/", &work.brief.commands)
}

pub(super) fn delegation(work: &Work) -> Section {
    let opening = "# Other agents\nYou can hand a task to one of these. It knows only what you tell it.";
    list(opening, "", &work.brief.delegates)
}

fn list(opening: &str, mark: &str, offerings: &[Offering]) -> Section {
    if offerings.is_empty() {
        return Section::default();
    }
    let name = |offering: &Offering| format!("{mark}{}", offering.name);
    let line = |offering: &Offering| format!("\n- {}: {}", name(offering), offering.description.replace('\n', " "));
    Section::optional(
        format!("{opening}{}", offerings.iter().map(line).collect::<String>()),
        format!("{opening}\n{}", offerings.iter().map(name).collect::<Vec<_>>().join(", ")),
    )
}
