-- For a fork: the first conversation of its line, from whose id the canary comes.
ALTER TABLE sessions ADD COLUMN origin TEXT;
-- The tokens of the user's own words.
ALTER TABLE turns ADD COLUMN own_tokens BIGINT NOT NULL DEFAULT 0;

-- A row for each turn that took in external content.
CREATE TABLE taints (
    session_id      TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    external_tokens BIGINT NOT NULL,
    -- Whether some of it went to the sandbox, through the proxy.
    has_downloaded  BIGINT NOT NULL,
    is_over         BIGINT NOT NULL,
    PRIMARY KEY (session_id, number)
);

-- What tainted turns have written.
CREATE TABLE tainted_files (
    repository TEXT NOT NULL,
    path       TEXT NOT NULL,
    agent      TEXT NOT NULL,
    -- Set once it has been replaced or deleted. The row stays, since an undo can bring the file back.
    is_cleared BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repository, path)
);

CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    session_id TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    turn_id    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    -- A domain or a tool. A grant is for a kind and a subject.
    subject    TEXT NOT NULL,
    shown      TEXT NOT NULL,
    -- pending, approved, denied or expired
    status     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- When it was decided, or else when it expires.
    open_until BIGINT NOT NULL,
    decided_by TEXT
);
CREATE INDEX approvals_by_turn ON approvals (session_id, turn_id);
CREATE INDEX approvals_pending ON approvals (open_until) WHERE status = 'pending';

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    agent      TEXT NOT NULL,
    -- NULL for a grant that holds for all of the agent's conversations.
    session_id TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    granted_by TEXT NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX grants_by_subject ON grants (agent, subject, session_id);
CREATE INDEX grants_by_session ON grants (session_id);

-- Rows are only ever added, and outlast their conversations.
CREATE TABLE audit (
    chain   TEXT NOT NULL,
    seq     BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    agent   TEXT NOT NULL,
    owner   TEXT NOT NULL,
    session TEXT NOT NULL,
    turn    TEXT NOT NULL,
    action  TEXT NOT NULL,
    verdict TEXT NOT NULL,
    detail  TEXT NOT NULL,
    prev    TEXT NOT NULL,
    hash    TEXT NOT NULL,
    PRIMARY KEY (chain, seq)
);
CREATE INDEX audit_by_time ON audit (at, chain, seq);

-- The last entry of each chain. Its row is the lock of whoever adds to the chain.
CREATE TABLE audit_heads (
    chain TEXT PRIMARY KEY,
    seq   BIGINT NOT NULL,
    at    BIGINT NOT NULL,
    hash  TEXT NOT NULL
);

-- Tokens by day, in UTC, as YYYY-MM-DD.
CREATE TABLE usage (
    day         TEXT NOT NULL,
    agent       TEXT NOT NULL,
    owner       TEXT NOT NULL,
    model       TEXT NOT NULL,
    calls       BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    PRIMARY KEY (day, agent, owner, model)
);

-- Sealed with AX_SECRET_KEY.
CREATE TABLE secrets (
    name   TEXT PRIMARY KEY,
    sealed TEXT NOT NULL
);

ALTER TABLE api_keys ADD COLUMN member_of TEXT NOT NULL DEFAULT '[]';
ALTER TABLE api_keys ADD COLUMN is_delegating BIGINT NOT NULL DEFAULT 0;

-- Cookies and sign-in links, by their hashes.
CREATE TABLE sign_ins (
    hash       TEXT PRIMARY KEY,
    proof      TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sign_ins_by_expiry ON sign_ins (expires_at);
