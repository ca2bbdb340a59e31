-- Set from the end of a turn's work until its files are in git: the sandbox that holds them.
ALTER TABLE turns ADD COLUMN unsaved_in TEXT;
CREATE INDEX turns_unsaved ON turns (session_id, number) WHERE unsaved_in IS NOT NULL;

-- Set on a turn whose journal has a summary: the first turn that the summary does not wholly cover.
ALTER TABLE turns ADD COLUMN context_from BIGINT;
CREATE INDEX turns_with_summary ON turns (session_id, number) WHERE context_from IS NOT NULL;

-- Whose files a pod has. They outlast the binding, since a pod saves once more as it ends.
ALTER TABLE sandboxes ADD COLUMN served TEXT;
ALTER TABLE sandboxes ADD COLUMN owner TEXT;
ALTER TABLE sandboxes ADD COLUMN workspace TEXT;
CREATE INDEX sandboxes_by_served ON sandboxes (served, bound_at);
-- A pod without a sidecar can save nothing.
UPDATE sandboxes SET session_id = NULL;

CREATE TABLE commits (
    turn_id    TEXT NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    oid        TEXT NOT NULL,
    repository TEXT NOT NULL,
    position   BIGINT NOT NULL,
    PRIMARY KEY (turn_id, oid)
);

-- The commits that an undo has reverted. Reverting one again would take back later work that looks the same.
CREATE TABLE undone (
    repository TEXT NOT NULL,
    oid        TEXT NOT NULL,
    PRIMARY KEY (repository, oid)
);

-- What the user has yet to be told about their files.
CREATE TABLE notes (
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    id         TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    PRIMARY KEY (session_id, id)
);

-- A copy of each agent's identity files, for when the git server is away.
CREATE TABLE identities (
    agent TEXT PRIMARY KEY,
    oid   TEXT NOT NULL,
    files TEXT NOT NULL
);

-- USER.md
CREATE TABLE user_notes (
    agent TEXT NOT NULL,
    owner TEXT NOT NULL,
    body  TEXT NOT NULL,
    PRIMARY KEY (agent, owner)
);

CREATE TABLE proposals (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    author     TEXT NOT NULL,
    -- pending, applying, approved or denied
    status     TEXT NOT NULL,
    oid        TEXT NOT NULL,
    reason     TEXT NOT NULL,
    files      TEXT NOT NULL,
    diff       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    decided_by TEXT,
    decided_at BIGINT
);
CREATE INDEX proposals_by_agent ON proposals (agent, author, status);
CREATE INDEX proposals_by_recency ON proposals (created_at, id);
