//! `ax validate`

use std::path::{Path, PathBuf};

use ax_skills::Skill;

pub(crate) fn run(paths: &[PathBuf]) -> anyhow::Result<()> {
    let (mut skills, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let found = skill_files(path);
        // The YAML in a skill's folder is the skill's own.
        others.extend(found.iter().all(|file| file != path && file.parent() != Some(path)).then(|| path.clone()));
        skills.extend(found);
    }
    let mut errors: Vec<String> = skills.iter().filter_map(|file| check(file).err()).collect();
    let resources = match ax_crds::manifest::load(&others) {
        Ok(found) => {
            found.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
            found.valid
        }
        Err(invalid) => {
            errors.push(invalid.to_string().replace('\n', "\nerror: "));
            0
        }
    };
    anyhow::ensure!(errors.is_empty(), "{}", errors.join("\nerror: "));
    anyhow::ensure!(resources + skills.len() > 0, "the files hold no resource that ax reads, and no skill");
    for (count, kind) in [(resources, "resource"), (skills.len(), "skill")] {
        match count {
            0 => {}
            1 => println!("1 {kind} is valid"),
            _ => println!("{count} {kind}s are valid"),
        }
    }
    Ok(())
}

fn skill_files(path: &Path) -> Vec<PathBuf> {
    let entries = ignore::Walk::new(path).flatten();
    entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(ax_skills::FILE)).map(|it| it.into_path()).collect()
}

fn check(file: &Path) -> Result<(), String> {
    let named = |cause: String| format!("{}: {cause}", file.display());
    let read = std::path::absolute(file).and_then(|path| Ok((std::fs::read(&path)?, path)));
    let (bytes, path) = read.map_err(|error| named(error.to_string()))?;
    let skill = Skill::read(&path.to_string_lossy(), &bytes).map_err(named)?;
    skill.warnings.into_iter().for_each(|warning| eprintln!("warning: {}", named(warning)));
    Ok(())
}
