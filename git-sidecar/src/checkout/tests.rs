use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::*;
use crate::{
    git::{Message, Repo},
    layout::Snapshot,
};

/// Each path's mode, and its content or target.
type Tree = BTreeMap<PathBuf, (u32, Option<Vec<u8>>)>;

fn read_tree(root: &Path) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let target = fs::read_link(&path).map(|target| target.into_os_string().into_encoded_bytes());
            let content = target.or_else(|_| fs::read(&path)).ok();
            tree.insert(path.strip_prefix(root).unwrap().into(), (metadata.permissions().mode(), content));
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    tree
}

fn contents(root: &Path) -> BTreeSet<String> {
    read_tree(root).into_values().filter_map(|(_, content)| Some(Oid::of_blob(&content?).to_string())).collect()
}

fn committed(repo: &Repo) -> BTreeSet<String> {
    let listing = Snapshot::load(repo, repo.head().unwrap()).unwrap().listing;
    listing.values().filter_map(|entry| Some(entry.oid()?.to_string())).collect()
}

/// Few names, so that sessions collide. Many of these fail, as they would in a shell.
fn change_something(rng: &mut StdRng, root: &Path) {
    let mut path = root.to_owned();
    path.extend((0..rng.random_range(1..4)).map(|_| *["a", "a.b", ".git"].choose(rng).unwrap()));
    let (kind, unique) = (rng.random_range(0..8), rng.random::<u64>().to_string());
    if kind < 6 {
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).ok();
        fs::create_dir_all(path.parent().unwrap()).ok();
    }
    let done = match kind {
        0..3 => fs::write(path, unique),
        3 => symlink(unique, path),
        4 => fs::create_dir(path),
        5 => Ok(()),
        _ => fs::set_permissions(path, fs::Permissions::from_mode(*[0o700, 0o755].choose(rng).unwrap())),
    };
    done.ok();
}

#[test]
fn whatever_sessions_do_a_save_drops_only_what_its_own_session_removed_and_all_trees_converge() {
    let message = Message { author: "ada".into(), text: "Save".into() };
    let terms = Terms { due: true, turn: None, message, max_bytes: 1 << 20 };
    for seed in 0..10 {
        let (rng, dir) = (&mut StdRng::seed_from_u64(seed), tempfile::tempdir().unwrap());
        let repo = Repo::durable(dir.path().join("workspace.git"));
        let open = |session: usize| {
            let (state, origin) = (dir.path().join(session.to_string()), Origin::Local(repo.dir().to_owned()));
            fs::create_dir_all(state.join("tree")).unwrap();
            let agent = Origin::Local(dir.path().join("agent.git"));
            Checkout::open(Places { tree: state.join("tree"), owner: None, state, workspace: origin, agent }).unwrap()
        };
        let pull =
            |checkout: &mut Checkout| checkout.pull(Heads { workspace: repo.head().unwrap(), agent: None }).unwrap();
        let mut sessions: Vec<(Checkout, BTreeSet<String>)> = (0..3).map(|n| (open(n), BTreeSet::new())).collect();
        let mut ever = BTreeSet::new();
        for _ in 0..60 {
            let n = rng.random_range(0..3);
            let (checkout, removed) = &mut sessions[n];
            let (tree, before) = (checkout.places.tree.clone(), committed(&repo));
            let had = contents(&tree);
            match rng.random_range(0..10) {
                0..5 => {
                    (0..3).for_each(|_| change_something(rng, &tree));
                    removed.extend(had.difference(&contents(&tree)).cloned());
                }
                5..8 => {
                    checkout.save(&terms).and_then(|_| checkout.acknowledge()).unwrap();
                    let after = committed(&repo);
                    assert!(had.difference(&ever).all(|oid| after.contains(oid)), "seed {seed}");
                    ever.extend(after.iter().cloned());
                    assert!(before.difference(&after).all(|oid| removed.contains(oid)), "seed {seed}");
                }
                8 => {
                    pull(checkout);
                    assert!(had.difference(&contents(&tree)).all(|oid| ever.contains(oid)), "seed {seed}");
                }
                _ => *checkout = open(n),
            }
        }
        for _ in 0..2 {
            for (checkout, _) in &mut sessions {
                checkout.save(&terms).unwrap();
                pull(checkout);
            }
        }
        let mut fresh = open(3);
        pull(&mut fresh);
        for (checkout, _) in &mut sessions {
            pull(checkout);
            assert_eq!(read_tree(&checkout.places.tree), read_tree(&fresh.places.tree), "seed {seed}");
        }
    }
}
